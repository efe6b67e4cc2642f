//! Single flight: one request runs, and any number of equal requests follow it.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::watch;

use super::{
    completion::{Completion, Progress},
    error::InferError,
};

/// All that is known so far. It only grows, so a slow or late follower needs no queue of its own.
#[derive(Default)]
struct FlightState {
    started: bool,
    /// An ask has joined, so the work is scheduled as an ask's, whoever began it.
    has_ask: bool,
    thoughts: String,
    text: String,
    result: Option<Result<Completion, InferError>>,
    /// Whether a follower has taken the result. Only the first is credited with the model's work.
    credited: AtomicBool,
}

#[derive(Clone)]
pub struct Flight {
    state: watch::Sender<FlightState>,
    reports_text: bool,
}

impl Flight {
    pub fn new() -> (Self, Completing) {
        let flight = Self { state: watch::Sender::default(), reports_text: true };
        let completing = flight.follow();
        (flight, completing)
    }

    /// The same flight, for work whose text is not final: `report` does nothing.
    pub fn without_text(&self) -> Self {
        Self { state: self.state.clone(), reports_text: false }
    }

    pub fn follow(&self) -> Completing {
        Completing { state: self.state.subscribe(), started: false, thought_bytes: 0, text_bytes: 0 }
    }

    pub fn is_followed(&self) -> bool {
        !self.state.is_closed()
    }

    pub async fn unfollowed(&self) {
        self.state.closed().await;
    }

    pub fn start(&self) {
        self.state.send_modify(|state| state.started = true);
    }

    pub fn note_ask(&self) {
        self.state.send_modify(|state| state.has_ask = true);
    }

    pub fn has_ask(&self) -> bool {
        self.state.borrow().has_ask
    }

    /// Whether followers may have been sent a part of the text, which a retry could not take back.
    pub fn has_streamed(&self) -> bool {
        let state = self.state.borrow();
        !(state.thoughts.is_empty() && state.text.is_empty())
    }

    /// Takes the whole thoughts and text so far, which must begin with those of the last call.
    pub fn report(&self, thoughts: &str, text: &str) {
        if self.reports_text {
            self.state.send_if_modified(|state| state.extend(thoughts, text));
        }
    }

    pub fn finish(&self, result: Result<Completion, InferError>) {
        self.state.send_modify(|state| {
            if let Ok(answer) = &result {
                state.extend(&answer.thoughts, &answer.text);
            }
            state.result = Some(result);
        });
    }
}

impl FlightState {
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

/// A follower of a flight. Dropping the last one cancels the work.
pub struct Completing {
    state: watch::Receiver<FlightState>,
    started: bool,
    thought_bytes: usize,
    text_bytes: usize,
}

impl Completing {
    pub(super) fn ready(result: Result<Completion, InferError>) -> Self {
        let (flight, completing) = Flight::new();
        flight.finish(result);
        completing
    }

    /// Waits for news of the request. It is cancel-safe.
    pub async fn next(&mut self) -> Progress {
        loop {
            if let Some(progress) = self.unseen() {
                return progress;
            }
            if self.state.changed().await.is_err() {
                return Progress::Done(Err(InferError::Stopped));
            }
        }
    }

    fn unseen(&mut self) -> Option<Progress> {
        let state = self.state.borrow_and_update();
        let rest = |whole: &str, seen: &mut usize| {
            let rest = &whole[std::mem::replace(seen, whole.len())..];
            (!rest.is_empty()).then(|| rest.to_owned())
        };
        if state.started && !std::mem::replace(&mut self.started, true) {
            return Some(Progress::Started);
        }
        let done = || {
            let result = state.result.clone()?;
            let credited = state.credited.swap(true, Ordering::Relaxed);
            Some(Progress::Done(if credited { result.map(Completion::reused) } else { result }))
        };
        rest(&state.thoughts, &mut self.thought_bytes)
            .map(Progress::Thought)
            .or_else(|| rest(&state.text, &mut self.text_bytes).map(Progress::Text))
            .or_else(done)
    }
}
