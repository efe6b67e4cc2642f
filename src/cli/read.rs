//! `glanced read`

use anyhow::Result;

use super::{common::Common, output, subject::Subject};
use crate::{proto::ReadRequest, wire::json};

pub async fn run(subject: Subject, common: &Common) -> Result<()> {
    let text = subject
        .call(common, async |mut daemon, image| Ok(daemon.read(ReadRequest { image }).await?.into_inner()))
        .await?;
    if text.lines.is_empty() {
        output::note("no text was found");
        Ok(())
    } else if common.json {
        text.lines.iter().try_for_each(|line| output::json(&json::text_line(line)))
    } else {
        output::line(output::paragraphs(&text.text))
    }
}
