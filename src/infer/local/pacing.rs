//! Keeps the model to its share of the time, by delays between turns.

use std::time::{Duration, Instant};

pub struct Pacing {
    /// When the model may next work.
    ready_at: Instant,
}

impl Pacing {
    pub fn new(now: Instant) -> Self {
        Self { ready_at: now }
    }

    /// Records a turn's work. Idle time earns no credit, as that would allow a long burst that slows a game.
    pub fn charge(&mut self, began: Instant, worked: Duration, share: Option<f32>) {
        self.ready_at = share.map_or(began, |share| self.ready_at.max(began) + worked.div_f32(share));
    }

    pub fn delay(&self, now: Instant) -> Duration {
        self.ready_at.saturating_duration_since(now)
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
        assert_eq!(pacing.delay(late + SECOND), 3 * SECOND);
        // An ask does not wait for the rest, but adds to it.
        pacing.charge(late + SECOND, SECOND, Some(0.25));
        assert_eq!(pacing.delay(late + 2 * SECOND), 6 * SECOND);
        pacing.charge(late + 2 * SECOND, SECOND, None);
        assert_eq!(pacing.delay(late + 3 * SECOND), Duration::ZERO);
    }
}
