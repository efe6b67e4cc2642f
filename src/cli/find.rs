//! `glanced find`

use anyhow::Result;

use super::{common::Common, events, flags::TypeFlags, output, subject::Subject};
use crate::{
    proto::{FindRequest, Rect},
    wire::json,
};

#[derive(clap::Args)]
pub struct Args {
    /// The question whose answer is written there
    question: String,
    #[command(flatten)]
    kind: TypeFlags,
    #[command(flatten)]
    subject: Subject,
}

pub async fn run(Args { question, kind, subject }: Args, common: &Common) -> Result<()> {
    let request = |image| FindRequest { image, question, r#type: kind.value_type(None) };
    let found = subject
        .call(common, async |mut daemon, image| Ok(daemon.find(request(image)).await?.into_inner()))
        .await?;
    match found.rect {
        _ if common.json => output::json(&json::found(&found)),
        Some(Rect { x, y, width, height }) => output::line(format_args!(
            "{} at [{x}, {y}, {width}, {height}]",
            output::one_line(&events::plain(&found.value))
        )),
        None => {
            output::note("the answer was not found; if it is shown, ask for it in the words of its label");
            output::line("null")
        }
    }
}
