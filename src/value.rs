//! The type of an answer, and the value that an answer's text stands for.

mod grammar;
mod numeral;
mod parse;
mod schema;

#[cfg(test)]
mod tests;

use std::hash::{Hash, Hasher};

pub use serde_json::Value;

pub use self::{grammar::Pattern, parse::says_nothing, schema::Schema};
use crate::limits::OverLimit;

/// What a watch or a typed ask expects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Text,
    /// Text of a known form.
    Pattern(Pattern),
    Integer(Bounds),
    Number(Bounds),
    Boolean,
    Choice(Vec<String>),
    Json(Schema),
}

/// The least and greatest valid number. The model is not told them, or it would bend a value to fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bounds {
    pub min: Option<Finite>,
    pub max: Option<Finite>,
}

impl Bounds {
    fn contain(self, number: f64) -> bool {
        self.min.is_none_or(|min| min.0 <= number) && self.max.is_none_or(|max| number <= max.0)
    }
}

/// A number that can be part of a cache's key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finite(f64);

impl Finite {
    pub fn new(number: f64) -> Option<Self> {
        // Adding zero turns -0 into 0, so that equal numbers have equal bits.
        number.is_finite().then_some(Self(number + 0.0))
    }

    pub fn get(self) -> f64 {
        self.0
    }
}

impl Eq for Finite {}

impl Hash for Finite {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// A value as people write it: text has no quotes.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Why a pattern or a schema cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum KindError {
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error("is not a regular expression: {0}")]
    Regex(#[from] regex::Error),
    #[error("is not JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("must be a JSON object, such as {{\"type\": \"object\", \"properties\": {{...}}}}")]
    NotAnObject,
    #[error("an answer cannot be held to it: {0}")]
    Unsupported(String),
}
