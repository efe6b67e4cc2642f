//! One turn for a batch of jobs: at most one run of the tower, some prefill and some steps.
//!
//! A turn is enough to read a value, so a short request waits for one turn of a long one and
//! not for all of it.

use std::{mem, sync::Arc, time::Instant};

use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::Runner;
use crate::{
    digest::Digest,
    engine::{EngineError, Feed, Logits},
    infer::{
        decode::Step,
        local::job::{Job, deserves_checkpoint},
    },
    model::{View, length},
};

const PREFILL_TOKENS_PER_TURN: usize = 1024;
const STEPS_PER_TURN: usize = 32;

/// A view to encode, and each job and segment that awaits it.
struct Wanted {
    /// Absent where the features must not be cached or shared.
    key: Option<Digest>,
    view: View,
    positions: Vec<(usize, usize)>,
}

impl Runner {
    pub fn take_turn(&mut self, batch: &mut [Job]) -> Result<(), EngineError> {
        let (mut encoded, mut prefilled) = (false, 0);
        while prefilled < PREFILL_TOKENS_PER_TURN {
            self.look_up_features(batch);
            let needs_tower =
                batch.iter().any(|job| job.is_prefilling() && job.lacks_features(self.batch_limits));
            if needs_tower && !mem::replace(&mut encoded, true) {
                self.encode(batch)?;
            }
            match self.prefill(batch)? {
                0 => break,
                tokens => prefilled += tokens,
            }
        }
        for _ in 0..STEPS_PER_TURN {
            if !self.step(batch)? {
                break;
            }
        }
        self.publish_sizes();
        Ok(())
    }

    fn count_pass(&self, kind: &str, jobs: usize, began: Instant) {
        tracing::trace!("{kind} for {jobs} took {:.2?}", began.elapsed());
        self.tally.update(|counters| counters.passes += 1);
    }

    fn look_up_features(&mut self, batch: &mut [Job]) {
        for job in batch.iter_mut().filter(|job| job.is_prefilling() && job.uses_caches()) {
            for (segment, features) in job.segments.iter().zip(&mut job.features).skip(job.prefilled) {
                if let (Some((_, key)), None) = (&segment.view, &features) {
                    *features = self.features.get(*key);
                    if features.is_some() {
                        self.tally.update(|counters| counters.tiles_reused += 1);
                    }
                }
            }
        }
    }

    /// The batch's missing views, the most urgent first, up to one batch.
    fn wanted(&self, batch: &[Job]) -> Vec<Wanted> {
        let mut missing = Vec::new();
        for (member, job) in batch.iter().enumerate().filter(|(_, job)| job.is_prefilling()) {
            let positions =
                (job.prefilled..job.segments.len()).filter(|&index| job.features[index].is_none());
            let views = positions.filter_map(|index| Some((index, job.segments[index].view.as_ref()?)));
            missing.extend(views.enumerate().map(|(rank, (index, view))| (rank, member, index, view)));
        }
        missing.sort_by_key(|&(rank, ..)| rank);

        let mut wanted: Vec<Wanted> = Vec::new();
        for (_, member, index, (view, key)) in missing {
            let key = batch[member].uses_caches().then_some(*key);
            if let Some(equal) = wanted.iter_mut().find(|other| key.is_some() && other.key == key) {
                equal.positions.push((member, index));
            } else if wanted.len() < self.batch_size() {
                wanted.push(Wanted { key, view: view.clone(), positions: vec![(member, index)] });
            }
        }
        wanted
    }

    fn encode(&mut self, batch: &mut [Job]) -> Result<(), EngineError> {
        let wanted = self.wanted(batch);
        let pictures: Vec<_> = wanted.par_iter().map(|wanted| wanted.view.draw()).collect();
        let cancel = match &*batch {
            [only] => only.submission.cancel.clone(),
            _ => CancellationToken::new(),
        };
        let began = Instant::now();
        let Some(encoded) = self.engine.encode(&pictures, &cancel)? else { return Ok(()) };
        self.count_pass("the tower", pictures.len(), began);
        for (Wanted { key, positions, .. }, features) in wanted.into_iter().zip(encoded) {
            if !features.is_finite() {
                return Err(EngineError(
                    "the tower's output is not finite: its weights may be corrupt".to_owned(),
                ));
            }
            let features = Arc::new(features);
            batch[positions[0].0].work.tiles_encoded += 1;
            self.tally.update(|counters| {
                counters.tiles_encoded += 1;
                counters.tiles_reused += positions.len() as u64 - 1;
            });
            for (member, index) in positions {
                batch[member].features[index] = Some(features.clone());
            }
            if let Some(key) = key {
                self.features.insert(key, features);
            }
        }
        Ok(())
    }

    /// Prefills one pass of each job that is ready for it, and returns the longest's length.
    fn prefill(&mut self, batch: &mut [Job]) -> Result<usize, EngineError> {
        let batch_limits = self.batch_limits;
        let mut ready: Vec<_> =
            batch.iter_mut().filter(|job| job.is_prefilling() && !job.lacks_features(batch_limits)).collect();
        if ready.is_empty() {
            return Ok(0);
        }
        let feeds = ready.iter().flat_map(|job| {
            job.next_pass(batch_limits).map(|index| Feed {
                sequence: &job.lease.sequence,
                tokens: &job.segments[index].tokens,
                view: job.features[index].as_deref(),
                outputs: usize::from(index + 1 == job.segments.len()),
            })
        });
        let began = Instant::now();
        let mut outputs = self.engine.feed(&feeds.collect::<Vec<_>>())?;
        self.count_pass("prefill", ready.len(), began);

        let mut longest = 0;
        for job in &mut ready {
            let positions = job.next_pass(batch_limits);
            job.features[positions.clone()].fill(None);
            job.prefilled = positions.end;
            let pass = &job.segments[positions];
            longest = longest.max(length(pass));
            job.work.prefilled_tokens += length(pass) as u32;
            self.tally.update(|counters| counters.tokens_prefilled += length(pass) as u64);
            if job.uses_caches() && deserves_checkpoint(pass, batch_limits) {
                self.prefixes.save(&mut *self.engine, &mut job.lease, pass)?;
            }
        }

        ready.retain(|job| job.prefilled == job.segments.len());
        outputs.retain(|rows| !rows.is_empty());
        for (step, job) in advance(&mut ready, outputs)?.into_iter().zip(ready) {
            self.tally.update(|counters| step.count(counters));
            job.report();
        }
        Ok(longest)
    }

    /// One pass for every job that is decoding. Returns whether there were any.
    fn step(&mut self, batch: &mut [Job]) -> Result<bool, EngineError> {
        let mut jobs: Vec<_> = batch.iter_mut().filter(|job| job.is_decoding()).collect();
        if jobs.is_empty() {
            return Ok(false);
        }
        let proposals: Vec<_> = jobs.iter_mut().map(|job| job.decoder.propose()).collect();
        let (mut feeds, mut fallbacks) = (Vec::new(), Vec::new());
        for (job, proposal) in jobs.iter().zip(&proposals) {
            let sequence = &job.lease.sequence;
            // Recurrent state cannot be trimmed, so a guess is made on a sequence that can be thrown away.
            fallbacks.push((proposal.guessed > 0).then(|| self.engine.fork(Some(sequence))).transpose()?);
            feeds.push(Feed {
                sequence,
                tokens: &proposal.tokens,
                view: None,
                outputs: proposal.guessed + 1,
            });
        }
        let began = Instant::now();
        let outputs = self.engine.feed(&feeds)?;
        self.count_pass("a step", jobs.len(), began);
        let steps = advance(&mut jobs, outputs)?;
        for ((job, step), fallback) in jobs.into_iter().zip(steps).zip(fallbacks) {
            if let Some(mut spare) = fallback {
                if step.rejected {
                    mem::swap(&mut spare, &mut job.lease.sequence);
                }
                self.engine.release(spare);
            }
            job.work.steps += 1;
            self.tally.update(|counters| {
                counters.steps += 1;
                step.count(counters);
            });
            job.report();
        }
        Ok(true)
    }
}

/// Chooses each job's next tokens, side by side.
fn advance(jobs: &mut [&mut Job], outputs: Vec<Vec<Logits>>) -> Result<Vec<Step>, EngineError> {
    jobs.par_iter_mut().zip(outputs).map(|(job, rows)| job.decoder.advance(rows)).collect()
}
