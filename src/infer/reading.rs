//! From a backend's text to a value that can be trusted: no work for a blank crop, a second look at
//! a doubtful one, and null for what stays in doubt. Nothing here depends on the backend.

#[cfg(test)]
mod tests;

use parking_lot::Mutex;

use super::{Answer, InferError, Query, RemoteError, Request, ServedBy, Stop, Tally, Work, flight::Flight};
use crate::{
    model::{Look, Task},
    picture::Picture,
    value::{Kind, Value},
};

/// A reading below this confidence gets a second look.
const DOUBTFUL: f32 = 0.8;
/// Text has more tokens to be unsure of.
const DOUBTFUL_TEXT: f32 = 0.6;
/// Second looks add at most this share to the tower's runs. A first look counts as at least one run.
const SECOND_LOOK_PERCENT: u32 = 30;
/// In hundredths of a tower run. The first reading may have its second look, and a long calm does
/// not pay for a long run of them.
const FIRST_SAVINGS: u32 = 100;
const MOST_SAVINGS: u32 = 1600;

pub struct Readings {
    savings: Mutex<u32>,
    tally: Tally,
}

impl Readings {
    pub fn new(tally: Tally) -> Self {
        Self { savings: Mutex::new(FIRST_SAVINGS), tally }
    }

    /// `complete` runs a request on the backend. Also gives whether the answer is final: one that
    /// went without its second look must not be cached, or it would never get one.
    pub async fn answer<F: Future<Output = Result<Answer, InferError>>>(
        &self,
        request: Request,
        flight: &Flight,
        complete: impl Fn(Request, Flight) -> F,
    ) -> Result<(Answer, bool), InferError> {
        let query = &request.query;
        let Some(task) = query.task() else { return Ok((complete(request, flight.clone()).await?, true)) };
        // A value's text may yet be trimmed or replaced, and what was streamed cannot be taken back.
        let flight = if task.is_prose() { flight.clone() } else { flight.without_text() };
        let mut answer = interpret(&task, complete(request.clone(), flight.clone()).await?)?;
        self.earn(answer.work);

        let sure = if *task.kind == Kind::Text { DOUBTFUL_TEXT } else { DOUBTFUL };
        let has_crop = query.pictures().any(Look::can_vary);
        let is_doubtful = answer.is_below(sure) && has_crop && !task.is_prose();
        let looks_again = is_doubtful && self.spend(answer.work);
        if looks_again {
            self.tally.update(|counters| counters.second_looks += 1);
            let again = Request { query: Query { look: Look::Second, ..query.clone() }, ..request.clone() };
            answer = surer(answer, interpret(&task, complete(again, flight).await?)?);
        }
        if answer.is_below(query.min_confidence.map_or(guesswork(&task), |least| least.get() as f32)) {
            answer.value = Value::Null;
        }
        Ok((answer, looks_again || !is_doubtful))
    }

    /// A crop whose features are cached earns credit too. Otherwise a doubtful one that keeps coming
    /// back would never get its second look, and would keep the model busy for good.
    fn earn(&self, first: Work) {
        let mut savings = self.savings.lock();
        *savings = (*savings + first.tiles_encoded.max(1) * SECOND_LOOK_PERCENT).min(MOST_SAVINGS);
    }

    fn spend(&self, first: Work) -> bool {
        let mut savings = self.savings.lock();
        savings.checked_sub(first.tiles.max(1) * 100).map(|left| *savings = left).is_some()
    }
}

/// Nothing can be seen in a picture of one colour, nor read in one without edges, and a model asked
/// to try invents something. A question about that colour is another matter, and so is any yes or
/// no, since "no" would need evidence too.
pub fn of_blank(query: &Query) -> Option<Answer> {
    query.kind.as_ref().filter(|kind| **kind != Kind::Boolean)?;
    query.pictures().next().filter(|_| query.pictures().all(Picture::is_smooth))?;
    let is_plain = || query.pictures().all(Picture::is_uniform);
    query.task().filter(|task| task.subject.writing || (!task.subject.color && is_plain()))?;
    Some(Answer {
        text: String::new(),
        thoughts: String::new(),
        value: Value::Null,
        confidence: Some(1.0),
        stop: Stop::End,
        served_by: ServedBy::Cache,
        work: Work::default(),
    })
}

fn interpret(task: &Task<'_>, answer: Answer) -> Result<Answer, InferError> {
    let text = if task.is_prose() { &answer.text } else { task.kind.bare(&answer.text) };
    if answer.stop == Stop::End && task.kind.is_evaded_by(text) {
        let start: String = text.chars().take(80).collect();
        return Err(RemoteError::Unusable(format!(
            "the model's reply gives no value of the type: {start:?}"
        ))
        .into());
    }
    // The start of a value can pass for a whole one: 12 for 1250, or "no" for "none".
    let is_usable = answer.stop == Stop::End || matches!(task.kind, Kind::Text | Kind::Json(_));
    let value = if is_usable { task.kind.parse(text) } else { Value::Null };
    Ok(Answer { text: text.to_owned(), value, ..answer })
}

/// The default `min_confidence`. A small model that sees nothing does not say so: it guesses.
fn guesswork(task: &Task<'_>) -> f32 {
    match task.kind {
        Kind::Integer(_) | Kind::Number(_) => 0.6,
        Kind::Text if task.is_prose() => 0.0,
        Kind::Text | Kind::Pattern(_) | Kind::Choice(_) => 0.25,
        Kind::Boolean | Kind::Json(_) => 0.0,
    }
}

/// With the work of both looks.
fn surer(first: Answer, second: Answer) -> Answer {
    let work = first.work + second.work;
    Answer { work, ..if second.confidence > first.confidence { second } else { first } }
}
