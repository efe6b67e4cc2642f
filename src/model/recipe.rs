//! The plain way to put a typed question to a model. A family's own module can override it.

use super::message::{Message, Part};
use crate::{
    picture::{Filter, Picture},
    spec::Question,
    value::Kind,
};

/// A picture taller than this is a scene, and is shown as it is.
const TALLEST_CROP: u32 = 200;
const WIDEST_CROP: u32 = 768;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attempt {
    First,
    /// The crop is shown again, at another scale or contrast.
    SecondLook,
}

impl Attempt {
    /// Whether the picture is a crop, which is shown differently at each attempt.
    pub fn can_vary(picture: &Picture) -> bool {
        picture.height() <= TALLEST_CROP && picture.width() <= WIDEST_CROP
    }
}

/// How a family of models is best asked.
pub struct PromptRecipe {
    /// Follows the question.
    pub instruction: String,
    pub prefill: Prefill,
}

/// Text that the prompt writes as the start of the model's reply, and how such a reply ends.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prefill {
    pub text: &'static str,
    /// A token that starts with this ends the reply.
    pub stop: Option<&'static str>,
    /// A last full stop that is less probable than this is the model's habit, and is dropped.
    pub least_full_stop: f32,
}

impl Prefill {
    pub fn is_ended_by(&self, token: &[u8]) -> bool {
        self.stop.is_some_and(|stop| token.starts_with(stop.as_bytes()))
    }
}

impl PromptRecipe {
    /// The conversation, with each crop redrawn by `show` and the instruction after the question.
    pub(super) fn apply(&self, messages: &[Message], show: impl Fn(&Picture) -> Picture) -> Vec<Message> {
        let mut messages = messages.to_vec();
        for part in messages.iter_mut().flat_map(|message| &mut message.parts) {
            match part {
                Part::Image(crop) if Attempt::can_vary(crop) => *crop = show(crop),
                _ => {}
            }
        }
        if let Some(last) = messages.last_mut().filter(|_| !self.instruction.is_empty()) {
            last.parts.push(Part::Text(format!("\n{}", self.instruction)));
        }
        messages
    }

    pub(super) fn plain(question: &Question) -> Self {
        let instruction = match &question.kind {
            Kind::Text if question.is_prose() => String::new(),
            Kind::Text => {
                "Answer with the exact text in double quotes, or none if there is no text.".to_owned()
            }
            Kind::Pattern(_) => "Answer with the exact text only, or none if there is no text.".to_owned(),
            Kind::Integer(_) | Kind::Number(_) => {
                "Answer with the number only, exactly as shown, or none if there is no number.".to_owned()
            }
            Kind::Duration(_) => {
                "Answer with the time exactly as shown, or none if there is none.".to_owned()
            }
            Kind::Bar(_) => String::new(),
            Kind::Boolean => "Answer yes or no.".to_owned(),
            Kind::Choice(choices) => {
                format!("Answer with one of: {}. If none fits, answer none.", choices.join(", "))
            }
            Kind::Json(schema) => {
                format!("Answer in JSON, with null for anything not shown. Schema: {}", schema.source())
            }
        };
        Self { instruction, prefill: Prefill::default() }
    }
}

/// A crop for a second look: enlarged within a margin, and with full contrast where colours do not count.
pub fn second_view(crop: &Picture, question: &Question) -> Picture {
    let crop = if question.is_about_shapes() { crop.with_full_contrast() } else { crop.clone() };
    let margin = crop.height().div_ceil(2);
    let size = (crop.width() + 2 * margin, crop.height() + 2 * margin);
    crop.centered(size, crop.border_color()).fit((WIDEST_CROP, TALLEST_CROP), Filter::Bicubic)
}
