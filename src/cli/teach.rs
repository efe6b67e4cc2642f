//! `glanced teach`

use anyhow::Result;
use serde_json::json;

use super::{common::Common, output};
use crate::proto::{TeachRequest, teach_request::Lesson};

#[derive(clap::Args)]
pub struct Args {
    /// The watch's name
    name: String,
    /// What its region says now, on one line
    #[arg(required_unless_present = "forget", allow_negative_numbers = true)]
    text: Option<String>,
    /// Drop every glyph that the watch was taught or has learnt
    #[arg(long, conflicts_with = "text")]
    forget: bool,
}

pub async fn run(Args { name, text, forget }: Args, common: &Common) -> Result<()> {
    let request =
        TeachRequest { name: name.clone(), lesson: Some(text.map_or(Lesson::Forget(forget), Lesson::Text)) };
    let characters = common.connect().await?.teach(request).await?.into_inner().characters;
    if common.json {
        return output::json(&json!({"name": name, "characters": characters}));
    }
    let known = if characters.is_empty() { "no glyphs" } else { &characters };
    output::line(output::one_line(&format!("{name} knows {known}")))
}
