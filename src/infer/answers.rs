//! The answer cache: an LRU in which a hit takes no exclusive lock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use dashmap::DashMap;
use parking_lot::Mutex;

use super::Answer;
use crate::digest::Digest;

#[derive(Default)]
pub struct Answers {
    entries: DashMap<Digest, Stored>,
    clock: AtomicU64,
    /// Held by whoever adds or removes entries.
    ledger: Mutex<Ledger>,
}

struct Stored {
    answer: Answer,
    last_used: AtomicU64,
}

#[derive(Default)]
struct Ledger {
    bytes: usize,
    epoch: Epoch,
}

/// Counts the times that the cache was emptied, to keep out an answer begun before the last.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Epoch(u64);

impl Answers {
    pub fn get(&self, key: Digest) -> Option<Answer> {
        let stored = self.entries.get(&key)?;
        stored.last_used.store(self.clock.fetch_add(1, Relaxed), Relaxed);
        Some(stored.answer.clone())
    }

    pub fn insert(&self, key: Digest, answer: &Answer, begun: Epoch, budget: usize) {
        let mut ledger = self.ledger.lock();
        if ledger.epoch != begun || size(answer) > budget || self.entries.contains_key(&key) {
            return;
        }
        if ledger.bytes + size(answer) > budget {
            // Freeing an eighth more than is needed spreads the cost of sorting over many inserts.
            ledger.bytes = self.shrink(ledger.bytes, (budget - size(answer)).saturating_sub(budget / 8));
        }
        ledger.bytes += size(answer);
        let last_used = self.clock.fetch_add(1, Relaxed).into();
        self.entries.insert(key, Stored { answer: answer.clone().reused(), last_used });
    }

    fn shrink(&self, mut bytes: usize, target: usize) -> usize {
        let mut by_age: Vec<_> = self.entries.iter().map(|e| (e.last_used.load(Relaxed), *e.key())).collect();
        by_age.sort_unstable();
        for (_, key) in by_age {
            if bytes <= target {
                break;
            }
            bytes -= self.entries.remove(&key).map_or(0, |(_, stored)| size(&stored.answer));
        }
        bytes
    }

    pub fn clear(&self) {
        let mut ledger = self.ledger.lock();
        *ledger = Ledger { bytes: 0, epoch: Epoch(ledger.epoch.0 + 1) };
        self.entries.clear();
        self.entries.shrink_to_fit();
    }

    pub fn epoch(&self) -> Epoch {
        self.ledger.lock().epoch
    }

    pub fn bytes(&self) -> usize {
        self.ledger.lock().bytes
    }
}

/// The text counts twice, as the value may hold it again.
fn size(answer: &Answer) -> usize {
    size_of::<(Digest, Stored)>() + 2 * answer.text.len() + answer.thoughts.len()
}
