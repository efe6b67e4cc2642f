//! What OCR saw in a crop that it could not settle.

use std::sync::Arc;

use super::{
    candidates::{self, Candidate, Candidates},
    fields::Field,
    view::View,
};
use crate::{
    ocr::{Character, Line},
    picture::{Picture, Rect},
    value::Value,
};

/// OCR supports a value to which it gives this probability.
const SUPPORT: f32 = 0.3;

pub struct Doubt {
    pub(super) crop: Picture,
    /// One for each field that the question may mean.
    pub(super) options: Vec<Decoded>,
    /// Whether neither network found any text.
    pub(super) is_blank: bool,
}

impl Doubt {
    /// Whether OCR has anything to set against the model's answer. It has not in a page of text, or
    /// in a script that it does not know.
    pub fn has_opinion(&self) -> bool {
        self.is_blank
            || self
                .options
                .iter()
                .any(|option| option.field.is_typed || option.candidates.legible() >= SUPPORT)
    }

    pub fn supports(&self, value: &Value) -> bool {
        !value.is_null() && self.options.iter().any(|option| option.candidates.chance_of(value) >= SUPPORT)
    }
}

/// One field, with the values that it may show.
#[derive(Clone)]
pub(super) struct Decoded {
    pub candidates: Candidates,
    pub field: Field,
    /// The line that the field starts in, and the box and view that gave it.
    pub line: Arc<Line>,
    pub band: Rect,
    pub view: View,
}

impl Decoded {
    /// The clearest of several views of one field, with the candidates of all of them.
    pub fn pooled(views: &[Self], evenly: bool) -> Option<Self> {
        let candidates = Candidates::pooled(views.iter().map(|view| &view.candidates), evenly);
        let support =
            |view: &Self| candidates.best().map_or(0.0, |best| view.candidates.chance_of(&best.value));
        let clearest = views.iter().rev().max_by(|a, b| support(a).total_cmp(&support(b)))?.clone();
        Some(Self { candidates, ..clearest })
    }

    pub fn gives(&self, answer: &Candidate) -> bool {
        self.candidates.best().is_some_and(|best| candidates::same(&best.value, &answer.value))
    }

    pub fn characters(&self) -> &[Character] {
        &self.line.characters[self.field.characters.clone()]
    }
}
