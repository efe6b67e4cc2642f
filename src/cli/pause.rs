//! `glanced pause`

use anyhow::Result;

use super::{common::Common, status};
use crate::proto::PauseWatchRequest;

pub async fn run(name: String, common: &Common) -> Result<()> {
    let paused = common.connect().await?.pause_watch(PauseWatchRequest { name }).await?;
    status::confirm(paused.get_ref(), "paused", common)
}
