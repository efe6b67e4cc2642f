//! A request on its way through the worker.

use std::sync::Arc;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::prefixes::Lease;
use crate::{
    engine::Features,
    infer::{Answer, InferError, Request, Work, decode::Decoder, flight::Flight},
    model::Segment,
};

pub struct Ticket {
    pub request: Request,
    pub flight: Flight,
    pub cancel: CancellationToken,
    pub reply: oneshot::Sender<Result<Answer, InferError>>,
}

impl Ticket {
    pub fn answer(self, result: Result<Answer, InferError>) {
        // Nobody may be waiting any more.
        _ = self.reply.send(result);
    }
}

pub struct Job {
    pub ticket: Ticket,
    pub lease: Lease,
    pub segments: Vec<Segment>,
    /// By segment: features that are at hand and not yet prefilled.
    pub features: Vec<Option<Arc<Features>>>,
    /// How many segments the sequence holds.
    pub prefilled: usize,
    pub decoder: Decoder,
    pub work: Work,
}

impl Job {
    pub fn is_over(&self) -> bool {
        self.decoder.is_done() || self.ticket.cancel.is_cancelled()
    }

    pub fn is_prefilling(&self) -> bool {
        !self.is_over() && self.prefilled < self.segments.len()
    }

    pub fn is_decoding(&self) -> bool {
        !self.is_over() && self.prefilled == self.segments.len()
    }

    /// Whether the next segment is held up by the tower.
    pub fn lacks_features(&self) -> bool {
        self.segments[self.prefilled].view.is_some() && self.features[self.prefilled].is_none()
    }

    pub fn uses_caches(&self) -> bool {
        !self.ticket.request.no_cache
    }

    pub fn report(&self) {
        self.ticket.flight.report(self.decoder.thoughts(), self.decoder.text());
    }
}
