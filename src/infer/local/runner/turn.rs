//! One turn for a cohort of jobs: at most one run of the tower, some prefill and some steps.
//!
//! A turn is enough to read a value, so a short request waits for one turn of a long one and
//! not for all of it.

use std::{mem, sync::Arc};

use tokio_util::sync::CancellationToken;

use super::Runner;
use crate::{
    digest::Digest,
    engine::{EngineError, Feed},
    infer::local::job::Job,
    picture::Picture,
};

const PREFILL_TOKENS_PER_TURN: usize = 1024;
const STEPS_PER_TURN: usize = 32;

/// A view to encode, and each job and segment that awaits it.
struct Wanted {
    /// Absent where the features must not be cached or shared.
    key: Option<Digest>,
    picture: Picture,
    places: Vec<(usize, usize)>,
}

impl Runner {
    pub fn take_turn(&mut self, cohort: &mut [Job]) -> Result<(), EngineError> {
        let (mut encoded, mut prefilled) = (false, 0);
        while prefilled < PREFILL_TOKENS_PER_TURN {
            self.look_up_features(cohort);
            let held_up = cohort.iter().any(|job| job.is_prefilling() && job.lacks_features());
            if held_up && !mem::replace(&mut encoded, true) {
                self.encode(cohort)?;
            }
            match self.prefill(cohort)? {
                0 => break,
                tokens => prefilled += tokens,
            }
        }
        for _ in 0..STEPS_PER_TURN {
            if !self.step(cohort)? {
                break;
            }
        }
        self.publish_sizes();
        Ok(())
    }

    fn look_up_features(&mut self, cohort: &mut [Job]) {
        for job in cohort.iter_mut().filter(|job| job.is_prefilling() && job.uses_caches()) {
            for (segment, features) in job.segments.iter().zip(&mut job.features).skip(job.prefilled) {
                if let (Some((_, key)), None) = (&segment.view, &features) {
                    *features = self.features.get(*key);
                    self.tally.update(|counters| counters.tiles_reused += u64::from(features.is_some()));
                }
            }
        }
    }

    /// The cohort's missing views, the most urgent first, up to one batch.
    fn wanted(&self, cohort: &[Job]) -> Vec<Wanted> {
        let mut missing = Vec::new();
        for (member, job) in cohort.iter().enumerate().filter(|(_, job)| job.is_prefilling()) {
            let places = (job.prefilled..job.segments.len()).filter(|&index| job.features[index].is_none());
            let views = places.filter_map(|index| Some((index, job.segments[index].view.as_ref()?)));
            missing.extend(views.enumerate().map(|(rank, (index, view))| (rank, member, index, view)));
        }
        missing.sort_by_key(|&(rank, ..)| rank);

        let mut wanted: Vec<Wanted> = Vec::new();
        for (_, member, index, (view, key)) in missing {
            let key = cohort[member].uses_caches().then_some(*key);
            if let Some(equal) = wanted.iter_mut().find(|other| key.is_some() && other.key == key) {
                equal.places.push((member, index));
            } else if wanted.len() < self.batch() {
                wanted.push(Wanted { key, picture: view.draw(), places: vec![(member, index)] });
            }
        }
        wanted
    }

    fn encode(&mut self, cohort: &mut [Job]) -> Result<(), EngineError> {
        let wanted = self.wanted(cohort);
        let pictures: Vec<_> = wanted.iter().map(|wanted| wanted.picture.clone()).collect();
        let cancel = match &*cohort {
            [only] => only.ticket.cancel.clone(),
            _ => CancellationToken::new(),
        };
        let Some(encoded) = self.engine.encode(&pictures, &cancel)? else { return Ok(()) };
        for (Wanted { key, places, .. }, features) in wanted.into_iter().zip(encoded) {
            if !features.rows.iter().all(|value| value.is_finite()) {
                return Err(EngineError(
                    "the tower's output is not finite: its weights may be corrupt".to_owned(),
                ));
            }
            let features = Arc::new(features);
            cohort[places[0].0].work.tiles_encoded += 1;
            self.tally.update(|counters| {
                counters.tiles_encoded += 1;
                counters.tiles_reused += places.len() as u64 - 1;
            });
            for (member, index) in places {
                cohort[member].features[index] = Some(features.clone());
            }
            if let Some(key) = key {
                self.features.insert(key, features);
            }
        }
        Ok(())
    }

    /// Prefills one segment of each job that is ready for it, and returns the longest's length.
    fn prefill(&mut self, cohort: &mut [Job]) -> Result<usize, EngineError> {
        let ready: Vec<_> =
            cohort.iter_mut().filter(|job| job.is_prefilling() && !job.lacks_features()).collect();
        let feeds: Vec<_> = ready
            .iter()
            .map(|job| Feed {
                sequence: &job.lease.sequence,
                tokens: &job.segments[job.prefilled].tokens,
                view: job.features[job.prefilled].as_deref(),
                outputs: usize::from(job.prefilled + 1 == job.segments.len()),
            })
            .collect();
        let outputs = self.engine.feed(&feeds)?;

        let mut longest = 0;
        for (job, logits) in ready.into_iter().zip(outputs) {
            let segment = &job.segments[job.prefilled];
            longest = longest.max(segment.len());
            job.work.prefilled_tokens += segment.len() as u32;
            self.tally.update(|counters| counters.tokens_prefilled += segment.len() as u64);
            if !logits.is_empty() {
                let step = job.decoder.advance(logits)?;
                self.tally.update(|counters| step.count(counters));
                job.report();
            } else if job.uses_caches() {
                self.prefixes.save(&mut *self.engine, &mut job.lease, segment)?;
            }
            job.features[job.prefilled] = None;
            job.prefilled += 1;
        }
        Ok(longest)
    }

    /// One pass for every job that is decoding. Returns whether there were any.
    fn step(&mut self, cohort: &mut [Job]) -> Result<bool, EngineError> {
        let mut jobs: Vec<_> = cohort.iter_mut().filter(|job| job.is_decoding()).collect();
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
        let outputs = self.engine.feed(&feeds)?;

        for ((job, logits), fallback) in jobs.into_iter().zip(outputs).zip(fallbacks) {
            let step = job.decoder.advance(logits)?;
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
