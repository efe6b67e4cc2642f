//! A typed question, and the plain way to put one to a model.

use super::{Message, Part};
use crate::{
    picture::{Filter, Picture},
    value::{Kind, Subject},
};

/// A picture taller than this is a scene, and is shown as it is.
const TALLEST_CROP: u32 = 200;
const WIDEST_CROP: u32 = 768;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Look {
    #[default]
    First,
    /// At another scale or contrast.
    Second,
}

impl Look {
    /// Whether the picture is a crop, which is shown differently at each look.
    pub fn can_vary(picture: &Picture) -> bool {
        picture.height() <= TALLEST_CROP && picture.width() <= WIDEST_CROP
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    pub kind: &'a Kind,
    pub subject: Subject,
    pub look: Look,
}

/// How a family of models is best asked.
pub struct Manner {
    /// Follows the question.
    pub instruction: String,
    /// Put in the model's mouth, as the start of its reply.
    pub opening: &'static str,
}

impl Task<'_> {
    /// Whether the answer is free text, and not a value.
    pub fn is_prose(&self) -> bool {
        *self.kind == Kind::Text && !self.subject.writing
    }

    /// Whether the shapes of characters are all that counts, so that colours may be changed.
    pub(super) fn is_about_shapes(&self) -> bool {
        self.subject.writing && !self.subject.color
    }

    /// The conversation, with each crop redrawn and the instruction after the question.
    pub(super) fn put(
        &self,
        messages: &[Message],
        instruction: &str,
        show: impl Fn(&Picture) -> Picture,
    ) -> Vec<Message> {
        let mut messages = messages.to_vec();
        for part in messages.iter_mut().flat_map(|message| &mut message.parts) {
            match part {
                Part::Image(crop) if !self.is_prose() && Look::can_vary(crop) => *crop = show(crop),
                _ => {}
            }
        }
        if let Some(last) = messages.last_mut().filter(|_| !instruction.is_empty()) {
            last.parts.push(Part::Text(format!("\n{instruction}")));
        }
        messages
    }

    pub(super) fn plain_manner(&self) -> Manner {
        let instruction = match self.kind {
            Kind::Text if self.is_prose() => String::new(),
            Kind::Text => {
                "Answer with the exact text in double quotes, or none if there is no text.".to_owned()
            }
            Kind::Pattern(_) => "Answer with the exact text only, or none if there is no text.".to_owned(),
            Kind::Integer(_) | Kind::Number(_) => {
                "Answer with the number only, or none if there is no number.".to_owned()
            }
            Kind::Boolean => "Answer yes or no.".to_owned(),
            Kind::Choice(choices) => {
                format!("Answer with one of: {}. If none fits, answer none.", choices.join(", "))
            }
            Kind::Json(schema) => {
                format!("Answer in JSON, with null for anything not shown. Schema: {}", schema.source())
            }
        };
        Manner { instruction, opening: "" }
    }

    /// The crop as it is, and then enlarged within a margin.
    pub(super) fn plain_view(&self, crop: &Picture) -> Picture {
        if self.look == Look::First {
            return crop.clone();
        }
        let crop = if self.is_about_shapes() { crop.with_full_contrast() } else { crop.clone() };
        let margin = crop.height().div_ceil(2);
        let size = (crop.width() + 2 * margin, crop.height() + 2 * margin);
        crop.centered(size, crop.border_color()).fit((WIDEST_CROP, TALLEST_CROP), Filter::Bicubic)
    }
}
