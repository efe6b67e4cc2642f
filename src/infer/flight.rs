//! A request in flight, which any number of equal requests can follow.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::watch;

use super::{Answer, InferError, Progress};

/// All that is known so far. It only grows, so a slow or late follower needs no queue of its own.
#[derive(Default)]
struct Record {
    started: bool,
    /// An ask has joined, so the work is scheduled as an ask's, whoever began it.
    has_ask: bool,
    thoughts: String,
    text: String,
    result: Option<Result<Answer, InferError>>,
    /// The model's work is credited to one follower alone.
    credited: AtomicBool,
}

#[derive(Clone)]
pub struct Flight {
    record: watch::Sender<Record>,
    reports_text: bool,
}

impl Flight {
    pub fn new() -> (Self, Answering) {
        let flight = Self { record: watch::Sender::default(), reports_text: true };
        let answering = flight.follow();
        (flight, answering)
    }

    /// The same flight, for work whose text is not final: `report` does nothing.
    pub fn without_text(&self) -> Self {
        Self { record: self.record.clone(), reports_text: false }
    }

    pub fn follow(&self) -> Answering {
        Answering { record: self.record.subscribe(), started: false, thought_bytes: 0, text_bytes: 0 }
    }

    pub fn is_followed(&self) -> bool {
        !self.record.is_closed()
    }

    pub async fn unfollowed(&self) {
        self.record.closed().await;
    }

    pub fn start(&self) {
        self.record.send_modify(|record| record.started = true);
    }

    pub fn note_ask(&self) {
        self.record.send_modify(|record| record.has_ask = true);
    }

    pub fn has_ask(&self) -> bool {
        self.record.borrow().has_ask
    }

    /// Whether followers may have heard a part of the answer.
    pub fn has_spoken(&self) -> bool {
        let record = self.record.borrow();
        !(record.thoughts.is_empty() && record.text.is_empty())
    }

    /// Takes the whole thoughts and text so far, which must begin with those of the last call.
    pub fn report(&self, thoughts: &str, text: &str) {
        if self.reports_text {
            self.record.send_if_modified(|record| record.extend(thoughts, text));
        }
    }

    pub fn land(&self, result: Result<Answer, InferError>) {
        self.record.send_modify(|record| {
            if let Ok(answer) = &result {
                record.extend(&answer.thoughts, &answer.text);
            }
            record.result = Some(result);
        });
    }
}

impl Record {
    fn extend(&mut self, thoughts: &str, text: &str) -> bool {
        let mut grew = false;
        for (known, whole) in [(&mut self.thoughts, thoughts), (&mut self.text, text)] {
            let more = whole.get(known.len()..).unwrap_or_default();
            known.push_str(more);
            grew |= !more.is_empty();
        }
        grew
    }
}

/// Dropping it cancels the work, unless an equal request shares that.
pub struct Answering {
    record: watch::Receiver<Record>,
    started: bool,
    thought_bytes: usize,
    text_bytes: usize,
}

impl Answering {
    pub(super) fn ready(result: Result<Answer, InferError>) -> Self {
        let (flight, answering) = Flight::new();
        flight.land(result);
        answering
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> Progress {
        loop {
            if let Some(progress) = self.unseen() {
                return progress;
            }
            if self.record.changed().await.is_err() {
                return Progress::Done(Err(InferError::Stopped));
            }
        }
    }

    pub async fn finish(mut self) -> Result<Answer, InferError> {
        loop {
            if let Progress::Done(result) = self.next().await {
                return result;
            }
        }
    }

    fn unseen(&mut self) -> Option<Progress> {
        let record = self.record.borrow_and_update();
        let rest = |whole: &str, seen: &mut usize| {
            let rest = &whole[std::mem::replace(seen, whole.len())..];
            (!rest.is_empty()).then(|| rest.to_owned())
        };
        if record.started && !std::mem::replace(&mut self.started, true) {
            return Some(Progress::Started);
        }
        let done = || {
            let result = record.result.clone()?;
            let credited = record.credited.swap(true, Ordering::Relaxed);
            Some(Progress::Done(if credited { result.map(Answer::reused) } else { result }))
        };
        rest(&record.thoughts, &mut self.thought_bytes)
            .map(Progress::Thought)
            .or_else(|| rest(&record.text, &mut self.text_bytes).map(Progress::Text))
            .or_else(done)
    }
}
