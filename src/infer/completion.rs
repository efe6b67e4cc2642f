//! What a model wrote, and the work that it took.

use std::ops::Add;

use super::error::InferError;
use crate::spec::ServedBy;

/// What a request reports as it runs. `Done` comes last, and exactly once.
#[derive(Clone, Debug)]
pub enum Progress<T = Completion> {
    /// The model has begun on the request, so dropping it now would waste work.
    Started,
    /// More of a thinking model's thoughts.
    Thought(String),
    /// More of the text. The pieces add up to the text of the result.
    Text(String),
    Done(Result<T, InferError>),
}

/// The model's reply to a query.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    pub text: String,
    pub thoughts: String,
    /// From 0 to 1, where the model gives probabilities.
    pub confidence: Option<f32>,
    pub stop: Stop,
    pub served_by: ServedBy,
    pub work: Work,
}

impl Completion {
    /// The same completion, for a request that caused none of its work.
    pub(super) fn reused(self) -> Self {
        let work = Work { prefilled_tokens: 0, tiles_encoded: 0, steps: 0, ..self.work };
        Self { served_by: ServedBy::Cache, work, ..self }
    }
}

/// Why the text ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The model ended the answer.
    End,
    /// It reached `max_tokens`, or the end of the context.
    Length,
    /// It was repeating itself.
    Loop,
}

/// The size of a request, and how much of it had to be computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub prompt_tokens: u32,
    pub prefilled_tokens: u32,
    pub tiles: u32,
    pub tiles_encoded: u32,
    pub answer_tokens: u32,
    /// Passes through the decoder after the prefill.
    pub steps: u32,
}

impl Add for Work {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self {
            prompt_tokens: self.prompt_tokens + more.prompt_tokens,
            prefilled_tokens: self.prefilled_tokens + more.prefilled_tokens,
            tiles: self.tiles + more.tiles,
            tiles_encoded: self.tiles_encoded + more.tiles_encoded,
            answer_tokens: self.answer_tokens + more.answer_tokens,
            steps: self.steps + more.steps,
        }
    }
}
