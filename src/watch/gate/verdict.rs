//! What the reader tells the gate about a crop that it let through.

use std::sync::{Arc, OnceLock};

use crate::{infer::Answer, value::Value};

/// Below this confidence, another frame of the same glyphs is worth a call.
const DOUBTFUL: f32 = 0.6;
/// Room for "Lap 12/20" or "12:30:05 PM", and none for a sentence.
const MOST_CHARACTERS: usize = 16;
const MOST_LETTERS: usize = 3;

/// Empty until the crop has been read. Clones share it.
#[derive(Clone, Default)]
pub(in crate::watch) struct Verdict(Arc<OnceLock<Findings>>);

struct Findings {
    doubtful: bool,
    /// `None` for a null, which says nothing of what the watch is about.
    figures: Option<bool>,
}

impl Verdict {
    pub fn give(&self, answer: &Answer) {
        self.0.get_or_init(|| Findings {
            doubtful: answer.value.is_null() || answer.confidence.is_some_and(|sure| sure < DOUBTFUL),
            figures: match &answer.value {
                Value::Null => None,
                value => Some(value.as_str().is_some_and(is_figures)),
            },
        });
    }

    pub(super) fn is_given(&self) -> bool {
        self.0.get().is_some()
    }

    pub(super) fn is_doubtful(&self) -> bool {
        self.0.get().is_some_and(|findings| findings.doubtful)
    }

    pub(super) fn shows_figures(&self) -> Option<bool> {
        self.0.get()?.figures
    }
}

/// Other short answers, such as "red" or "2 people", may be about a tint or a background.
fn is_figures(text: &str) -> bool {
    text.chars().count() <= MOST_CHARACTERS
        && text.contains(char::is_numeric)
        && text.matches(char::is_alphabetic).count() <= MOST_LETTERS
}
