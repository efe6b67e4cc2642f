//! `glanced add`

use anyhow::Result;

use super::{common::Common, flags::WatchFlags, status};
use crate::proto::{AddWatchRequest, Watch};

#[derive(clap::Args)]
#[command(mut_arg("ask", |ask| ask.required(true)))]
pub struct Args {
    /// A name for the watch
    name: String,
    #[command(flatten)]
    settings: WatchFlags,
}

pub async fn run(Args { name, settings }: Args, common: &Common) -> Result<()> {
    let watch = Some(settings.apply(Watch { name, ..Watch::default() })?);
    let added = common.connect().await?.add_watch(AddWatchRequest { watch }).await?;
    status::confirm(added.get_ref(), "added", common)
}
