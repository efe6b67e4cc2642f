//! When the watches of one source are due.

use std::time::Duration;

use tokio::time::Instant;

/// Ticks fall on whole multiples of an interval from a common start, so that watches with related
/// intervals share their grabs however late they joined.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    start: Instant,
}

impl Schedule {
    pub fn new() -> Self {
        Self { start: Instant::now() }
    }

    /// The tick after a look at `now`. It lies at least half an interval on: missed ticks are
    /// dropped, and not made up for.
    pub fn next(self, now: Instant, every: Duration) -> Instant {
        let earliest = now + every / 2;
        let past_tick = earliest.duration_since(self.start).as_nanos() % every.as_nanos();
        earliest + (every - Duration::from_nanos(past_tick as u64))
    }
}
