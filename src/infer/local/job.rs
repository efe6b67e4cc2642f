//! A request on its way through the worker.

use std::{ops::Range, sync::Arc};

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::prefixes::Lease;
use crate::{
    engine::{BatchLimits, Features},
    infer::{Completion, InferError, Request, Work, decode::Decoder, flight::Flight},
    model::{Segment, length},
};

pub struct Submission {
    pub request: Request,
    pub flight: Flight,
    pub cancel: CancellationToken,
    /// `None` hands the request back, for a server to answer.
    pub reply: oneshot::Sender<Option<Result<Completion, InferError>>>,
}

impl Submission {
    pub fn answer(self, result: Result<Completion, InferError>) {
        // Nobody may be waiting any more.
        _ = self.reply.send(Some(result));
    }
}

pub struct Job {
    pub submission: Submission,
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
        self.decoder.is_done() || self.submission.cancel.is_cancelled()
    }

    pub fn is_prefilling(&self) -> bool {
        !self.is_over() && self.prefilled < self.segments.len()
    }

    pub fn is_decoding(&self) -> bool {
        !self.is_over() && self.prefilled == self.segments.len()
    }

    /// The segments that the next pass prefills.
    pub fn next_pass(&self, batch_limits: BatchLimits) -> Range<usize> {
        self.prefilled..self.prefilled + first_pass(&self.segments[self.prefilled..], batch_limits).len()
    }

    /// Whether the next pass is held up by the tower.
    pub fn lacks_features(&self, batch_limits: BatchLimits) -> bool {
        self.next_pass(batch_limits)
            .any(|index| self.segments[index].view.is_some() && self.features[index].is_none())
    }

    pub fn uses_caches(&self) -> bool {
        !self.submission.request.no_cache
    }

    pub fn report(&self) {
        self.submission.flight.report(self.decoder.thoughts(), self.decoder.text());
    }
}

pub fn first_pass(segments: &[Segment], batch_limits: BatchLimits) -> &[Segment] {
    let enough = (1..segments.len()).find(|&count| length(&segments[..count]) >= batch_limits.pass_tokens);
    &segments[..enough.unwrap_or(segments.len())]
}

pub fn deserves_checkpoint(pass: &[Segment], batch_limits: BatchLimits) -> bool {
    length(pass) >= batch_limits.pass_tokens && pass.last().is_some_and(|segment| segment.reusable)
}
