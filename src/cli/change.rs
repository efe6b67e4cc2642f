//! `glanced change`

use anyhow::Result;

use super::{
    common::Common,
    flags::{WatchFlags, WatchName},
    status,
};
use crate::proto::{GetWatchRequest, UpdateWatchRequest};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    watch: WatchName,
    #[command(flatten)]
    settings: WatchFlags,
}

pub async fn run(Args { watch: WatchName { name }, settings }: Args, common: &Common) -> Result<()> {
    let mut daemon = common.connect().await?;
    let old = daemon.get_watch(GetWatchRequest { name }).await?.into_inner().watch.unwrap_or_default();
    let changed = daemon.update_watch(UpdateWatchRequest { watch: Some(settings.apply(old)?) }).await?;
    status::confirm(changed.get_ref(), "changed", common)
}
