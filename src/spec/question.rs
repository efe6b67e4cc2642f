//! A question whose answer has a type.

use super::{
    error::KeyError,
    task::{self, Task},
};
use crate::value::{Finite, Kind};

/// What a watch or a typed ask wants to know, with all that follows from its wording.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Question {
    pub text: String,
    pub kind: Kind,
    pub task: Task,
    /// Whether colours matter, and so must reach the model unchanged, even if there is only one.
    pub is_about_color: bool,
    /// Whether it asks what a text says, and not for one thing in it.
    pub is_about_all_text: bool,
    /// A value with less confidence is null. The default depends on the type.
    pub min_confidence: Option<Finite>,
}

impl Question {
    /// A question with the default task.
    pub fn new(text: impl Into<String>, kind: Kind) -> Self {
        let text = text.into();
        let choices = if let Kind::Choice(choices) = &kind { choices.as_slice() } else { &[] };
        let is_about_color = choices.iter().chain([&text]).any(|words| task::mentions_color(words));
        let (task, is_about_all_text) = (Task::implied(&kind, &text, false), task::mentions_all_text(&text));
        Self { task, is_about_color, is_about_all_text, min_confidence: None, text, kind }
    }

    pub fn with_min_confidence(self, least: Option<f64>) -> Result<Self, KeyError> {
        let check = |share| {
            Finite::new(share)
                .filter(|_| (0.0..=1.0).contains(&share))
                .ok_or_else(|| KeyError::new("min_confidence", format!("must be from 0 to 1, not {share}")))
        };
        Ok(Self { min_confidence: least.map(check).transpose()?, ..self })
    }

    /// Whether the answer is free text, and not a value.
    pub fn is_prose(&self) -> bool {
        self.kind == Kind::Text && self.task == Task::Answer
    }

    /// Whether the answer is a piece of the picture's text.
    pub fn suits_ocr(&self) -> bool {
        self.task == Task::Read && !matches!(self.kind, Kind::Boolean | Kind::Json(_) | Kind::Bar(_))
    }

    /// Whether the answer is all of the picture's text, as it is written.
    pub fn wants_all_text(&self) -> bool {
        self.kind == Kind::Text
            && self.task == Task::Read
            && self.is_about_all_text
            && self.ordinal().is_none()
    }

    /// "first" to "fourth" or "last", if the question picks a value or a line by its place.
    pub fn ordinal(&self) -> Option<String> {
        task::ordinal(&self.text)
    }

    /// Whether only the shapes of characters count, so that the crop's colours may be changed.
    pub fn is_about_shapes(&self) -> bool {
        self.task == Task::Read && !self.is_about_color
    }
}
