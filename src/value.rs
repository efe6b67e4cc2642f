//! The type of an answer, and the value that an answer's text stands for.

mod duration;
mod grammar;
mod numeral;
mod parse;
mod schema;

#[cfg(test)]
mod tests;

use std::hash::{Hash, Hasher};

pub use serde_json::Value;

pub use self::{grammar::Pattern, numeral::DecimalMark, parse::says_nothing, schema::Schema};
use crate::limits::OverLimit;

/// What a watch or a typed ask expects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Text,
    /// Text of a known form.
    Pattern(Pattern),
    Integer(Numeric),
    Number(Numeric),
    /// A length of time, in seconds.
    Duration(Numeric),
    /// How full a bar is, from 0 to 100. It is measured in the pixels.
    Bar(Bar),
    Boolean,
    Choice(Vec<String>),
    Json(Schema),
}

impl Kind {
    /// Whether its values are numbers that are written with digits.
    pub fn is_numeral(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Number(_) | Self::Duration(_))
    }

    /// The same type, with this decimal mark unless it names its own.
    pub fn or_decimal(mut self, mark: Option<DecimalMark>) -> Self {
        if let Self::Integer(numeric) | Self::Number(numeric) = &mut self {
            numeric.decimal = numeric.decimal.or(mark);
        }
        self
    }
}

/// What the user has said of a bar. The rest is found in the pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bar {
    pub direction: Option<Direction>,
    pub fill_color: Option<[u8; 3]>,
}

/// The way in which a bar grows as it fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Direction {
    Right,
    Left,
    Up,
    Down,
}

/// What the user has said of a number. The model is not told it, or it would bend a value to fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Numeric {
    pub min: Option<Finite>,
    pub max: Option<Finite>,
    /// The mark to assume where the text could have either.
    pub decimal: Option<DecimalMark>,
}

impl Numeric {
    /// The first number in the text, in the form that Rust parses.
    fn read(self, text: &str, whole: bool) -> Option<String> {
        numeral::read(text, self.decimal, whole).or_else(|| numeral::read(text, None, whole))
    }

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
