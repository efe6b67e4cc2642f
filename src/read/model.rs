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

/// Says whether a first answer has enough other support to need no second look.
pub type Corroborated<'a> = &'a (dyn Fn(&Answer) -> bool + Sync);

/// Asks the model, and gives a doubtful answer a second look.
pub struct ModelReader {
    model: Box<dyn Model>,
    budget: SecondLookBudget,
}

impl ModelReader {
    pub fn new(model: impl Model) -> Self {
        Self { model: Box::new(model), budget: SecondLookBudget::new() }
    }

    /// The answer, if the answer cache holds every look that it needs.
    pub fn cached(&self, request: &Request, is_corroborated: Corroborated) -> Option<Answer> {
        let answer = interpret(&request.query, self.model.cached(request.clone())?);
        match second_look::request(request, &answer).filter(|_| !is_corroborated(&answer)) {
            Some(again) => Some(surer(answer, interpret(&request.query, self.model.cached(again)?))),
            None => Some(answer),
        }
    }

    pub async fn answer(
        &self,
        request: Request,
        is_corroborated: Corroborated<'_>,
        report: &(dyn Fn(Progress) + Sync),
    ) -> Result<Answer, InferError> {
        let query = &request.query;
        let answer = interpret(query, self.look(request.clone(), report).await?);
        if query.question.is_some() {
            self.budget.earn(answer.work);
        }
        let Some(again) = second_look::request(&request, &answer).filter(|_| !is_corroborated(&answer))
        else {
            return Ok(answer);
        };
        let second = match self.model.cached(again.clone()) {
            None if self.budget.spend(answer.work) => Some(self.look(again, report).await?),
            cached => cached,
        };
        Ok(second.into_iter().map(|second| interpret(query, second)).fold(answer, surer))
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
    let Completion { text, thoughts, confidence, stop, served_by, work } = completion;
    let answer =
        Answer { text, thoughts, value: Value::Null, confidence, stop, served_by, work, absence: None };
    match &query.question {
        None => answer,
        Some(question) if question.is_prose() => parse(answer, &question.kind),
        Some(Question { kind, .. }) => {
            parse(Answer { text: kind.bare(&answer.text).to_owned(), ..answer }, kind)
        }
    }
}

/// Gives an answer the value that its text has under a type.
pub fn parse(answer: Answer, kind: &Kind) -> Answer {
    // The start of a value can pass for a whole one: 12 for 1250, or "no" for "none".
    let is_whole = answer.stop == Stop::End || matches!(kind, Kind::Text | Kind::Json(_));
    Answer { value: if is_whole { kind.parse(&answer.text) } else { Value::Null }, ..answer }
}

/// The more confident of two answers, with the work of both.
fn surer(first: Answer, second: Answer) -> Answer {
    let work = first.work + second.work;
    let served_by = if second.served_by == ServedBy::Model { ServedBy::Model } else { first.served_by };
    Answer { work, served_by, ..if second.confidence > first.confidence { second } else { first } }
}

/// Makes null of a value with too little confidence.
pub fn apply_threshold(question: &Question, answer: Answer) -> Answer {
    let least =
        question.min_confidence.map_or_else(|| default_min_confidence(question), |least| least.get() as f32);
    if answer.is_below(least) { answer.doubted() } else { answer }
}

/// A small model that sees nothing does not say so. It guesses, but with less confidence than this.
fn default_min_confidence(question: &Question) -> f32 {
    match question.kind {
        Kind::Integer(_) | Kind::Number(_) | Kind::Duration(_) => 0.6,
        Kind::Text if question.is_prose() => 0.0,
        Kind::Text | Kind::Pattern(_) | Kind::Choice(_) => 0.25,
        Kind::Boolean | Kind::Json(_) | Kind::Bar(_) => 0.0,
    }
}
