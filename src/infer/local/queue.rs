//! Whose turn it is. The request that has waited longest goes first, and one that needs another
//! turn goes to the back. Asks and watches alternate, so that neither can crowd out the other.

use std::time::Instant;

use super::{
    job::{Job, Ticket},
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
    New(Box<Ticket>),
    Started(Box<Job>),
}

impl Waiting {
    fn ticket(&self) -> &Ticket {
        match self {
            Self::New(ticket) => ticket,
            Self::Started(job) => &job.ticket,
        }
    }

    fn is_ask(&self) -> bool {
        self.ticket().request.origin == Origin::Ask
    }

    fn is_started(&self) -> bool {
        matches!(self, Self::Started(_))
    }

    fn fail(self, error: &InferError) {
        match self {
            Self::New(ticket) => ticket.answer(Err(error.clone())),
            Self::Started(job) => job.ticket.answer(Err(error.clone())),
        }
    }
}

impl Queue {
    pub fn push(&mut self, mut ticket: Ticket) {
        promote(&mut ticket);
        self.waiting.push(Waiting::New(Box::new(ticket)));
    }

    pub fn resume(&mut self, mut job: Job) {
        job.ticket.request.waiting_since = Instant::now();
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
        self.waiting.retain(|waiting| waiting.is_started() || !waiting.ticket().cancel.is_cancelled());
    }

    /// Makes an ask of each request that an ask has joined.
    pub fn promote_joined(&mut self) {
        for waiting in &mut self.waiting {
            match waiting {
                Waiting::New(ticket) => promote(ticket),
                Waiting::Started(job) => promote(&mut job.ticket),
            }
        }
    }

    /// Returns the requests that have not started to their senders, unanswered.
    pub fn hand_back_new(&mut self) {
        for waiting in self.waiting.extract_if(.., |waiting| !waiting.is_started()) {
            if let Waiting::New(ticket) = waiting {
                _ = ticket.reply.send(None);
            }
        }
    }

    pub fn fail_all(&mut self, error: &InferError) {
        self.waiting.drain(..).for_each(|waiting| waiting.fail(error));
    }

    pub fn fail_started(&mut self, error: &InferError) {
        self.waiting.extract_if(.., |waiting| waiting.is_started()).for_each(|waiting| waiting.fail(error));
    }

    /// Moves the next jobs into `cohort`, as many as the engine runs together.
    pub fn choose(
        &mut self,
        runner: &mut Runner,
        mut eligible: Eligible,
        cohort: &mut Vec<Job>,
    ) -> Result<(), EngineError> {
        let last_served = self.last_served;
        self.waiting.sort_by_key(|waiting| {
            let request = &waiting.ticket().request;
            (Some(request.origin) == last_served, request.waiting_since)
        });
        let mut index = 0;
        while cohort.len() < runner.batch() && index < self.waiting.len() {
            let next = &self.waiting[index];
            if !(eligible.new_jobs || next.is_started()) || !(eligible.watches || next.is_ask()) {
                index += 1;
                continue;
            }
            match self.waiting.remove(index) {
                Waiting::Started(job) => cohort.push(*job),
                Waiting::New(ticket) => {
                    if let Some(postponed) = runner.start(*ticket, cohort)? {
                        // Only jobs that have started can free the room that this one waits for.
                        (eligible, index) = (Eligible { new_jobs: false, watches: true }, 0);
                        self.push(postponed);
                    }
                }
            }
        }
        self.last_served = cohort.first().map(|job| job.ticket.request.origin);
        Ok(())
    }
}

fn promote(ticket: &mut Ticket) {
    if ticket.flight.has_ask() {
        ticket.request.origin = Origin::Ask;
    }
}
