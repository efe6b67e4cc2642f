use std::ops::Add;

use super::InferError;
use crate::value::Value;

/// What a request reports as it runs. `Done` comes last, and exactly once.
#[derive(Clone, Debug)]
pub enum Progress {
    /// The model has begun on the request: dropping it now would waste work.
    Started,
    /// More of a thinking model's thoughts.
    Thought(String),
    /// More of the answer. The pieces add up to `Answer::text`.
    Text(String),
    Done(Result<Answer, InferError>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub text: String,
    pub thoughts: String,
    /// Null for a query with no type, and where nothing of the type can be read.
    pub value: Value,
    /// From 0 to 1, where the model gives probabilities.
    pub confidence: Option<f32>,
    pub stop: Stop,
    pub served_by: ServedBy,
    pub work: Work,
}

impl Answer {
    pub(super) fn is_below(&self, least: f32) -> bool {
        self.confidence.is_some_and(|confidence| confidence < least)
    }

    /// The same answer, for a request that caused none of its work.
    pub(super) fn reused(self) -> Self {
        let work = Work { prefilled_tokens: 0, tiles_encoded: 0, steps: 0, ..self.work };
        Self { served_by: ServedBy::Cache, work, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The model ended the answer.
    End,
    /// It reached `max_tokens`, or the end of the context.
    Length,
    /// It was repeating itself.
    Loop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServedBy {
    Model,
    /// No model work was done for this request.
    Cache,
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
