//! `glanced remove`

use anyhow::Result;

use super::{common::Common, output};
use crate::proto::{RemoveWatchRequest, Removed, event::Kind};
use crate::wire::json;

pub async fn run(name: String, common: &Common) -> Result<()> {
    common.connect().await?.remove_watch(RemoveWatchRequest { name: name.clone() }).await?;
    if common.json {
        return output::json(&json::event(&Kind::Removed(Removed { watch: name })));
    }
    output::line(format_args!("removed {}", output::one_line(&name)))
}
