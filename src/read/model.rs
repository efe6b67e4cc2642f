//! From the model's text to a value that can be trusted. Nothing here depends on where the model runs.

use futures::{StreamExt, stream, stream::BoxStream};

use super::{
    answer::{Answer, Progress},
    second_look::{self, SecondLookBudget},
};
use crate::{
    infer::{self, Completion, Infer, InferError, Query, Request, Stop},
    spec::{Question, ServedBy},
    value::{Kind, Value},
};

/// The part of [`Infer`] that reading uses. Tests script its replies.
pub trait Model: Send + Sync + 'static {
    fn complete(&self, request: Request) -> BoxStream<'static, infer::Progress>;
    fn cached(&self, request: Request) -> Option<Completion>;
}

impl Model for Infer {
    fn complete(&self, request: Request) -> BoxStream<'static, infer::Progress> {
        stream::unfold(Infer::complete(self, request), async |mut news| Some((news.next().await, news)))
            .boxed()
    }

    fn cached(&self, request: Request) -> Option<Completion> {
        Infer::cached(self, request)
    }
}

/// Asks the model, gives a doubtful answer a second look, and makes null of what stays in doubt.
pub struct ModelReader {
    model: Box<dyn Model>,
    budget: SecondLookBudget,
}

impl ModelReader {
    pub fn new(model: impl Model) -> Self {
        Self { model: Box::new(model), budget: SecondLookBudget::new() }
    }

    /// The answer, if the answer cache holds every look that it needs.
    pub fn cached(&self, request: &Request) -> Option<Answer> {
        let mut answer = interpret(&request.query, self.model.cached(request.clone())?);
        if let Some(again) = second_look::request(request, &answer) {
            answer = surer(answer, interpret(&request.query, self.model.cached(again)?));
        }
        Some(apply_threshold(&request.query, answer))
    }

    pub async fn answer(
        &self,
        request: Request,
        report: &(dyn Fn(Progress) + Sync),
    ) -> Result<Answer, InferError> {
        let query = &request.query;
        let mut answer = interpret(query, self.look(request.clone(), report).await?);
        if query.question.is_some() {
            self.budget.earn(answer.work);
        }
        if let Some(again) = second_look::request(&request, &answer) {
            let second = match self.model.cached(again.clone()) {
                None if self.budget.spend(answer.work) => Some(self.look(again, report).await?),
                cached => cached,
            };
            answer = second.into_iter().map(|second| interpret(query, second)).fold(answer, surer);
        }
        if query.wants_value() {
            (!answer.thoughts.is_empty()).then(|| report(Progress::Thought(answer.thoughts.clone())));
            (!answer.text.is_empty()).then(|| report(Progress::Text(answer.text.clone())));
        }
        Ok(apply_threshold(query, answer))
    }

    /// Runs one request. A value's text is not passed on, as it may yet be trimmed or replaced.
    async fn look(
        &self,
        request: Request,
        report: &(dyn Fn(Progress) + Sync),
    ) -> Result<Completion, InferError> {
        let is_value = request.query.wants_value();
        let mut progress = self.model.complete(request);
        loop {
            match progress.next().await.ok_or(InferError::Stopped)? {
                infer::Progress::Done(result) => return result,
                infer::Progress::Started => report(Progress::Started),
                _ if is_value => {}
                infer::Progress::Thought(thought) => report(Progress::Thought(thought)),
                infer::Progress::Text(text) => report(Progress::Text(text)),
            }
        }
    }
}

fn interpret(query: &Query, completion: Completion) -> Answer {
    let Completion { mut text, thoughts, confidence, stop, served_by, work } = completion;
    let mut value = Value::Null;
    if let Some(Question { kind, .. }) = &query.question {
        if query.wants_value() {
            text = kind.bare(&text).to_owned();
        }
        // The start of a value can pass for a whole one: 12 for 1250, or "no" for "none".
        if stop == Stop::End || matches!(kind, Kind::Text | Kind::Json(_)) {
            value = kind.parse(&text);
        }
    }
    Answer { text, thoughts, value, confidence, stop, served_by, work }
}

/// The more confident of two answers, with the work of both.
fn surer(first: Answer, second: Answer) -> Answer {
    let work = first.work + second.work;
    let served_by = if second.served_by == ServedBy::Model { ServedBy::Model } else { first.served_by };
    Answer { work, served_by, ..if second.confidence > first.confidence { second } else { first } }
}

fn apply_threshold(query: &Query, answer: Answer) -> Answer {
    let least = |question: &Question| {
        question.min_confidence.map_or_else(|| default_min_confidence(question), |least| least.get() as f32)
    };
    match query.question.as_ref().is_some_and(|question| answer.is_below(least(question))) {
        true => Answer { value: Value::Null, ..answer },
        false => answer,
    }
}

/// A small model that sees nothing does not say so. It guesses, but with less confidence than this.
fn default_min_confidence(question: &Question) -> f32 {
    match question.kind {
        Kind::Integer(_) | Kind::Number(_) => 0.6,
        Kind::Text if question.is_prose() => 0.0,
        Kind::Text | Kind::Pattern(_) | Kind::Choice(_) => 0.25,
        Kind::Boolean | Kind::Json(_) => 0.0,
    }
}
