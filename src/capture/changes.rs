//! A bounded record of where a source changed, from which it can say "unchanged".

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicU64, Ordering},
};

use super::{Stamp, area};
use crate::picture::Rect;

/// The bounds of the record. Past either, it reports more as changed, which only costs a fetch.
const STEPS: usize = 256;
const RECTS_IN_A_STEP: usize = 128;

#[derive(Clone)]
pub struct Changes {
    /// The start of the record. Nothing is known of earlier changes.
    start: Stamp,
    now: Stamp,
    steps: VecDeque<(Stamp, Vec<Rect>)>,
}

impl Changes {
    /// A record in which everything has just changed.
    pub fn new() -> Self {
        let now = next_stamp();
        Self { start: now, now, steps: VecDeque::new() }
    }

    pub fn now(&self) -> Stamp {
        self.now
    }

    /// A stamp that is later than every one so far, although nothing is known to have changed.
    #[cfg(target_os = "linux")]
    pub fn advance(&mut self) -> Stamp {
        self.now = next_stamp();
        self.now
    }

    pub fn record(&mut self, mut dirty: Vec<Rect>) {
        if dirty.is_empty() {
            return;
        }
        if dirty.len() > RECTS_IN_A_STEP {
            dirty = dirty.into_iter().reduce(Rect::hull).into_iter().collect();
        }
        self.now = next_stamp();
        self.steps.push_back((self.now, dirty));
        if self.steps.len() > STEPS
            && let Some((forgotten, _)) = self.steps.pop_front()
        {
            self.start = forgotten;
        }
    }

    pub fn is_unchanged(&self, rect: Rect, since: Stamp) -> bool {
        let mut later = self.steps.iter().rev().take_while(|(stamp, _)| *stamp > since);
        (self.start..=self.now).contains(&since) && !later.any(|(_, dirty)| area::touches(rect, dirty))
    }
}

/// Counts for the whole process, so that a stamp from before a reconnection is older than any record.
fn next_stamp() -> Stamp {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    Stamp(NEXT.fetch_add(1, Ordering::Relaxed))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dot(x: i32) -> Rect {
        Rect { x, y: 0, width: 1, height: 1 }
    }

    #[test]
    fn a_slow_reader_still_sees_a_change_that_a_fast_one_has_seen() {
        let mut changes = Changes::new();
        let slow = changes.now();
        changes.record(vec![dot(1)]);
        let fast = changes.now();
        changes.record(vec![dot(2)]);
        assert!(changes.is_unchanged(dot(1), fast));
        assert!(!changes.is_unchanged(dot(1), slow));
        assert!(changes.is_unchanged(dot(3), slow));
    }

    #[test]
    fn what_is_forgotten_or_merged_counts_as_changed() {
        let mut changes = Changes::new();
        let first = changes.now();
        changes.record(vec![dot(-1)]);
        (0..STEPS).for_each(|_| changes.record(vec![dot(0)]));
        assert_eq!(changes.steps.len(), STEPS);
        assert!(!changes.is_unchanged(dot(-1), first));

        let before = changes.now();
        changes.record((0..1000).map(dot).collect());
        assert!(!changes.is_unchanged(dot(999), before));
        assert!(!Changes::new().is_unchanged(dot(-5), changes.now()));
    }
}
