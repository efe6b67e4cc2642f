//! Keeps the model to its share of the time, by rests between turns.

use std::time::{Duration, Instant};

pub struct Pacing {
    /// When all the work so far is paid for.
    rested_at: Instant,
}

impl Pacing {
    pub fn new(now: Instant) -> Self {
        Self { rested_at: now }
    }

    /// Idle time earns no credit, or a game would pay for it in one long burst.
    pub fn charge(&mut self, began: Instant, worked: Duration, share: Option<f32>) {
        self.rested_at = share.map_or(began, |share| self.rested_at.max(began) + worked.div_f32(share));
    }

    pub fn rest_left(&self, now: Instant) -> Duration {
        self.rested_at.saturating_duration_since(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn work_is_followed_by_the_rest_that_keeps_its_share() {
        let start = Instant::now();
        let mut pacing = Pacing::new(start);
        let late = start + 100 * SECOND;
        pacing.charge(late, SECOND, Some(0.25));
        assert_eq!(pacing.rest_left(late + SECOND), 3 * SECOND);
        // An ask does not wait for the rest, but adds to it.
        pacing.charge(late + SECOND, SECOND, Some(0.25));
        assert_eq!(pacing.rest_left(late + 2 * SECOND), 6 * SECOND);
        pacing.charge(late + 2 * SECOND, SECOND, None);
        assert_eq!(pacing.rest_left(late + 3 * SECOND), Duration::ZERO);
    }
}
