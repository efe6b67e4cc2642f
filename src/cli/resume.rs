//! `glanced resume`

use anyhow::Result;

use super::{common::Common, status};
use crate::proto::ResumeWatchRequest;

pub async fn run(name: String, common: &Common) -> Result<()> {
    let resumed = common.connect().await?.resume_watch(ResumeWatchRequest { name }).await?;
    status::confirm(resumed.get_ref(), "resumed", common)
}
