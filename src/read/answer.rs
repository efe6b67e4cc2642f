//! An answer with its typed value.

use crate::{
    infer::{self, Stop, Work},
    spec::ServedBy,
    value::Value,
};

/// What a question reports while it is answered.
pub type Progress = infer::Progress<Answer>;

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub text: String,
    pub thoughts: String,
    /// Null for a question with no type, and where nothing of the type can be read.
    pub value: Value,
    /// From 0 to 1, where the model gives probabilities.
    pub confidence: Option<f32>,
    pub stop: Stop,
    pub served_by: ServedBy,
    pub work: Work,
}

impl Answer {
    /// Whether the confidence is known, and less than `least`.
    pub fn is_below(&self, least: f32) -> bool {
        self.confidence.is_some_and(|confidence| confidence < least)
    }
}
