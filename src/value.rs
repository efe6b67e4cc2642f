//! The type of an answer, and the value that an answer's text stands for.

mod parse;

pub use serde_json::Value;

/// What a watch or a typed ask expects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Text,
    Integer,
    Number,
    Boolean,
    Choice(Vec<String>),
}
