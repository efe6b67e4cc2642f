//! The answer cache. It belongs to the daemon, so it outlives a model that is unloaded while idle.

use parking_lot::Mutex;
use quick_cache::{Weighter, sync::Cache};

use super::completion::Completion;
use crate::digest::Digest;

/// An estimate of the entries that makes `quick_cache` keep one shard. Each shard gets only its part
/// of the budget, and would refuse a longer answer.
const ONE_SHARD: usize = 32;

pub struct AnswerCache {
    entries: Cache<Digest, Completion, Bytes>,
    /// Held while an entry is added, so that none is added behind a `clear`.
    epoch: Mutex<Epoch>,
}

/// Counts the times that the cache was emptied, to keep out an answer begun before the last.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Epoch(u64);

#[derive(Clone)]
struct Bytes;

impl Weighter<Digest, Completion> for Bytes {
    fn weight(&self, _: &Digest, answer: &Completion) -> u64 {
        (size_of::<(Digest, Completion)>() + answer.text.len() + answer.thoughts.len()) as u64
    }
}

impl AnswerCache {
    pub fn new(budget: usize) -> Self {
        Self { entries: Cache::with_weighter(ONE_SHARD, budget as u64, Bytes), epoch: Mutex::default() }
    }

    pub fn get(&self, key: Digest) -> Option<Completion> {
        self.entries.get(&key)
    }

    pub fn insert(&self, key: Digest, answer: &Completion, begun: Epoch) {
        let epoch = self.epoch.lock();
        if *epoch == begun {
            self.entries.insert(key, answer.clone().reused());
        }
    }

    /// Evicts whatever no longer fits.
    pub fn set_budget(&self, bytes: usize) {
        self.entries.set_capacity(bytes as u64);
    }

    pub fn clear(&self) {
        let mut epoch = self.epoch.lock();
        epoch.0 += 1;
        self.entries.clear();
    }

    pub fn epoch(&self) -> Epoch {
        *self.epoch.lock()
    }

    pub fn bytes(&self) -> u64 {
        self.entries.weight()
    }
}
