//! A loaded model with its caches: how a job begins, and how it ends.

mod turn;

use std::{collections::VecDeque, sync::Arc};

use super::{
    features::FeatureCache,
    job::{Job, Submission, deserves_checkpoint, first_pass},
    prefixes::{Prefixes, StateSizes},
};
use crate::{
    engine::{self, BatchLimits, Engine, EngineError, EngineOptions, Feed, Hardware},
    infer::{
        CacheBudgets, Completion, InferError, InferSettings, Message, Origin, Query, Role, Tally, Work,
        decode::{DecodeTables, Decoder},
    },
    model::{ModelError, ModelFiles, Prefill, PromptStyle, Prompter, Segment, Token, length},
    spec::ServedBy,
};

/// Checkpoints and running jobs together. llama.cpp allows 256.
const MOST_SEQUENCES: usize = 128;
const FEWEST_SEQUENCES: usize = 8;
/// Conversations whose next turn is prepared while the worker is idle.
const MOST_EXPECTED: usize = 4;

pub struct Runner {
    engine: Box<dyn Engine>,
    batch_limits: BatchLimits,
    prompter: Prompter,
    tables: Arc<DecodeTables>,
    /// The most tokens in a prompt and its answer.
    context: usize,
    prefixes: Prefixes,
    features: FeatureCache,
    /// Answered conversations, each with its reply and an empty next message.
    expected: VecDeque<Query>,
    tally: Tally,
}

impl Runner {
    pub fn load(files: &ModelFiles, settings: &InferSettings, tally: Tally) -> Result<Self, ModelError> {
        // An engine may set aside recurrent state for every sequence at once.
        let affordable = settings.budgets.prefixes / files.facts.recurrent_bytes.max(1);
        let options = EngineOptions {
            // More threads than CPUs only hold each other up, and ggml aborts if one cannot start.
            threads: settings.threads.unwrap_or(num_cpus::get_physical() as u32).min(num_cpus::get() as u32),
            context: settings.context,
            sequences: affordable.clamp(FEWEST_SEQUENCES, MOST_SEQUENCES) as u32,
        };
        let (engine, vocabulary) = engine::load(files, options)?;
        let facts = &files.facts;
        let context = engine.capacity().tokens.min(settings.context.min(facts.context) as usize);
        let sizes = StateSizes {
            token_bytes: facts.attention_bytes_per_token,
            recurrent_bytes: facts.recurrent_bytes,
        };
        let vocabulary = Arc::new(vocabulary);
        Ok(Self {
            batch_limits: settings.batch_limits.unwrap_or(engine.capacity().batch_limits),
            engine,
            prompter: Prompter::new(facts, vocabulary.clone(), context.saturating_sub(1))?,
            tables: Arc::new(DecodeTables::new(vocabulary)),
            context,
            prefixes: Prefixes::new(sizes, settings.budgets.prefixes),
            features: FeatureCache::new(settings.budgets.features),
            expected: VecDeque::new(),
            tally,
        })
    }

    pub fn hardware(&self) -> Hardware {
        self.engine.hardware()
    }

    pub fn batch_size(&self) -> usize {
        self.batch_limits.batch
    }

    /// The number of checkpoints that the engine has room for stays as it was loaded.
    pub fn set_budgets(&mut self, budgets: CacheBudgets) {
        self.prefixes.set_budget(&mut *self.engine, budgets.prefixes);
        self.features.set_budget(budgets.features);
        self.publish_sizes();
    }

    /// Adds the request to `batch`, or answers it with the reason why it can never run. Gives it
    /// back if it has to wait for room.
    pub fn start(
        &mut self,
        submission: Submission,
        batch: &mut Vec<Job>,
    ) -> Result<Option<Submission>, EngineError> {
        let (segments, decoder) = match self.plan(&submission) {
            Ok(plan) => plan,
            Err(error) => {
                submission.answer(Err(error));
                return Ok(None);
            }
        };
        // The last segment is always prefilled, for its logits.
        let reusable = if submission.request.no_cache { &[] } else { &segments[..segments.len() - 1] };
        let (restored, rest) = segments.split_at(self.prefixes.covered(reusable));
        let from = restored.last().map(|segment| segment.prefix);
        let lease = match self.prefixes.lease(&mut *self.engine, from, length(rest) + decoder.most_tokens()) {
            Ok(Some(lease)) => lease,
            Ok(None) => return Ok(Some(submission)),
            Err(error) => {
                submission.answer(Err(error.clone().into()));
                return Err(error);
            }
        };
        self.tally.update(|counters| {
            counters.tokens_restored += length(restored) as u64;
            counters.tiles_reused += views(restored) as u64;
        });
        let work = Work {
            prompt_tokens: length(&segments) as u32,
            tiles: views(&segments) as u32,
            ..Work::default()
        };
        let (features, prefilled) = (vec![None; segments.len()], restored.len());
        submission.flight.start();
        batch.push(Job { submission, lease, segments, features, prefilled, decoder, work });
        self.publish_sizes();
        Ok(None)
    }

    fn plan(&self, submission: &Submission) -> Result<(Vec<Segment>, Decoder), InferError> {
        let request = &submission.request;
        let (segments, begun) = self.prompt(&request.query)?;
        let opening: &[Token] = segments.last().map_or(&[], |segment| &segment.tokens);
        let draft = request.draft.as_deref().filter(|_| !request.no_cache);
        let room = self.context - length(&segments);
        let decoder = Decoder::new(self.tables.clone(), &request.query, (opening, begun), draft, room)?;
        Ok((segments, decoder))
    }

    /// The prompt, and what it has written of the answer.
    fn prompt(&self, query: &Query) -> Result<(Vec<Segment>, Prefill), InferError> {
        let Query { messages, detail, .. } = query;
        Ok(match &query.question {
            Some(question) => self.prompter.prompt_for(question, query.attempt, messages, *detail)?,
            None => (
                self.prompter.prompt(messages, PromptStyle { detail: *detail, conversation: true })?,
                Prefill::default(),
            ),
        })
    }

    /// Ends a job that is over, and gives back one that needs another turn.
    pub fn finish(&mut self, job: Job) -> Option<Job> {
        if !job.is_over() {
            return Some(job);
        }
        let Job { submission, lease, decoder, work, .. } = job;
        self.prefixes.end(&mut *self.engine, lease);
        self.publish_sizes();
        let decoded = decoder.finish()?;
        let request = &submission.request;
        let result = decoded.map(|decoded| Completion {
            text: decoded.text,
            thoughts: decoded.thoughts,
            confidence: Some(decoded.confidence),
            stop: decoded.stop,
            served_by: ServedBy::Model,
            work: Work { answer_tokens: decoded.tokens as u32, ..work },
        });
        if let Ok(answer) = &result
            && request.origin == Origin::Ask
            && request.query.question.is_none()
            && !request.no_cache
        {
            self.expect_next_turn(request.query.clone(), &answer.text);
        }
        submission.answer(result);
        None
    }

    fn expect_next_turn(&mut self, mut query: Query, reply: &str) {
        query.messages.extend([Message::text(Role::Assistant, reply), Message::text(Role::User, "")]);
        self.expected.truncate(MOST_EXPECTED - 1);
        self.expected.push_front(query);
    }

    pub fn can_prepare(&self) -> bool {
        !self.expected.is_empty()
    }

    /// Prefills one pass of a reply, as the template will write it in the next turn. The state
    /// left by decoding cannot serve: its sums differ from a prefill's, and it may hold thoughts.
    pub fn prepare_next_turn(&mut self) -> Result<(), EngineError> {
        let Some(query) = self.expected.pop_front() else { return Ok(()) };
        let (mut segments, _) = self.prompt(&query).unwrap_or_default();
        // The last that ends a turn holds the empty message.
        segments.truncate(segments.iter().rposition(|segment| segment.reusable).unwrap_or(0));
        let (restored, rest) = segments.split_at(self.prefixes.covered(&segments));
        let next = first_pass(rest, self.batch_limits);
        let (Some(from), true, 0) =
            (restored.last(), deserves_checkpoint(next, self.batch_limits), views(rest))
        else {
            return Ok(());
        };
        let engine = &mut *self.engine;
        let Some(mut lease) = self.prefixes.lease(engine, Some(from.prefix), length(next))? else {
            return Ok(());
        };
        let tokens: Vec<_> = next.iter().flat_map(|segment| segment.tokens.iter().copied()).collect();
        engine.feed(&[Feed { sequence: &lease.sequence, tokens: &tokens, view: None, outputs: 0 }])?;
        self.prefixes.save(engine, &mut lease, next)?;
        self.prefixes.end(engine, lease);
        self.tally.update(|counters| counters.tokens_prefilled += tokens.len() as u64);
        self.publish_sizes();
        // Stop where the budget would not keep what was just prefilled.
        if rest.len() > next.len() && self.prefixes.covered(&segments) > restored.len() {
            self.expected.push_front(query);
        }
        Ok(())
    }

    fn publish_sizes(&self) {
        self.tally.update(|counters| {
            counters.prefix_bytes = self.prefixes.bytes() as u64;
            counters.attention_bytes = self.prefixes.attention_bytes() as u64;
            counters.feature_bytes = self.features.bytes() as u64;
        });
    }
}

fn views(segments: &[Segment]) -> usize {
    segments.iter().filter(|segment| segment.view.is_some()).count()
}

#[cfg(test)]
mod tests;
