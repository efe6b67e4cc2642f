//! The feature cache: the tower's output for each view, in an LRU with a budget in bytes.

use std::sync::Arc;

use lru::LruCache;

use crate::{digest::Digest, engine::Features};

pub struct FeatureCache {
    entries: LruCache<Digest, Arc<Features>>,
    bytes: usize,
    budget: usize,
}

impl FeatureCache {
    pub fn new(budget: usize) -> Self {
        Self { entries: LruCache::unbounded(), bytes: 0, budget }
    }

    pub fn get(&mut self, key: Digest) -> Option<Arc<Features>> {
        self.entries.get(&key).cloned()
    }

    pub fn insert(&mut self, key: Digest, features: Arc<Features>) {
        if size(&features) > self.budget {
            return;
        }
        self.bytes += size(&features);
        self.bytes -= self.entries.put(key, features).map_or(0, |replaced| size(&replaced));
        self.shrink();
    }

    pub fn set_budget(&mut self, budget: usize) {
        self.budget = budget;
        self.shrink();
    }

    fn shrink(&mut self) {
        while self.bytes > self.budget
            && let Some((_, oldest)) = self.entries.pop_lru()
        {
            self.bytes -= size(&oldest);
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

fn size(features: &Features) -> usize {
    size_of_val(features.rows.as_slice())
}
