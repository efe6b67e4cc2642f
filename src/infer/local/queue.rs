//! The model's queue. The request that has waited longest goes first, and one that needs another
//! turn goes to the back. Asks and watches alternate, so that neither can crowd out the other.

use std::time::Instant;

use super::{
    job::{Job, Submission},
    runner::Runner,
};
use crate::{
    engine::EngineError,
    infer::{InferError, Origin},
};

#[derive(Default)]
pub struct Queue {
    waiting: Vec<Waiting>,
    last_served: Option<Origin>,
}

/// Which of the waiting may have the next turn.
#[derive(Clone, Copy)]
pub struct Eligible {
    pub new_jobs: bool,
    pub watches: bool,
}

enum Waiting {
    New(Box<Submission>),
    Started(Box<Job>),
}

impl Waiting {
    fn submission(&self) -> &Submission {
        match self {
            Self::New(submission) => submission,
            Self::Started(job) => &job.submission,
        }
    }

    fn is_ask(&self) -> bool {
        self.submission().request.origin == Origin::Ask
    }

    fn is_started(&self) -> bool {
        matches!(self, Self::Started(_))
    }

    fn fail(self, error: &InferError) {
        match self {
            Self::New(submission) => submission.answer(Err(error.clone())),
            Self::Started(job) => job.submission.answer(Err(error.clone())),
        }
    }
}

impl Queue {
    pub fn push(&mut self, mut submission: Submission) {
        promote(&mut submission);
        self.waiting.push(Waiting::New(Box::new(submission)));
    }

    pub fn resume(&mut self, mut job: Job) {
        job.submission.request.waiting_since = Instant::now();
        self.waiting.push(Waiting::Started(Box::new(job)));
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn has_asks(&self) -> bool {
        self.waiting.iter().any(Waiting::is_ask)
    }

    pub fn has_watches(&self) -> bool {
        !self.waiting.iter().all(Waiting::is_ask)
    }

    pub fn has_started_jobs(&self) -> bool {
        self.waiting.iter().any(Waiting::is_started)
    }

    /// A started job holds engine state, so it leaves through its next turn instead.
    pub fn drop_abandoned(&mut self) {
        self.waiting.retain(|waiting| waiting.is_started() || !waiting.submission().cancel.is_cancelled());
    }

    /// Makes an ask of each request that an ask has joined.
    pub fn promote_joined(&mut self) {
        for waiting in &mut self.waiting {
            match waiting {
                Waiting::New(submission) => promote(submission),
                Waiting::Started(job) => promote(&mut job.submission),
            }
        }
    }

    /// Returns the requests that have not started to their senders, unanswered.
    pub fn hand_back_new(&mut self) {
        for waiting in self.waiting.extract_if(.., |waiting| !waiting.is_started()) {
            if let Waiting::New(submission) = waiting {
                _ = submission.reply.send(None);
            }
        }
    }

    pub fn fail_all(&mut self, error: &InferError) {
        self.waiting.drain(..).for_each(|waiting| waiting.fail(error));
    }

    pub fn fail_started(&mut self, error: &InferError) {
        self.waiting.extract_if(.., |waiting| waiting.is_started()).for_each(|waiting| waiting.fail(error));
    }

    /// Moves the next jobs into `batch`, as many as the engine runs together.
    pub fn choose(
        &mut self,
        runner: &mut Runner,
        mut eligible: Eligible,
        batch: &mut Vec<Job>,
    ) -> Result<(), EngineError> {
        let last_served = self.last_served;
        self.waiting.sort_by_key(|waiting| {
            let request = &waiting.submission().request;
            (Some(request.origin) == last_served, request.waiting_since)
        });
        let mut index = 0;
        while batch.len() < runner.batch_size() && index < self.waiting.len() {
            let next = &self.waiting[index];
            if !(eligible.new_jobs || next.is_started()) || !(eligible.watches || next.is_ask()) {
                index += 1;
                continue;
            }
            match self.waiting.remove(index) {
                Waiting::Started(job) => batch.push(*job),
                Waiting::New(submission) => {
                    if let Some(postponed) = runner.start(*submission, batch)? {
                        // Only jobs that have started can free the room that this one waits for.
                        (eligible, index) = (Eligible { new_jobs: false, watches: true }, 0);
                        self.push(postponed);
                    }
                }
            }
        }
        self.last_served = batch.first().map(|job| job.submission.request.origin);
        Ok(())
    }
}

fn promote(submission: &mut Submission) {
    if submission.flight.has_ask() {
        submission.request.origin = Origin::Ask;
    }
}
