//! What the read loop tells the gate about a crop that it let through.

use std::sync::{Arc, OnceLock};

use crate::{
    read::{Absence, Answer},
    value::Value,
};

/// Below this confidence, another frame of the same glyphs is worth a call.
const DOUBTFUL: f32 = 0.6;
/// The limits of text that is mostly digits. They leave room for "Lap 12/20" or "12:30:05 PM", and none for a sentence.
const MOST_CHARACTERS: usize = 16;
const MOST_LETTERS: usize = 3;

/// How the reading of a crop turned out. It is empty until then, and clones share it.
#[derive(Clone, Default)]
pub struct ReadFeedback(Arc<OnceLock<Findings>>);

struct Findings {
    value: Value,
    doubtful: bool,
    absence: Option<Absence>,
    /// Whether the value is mostly digits. `None` for a null, which says nothing of what the watch is about.
    digits: Option<bool>,
}

impl ReadFeedback {
    pub fn give(&self, answer: &Answer) {
        self.0.get_or_init(|| Findings {
            value: answer.value.clone(),
            absence: answer.absence,
            doubtful: answer.value.is_null() || answer.is_below(DOUBTFUL),
            digits: match &answer.value {
                Value::Null => None,
                value => Some(value.is_number() || value.as_str().is_some_and(is_mostly_digits)),
            },
        });
    }

    pub fn is_given(&self) -> bool {
        self.0.get().is_some()
    }

    /// Whether the read loop has dropped the crop for a newer one.
    pub fn is_abandoned(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    /// Whether the value has left the crop, wholly or in part.
    pub fn has_left(&self) -> bool {
        self.0.get().is_some_and(|it| matches!(it.absence, Some(Absence::NotShown | Absence::CutOff)))
    }

    pub(super) fn is_doubtful(&self) -> bool {
        self.0.get().is_some_and(|findings| findings.doubtful)
    }

    /// Whether both crops were read, without doubt, as one value.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        self.0.get().zip(other.0.get()).is_some_and(|(a, b)| !a.doubtful && !b.doubtful && a.value == b.value)
    }

    pub(super) fn shows_digits(&self) -> Option<bool> {
        self.0.get()?.digits
    }
}

/// Whether the text is like a clock. Other short answers, such as "red" or "2 people", may be about a tint or a background.
fn is_mostly_digits(text: &str) -> bool {
    text.chars().count() <= MOST_CHARACTERS
        && text.contains(char::is_numeric)
        && text.matches(char::is_alphabetic).count() <= MOST_LETTERS
}
