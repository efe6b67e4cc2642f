//! The prefix cache: a tree of checkpoints, and the accounting of the engine's KV cache.
//!
//! A checkpoint is a sequence that is never fed again. Nothing is ever trimmed, so attention and
//! recurrent state are treated alike. Attention state is shared along a branch, and each
//! checkpoint is charged only for the tokens since its parent.

use std::{collections::HashMap, mem};

use crate::{
    digest::Digest,
    engine::{Engine, EngineError, Sequence},
    model::{Segment, length},
};

/// A job's own sequence, and the one that it falls back on when a draft is rejected.
const SEQUENCES_PER_JOB: usize = 2;

#[derive(Clone, Copy)]
pub struct StateSizes {
    pub token_bytes: usize,
    pub recurrent_bytes: usize,
}

struct Checkpoint {
    sequence: Sequence,
    parent: Option<Digest>,
    tokens: usize,
    children: usize,
    /// Jobs whose newest checkpoint this is.
    leases: usize,
    last_used: u64,
}

/// A job's sequence, its place in the tree and the room set aside for it.
pub struct Lease {
    pub sequence: Sequence,
    tip: Option<Digest>,
    /// Prefilled since the tip.
    unsaved_tokens: usize,
    /// The most that the job can come to hold beyond the tip.
    reserved_tokens: usize,
}

pub struct Prefixes {
    checkpoints: HashMap<Digest, Checkpoint>,
    sizes: StateSizes,
    budget: usize,
    stored_tokens: usize,
    reserved_tokens: usize,
    jobs: usize,
    clock: u64,
}

impl Prefixes {
    pub fn new(sizes: StateSizes, budget: usize) -> Self {
        Self {
            checkpoints: HashMap::new(),
            sizes,
            budget,
            stored_tokens: 0,
            reserved_tokens: 0,
            jobs: 0,
            clock: 0,
        }
    }

    pub fn bytes(&self) -> usize {
        self.stored_tokens * self.sizes.token_bytes + self.checkpoints.len() * self.sizes.recurrent_bytes
    }

    /// What checkpoints hold, and what running jobs may come to.
    pub fn attention_bytes(&self) -> usize {
        (self.stored_tokens + self.reserved_tokens) * self.sizes.token_bytes
    }

    /// How many of these segments a checkpoint covers.
    pub fn covered(&self, segments: &[Segment]) -> usize {
        segments
            .iter()
            .rposition(|segment| self.checkpoints.contains_key(&segment.prefix))
            .map_or(0, |last| last + 1)
    }

    /// Restores the checkpoint `from`, with room for `tokens` more. `None` while running jobs hold
    /// that room.
    pub fn lease(
        &mut self,
        engine: &mut dyn Engine,
        from: Option<Digest>,
        tokens: usize,
    ) -> Result<Option<Lease>, EngineError> {
        self.pin(from);
        if !self.make_room(engine, tokens, SEQUENCES_PER_JOB) {
            self.unpin(from);
            return Ok(None);
        }
        let sequence = engine.fork(from.and_then(|key| self.checkpoints.get(&key)).map(|c| &c.sequence))?;
        self.reserved_tokens += tokens;
        self.jobs += 1;
        Ok(Some(Lease { sequence, tip: from, unsaved_tokens: 0, reserved_tokens: tokens }))
    }

    /// Takes a checkpoint of a lease that has just prefilled `pass`, if there is room.
    pub fn save(
        &mut self,
        engine: &mut dyn Engine,
        lease: &mut Lease,
        pass: &[Segment],
    ) -> Result<(), EngineError> {
        let Some(segment) = pass.last() else { return Ok(()) };
        lease.unsaved_tokens += length(pass);
        if let Some(twin) = self.checkpoints.get(&segment.prefix) {
            // Another job got here first. Going on from its state keeps one copy.
            let twin = engine.fork(Some(&twin.sequence))?;
            engine.release(mem::replace(&mut lease.sequence, twin));
        } else if self.make_room(engine, 0, 1) {
            let (sequence, tokens) = (engine.fork(Some(&lease.sequence))?, lease.unsaved_tokens);
            let checkpoint =
                Checkpoint { sequence, parent: lease.tip, tokens, children: 0, leases: 0, last_used: 0 };
            self.checkpoints.insert(segment.prefix, checkpoint);
            self.stored_tokens += tokens;
            self.edit(lease.tip, |parent| parent.children += 1);
        } else {
            return Ok(());
        }
        let saved = mem::take(&mut lease.unsaved_tokens);
        lease.reserved_tokens -= saved;
        self.reserved_tokens -= saved;
        self.pin(Some(segment.prefix));
        self.unpin(lease.tip.replace(segment.prefix));
        Ok(())
    }

    pub fn end(&mut self, engine: &mut dyn Engine, lease: Lease) {
        engine.release(lease.sequence);
        self.reserved_tokens -= lease.reserved_tokens;
        self.jobs -= 1;
        self.unpin(lease.tip);
        self.shrink(engine);
    }

    pub fn set_budget(&mut self, engine: &mut dyn Engine, budget: usize) {
        self.budget = budget;
        self.shrink(engine);
    }

    fn shrink(&mut self, engine: &mut dyn Engine) {
        while self.bytes() > self.budget && self.evict(engine, Shortage::Tokens) {}
    }

    fn make_room(&mut self, engine: &mut dyn Engine, tokens: usize, sequences: usize) -> bool {
        let capacity = engine.capacity();
        let (tokens, sequences) = (self.reserved_tokens + tokens, self.jobs * SEQUENCES_PER_JOB + sequences);
        // Emptying the cache would not help a job that has to wait anyway.
        if tokens > capacity.tokens || sequences > capacity.sequences {
            return false;
        }
        loop {
            let shortage = if self.stored_tokens + tokens > capacity.tokens {
                Shortage::Tokens
            } else if self.checkpoints.len() + sequences > capacity.sequences {
                Shortage::Sequences
            } else {
                return true;
            };
            if !self.evict(engine, shortage) {
                return false;
            }
        }
    }

    /// Drops the least recently used checkpoint that eases the shortage.
    fn evict(&mut self, engine: &mut dyn Engine, shortage: Shortage) -> bool {
        // A checkpoint with one child frees a sequence, but leaves its tokens to that child.
        let most_children = match shortage {
            Shortage::Tokens => 0,
            Shortage::Sequences => 1,
        };
        let candidates =
            self.checkpoints.iter().filter(|(_, c)| c.leases == 0 && c.children <= most_children);
        // Along one branch, the short stretches in the middle are the least loss.
        let oldest = candidates.min_by_key(|&(key, c)| (c.last_used, c.children == 0, c.tokens, key));
        let Some((key, evicted)) =
            oldest.map(|(key, _)| *key).and_then(|key| self.checkpoints.remove_entry(&key))
        else {
            return false;
        };
        match self.checkpoints.values_mut().find(|checkpoint| checkpoint.parent == Some(key)) {
            Some(child) => (child.parent, child.tokens) = (evicted.parent, child.tokens + evicted.tokens),
            None => {
                self.stored_tokens -= evicted.tokens;
                self.edit(evicted.parent, |parent| parent.children -= 1);
            }
        }
        engine.release(evicted.sequence);
        true
    }

    /// Keeps a checkpoint from eviction, and marks it and all that it builds on as used.
    fn pin(&mut self, key: Option<Digest>) {
        self.edit(key, |checkpoint| checkpoint.leases += 1);
        self.clock += 1;
        let mut next = key;
        while let Some(checkpoint) = next.and_then(|key| self.checkpoints.get_mut(&key)) {
            checkpoint.last_used = self.clock;
            next = checkpoint.parent;
        }
    }

    fn unpin(&mut self, key: Option<Digest>) {
        self.edit(key, |checkpoint| checkpoint.leases -= 1);
    }

    fn edit(&mut self, key: Option<Digest>, change: impl FnOnce(&mut Checkpoint)) {
        if let Some(checkpoint) = key.and_then(|key| self.checkpoints.get_mut(&key)) {
            change(checkpoint);
        }
    }
}

#[derive(Clone, Copy)]
enum Shortage {
    Tokens,
    Sequences,
}
