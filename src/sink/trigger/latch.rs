//! Decides when a trigger fires. It has no clock of its own, and does nothing.

use std::time::Duration;

use crate::{
    config::Condition,
    json,
    proto::{Reading, event::Kind},
    value::Value,
};

pub struct Latch {
    condition: Condition,
    hold: Duration,
    cooldown: Duration,
    /// The value that it last fired for, until the condition has been false.
    spent_on: Option<Value>,
    cool_at: Duration,
    candidate: Option<Candidate>,
}

/// The reading that will fire it, if that lasts.
struct Candidate {
    reading: Reading,
    /// For how long the condition was known to hold before `fresh_since`.
    held: Duration,
    fresh_since: Option<Duration>,
}

impl Latch {
    pub fn new(condition: Condition, hold: Duration, cooldown: Duration) -> Self {
        Self { condition, hold, cooldown, spent_on: None, cool_at: Duration::ZERO, candidate: None }
    }

    /// Keeps this reading's value from counting as a change.
    pub fn count_changes_from(&mut self, reading: &Reading) {
        if self.condition.is_any_change() {
            self.spent_on = Some(json::value(&reading.value));
        }
    }

    /// Takes the events of one watch.
    pub fn observe(&mut self, event: &Kind, now: Duration) {
        match event {
            Kind::Reading(reading) => self.read(reading, now),
            Kind::Changed(_) => self.suspend(now),
            Kind::Capture(change) if change.is_live() => {}
            Kind::Capture(_) | Kind::Removed(_) | Kind::Skipped(_) => self.candidate = None,
            _ => {}
        }
    }

    /// When it will fire if nothing more happens.
    pub fn due(&self) -> Option<Duration> {
        let candidate = self.candidate.as_ref()?;
        Some(self.cool_at.max(candidate.fresh_since? + self.hold.saturating_sub(candidate.held)))
    }

    pub fn fire(&mut self, now: Duration) -> Option<Reading> {
        let due = self.due().filter(|due| *due <= now)?;
        let reading = self.candidate.take()?.reading;
        self.cool_at = due + self.cooldown;
        self.spent_on = Some(json::value(&reading.value));
        Some(reading)
    }

    fn suspend(&mut self, now: Duration) {
        if let Some(candidate) = &mut self.candidate
            && let Some(since) = candidate.fresh_since.take()
        {
            candidate.held += now.saturating_sub(since);
        }
    }

    /// A stale reading was on the screen once, so it can end a hold or re-arm, but never fire.
    fn read(&mut self, reading: &Reading, now: Duration) {
        self.suspend(now);
        let (value, last) = (json::value(&reading.value), self.candidate.take());
        let any_change = self.condition.is_any_change();
        let spent = self.spent_on.as_ref().is_some_and(|spent| !any_change || *spent == value);
        match self.condition.is_met_by(&value, &reading.text) {
            Some(false) => self.spent_on = None,
            Some(true) if !spent => {
                let continued = last.filter(|last| !any_change || last.reading.value == reading.value);
                self.candidate = Some(Candidate {
                    reading: reading.clone(),
                    held: continued.map_or(Duration::ZERO, |last| last.held),
                    fresh_since: (!reading.stale).then_some(now),
                });
            }
            Some(true) | None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::{config::RawCondition, proto, value};

    fn latch(condition: RawCondition, kind: value::Kind, hold: u64, cooldown: u64) -> Latch {
        Latch::new(
            condition.resolve(&kind).unwrap(),
            Duration::from_secs(hold),
            Duration::from_secs(cooldown),
        )
    }

    fn below_25(hold: u64, cooldown: u64) -> Latch {
        latch(
            RawCondition { below: Some(25.0), ..Default::default() },
            value::Kind::Integer(Default::default()),
            hold,
            cooldown,
        )
    }

    /// A word a second: a value in JSON, with `?` if it is stale; `~` for a change; `x` for a loss of
    /// sight; `.` for nothing; `doubtful` for text that has no value. Gives the seconds at which it
    /// fires.
    fn play(mut latch: Latch, script: &str) -> Vec<u64> {
        let mut fired = Vec::new();
        for (second, word) in (0..).zip(script.split(' ')) {
            let event = match word {
                "." => Kind::Heartbeat(Default::default()),
                "~" => Kind::Changed(Default::default()),
                "doubtful" => Kind::Reading(Reading { text: "Error".to_owned(), ..Reading::default() }),
                "x" => Kind::Capture(Default::default()),
                _ => Kind::Reading(Reading {
                    value: proto::Value::from_json(serde_json::from_str(word.trim_end_matches('?')).unwrap()),
                    stale: word.ends_with('?'),
                    ..Reading::default()
                }),
            };
            let now = Duration::from_secs(second);
            fired.extend(latch.fire(now).map(|_| second));
            latch.observe(&event, now);
            fired.extend(latch.fire(now).map(|_| second));
        }
        fired
    }

    #[test]
    fn it_fires_when_the_condition_becomes_true() {
        assert_eq!(play(below_25(0, 0), "20 10 25 24 24"), [0, 3]);
    }

    #[test]
    fn a_null_a_stale_reading_or_a_loss_of_sight_fires_nothing() {
        assert_eq!(play(below_25(0, 0), "null 20? 80 20 null 20 x 20"), [3]);
        assert_eq!(play(below_25(0, 0), "20 80? 20"), [0, 2]);
    }

    #[test]
    fn text_that_goes_and_returns_fires_again() {
        let condition = RawCondition { equals: Some("Error".into()), ..Default::default() };
        assert_eq!(
            play(
                latch(condition, value::Kind::Text, 0, 0),
                r#""ERROR" null "error" doubtful "error" "errors""#
            ),
            [0, 2]
        );
    }

    #[test]
    fn hold_time_counts_only_while_the_value_is_fresh() {
        assert_eq!(play(below_25(3, 0), "20 . . . ."), [3]);
        assert_eq!(play(below_25(3, 0), "20 . ~ . . 19? . 18 . ."), [8]);
        for interruption in ["80", "80?", "null", "x"] {
            assert_eq!(play(below_25(3, 0), &format!("20 . {interruption} 20 . . .")), [6], "{interruption}");
        }
    }

    #[test]
    fn a_cooldown_puts_off_what_still_holds_and_drops_what_does_not() {
        assert_eq!(play(below_25(0, 5), "20 80 20 . . . ."), [0, 5]);
        assert_eq!(play(below_25(0, 5), "20 80 20 80 . . ."), [0]);
    }

    #[test]
    fn any_change_is_a_change_of_value() {
        let any = |hold| latch(RawCondition::default(), value::Kind::Integer(Default::default()), hold, 0);
        assert_eq!(play(any(0), "1 1 null 1 2? 1 2"), [0, 6]);
        assert_eq!(play(any(2), "1 2 3 . . 4 3 . ."), [4]);
    }

    #[test]
    fn firings_are_a_cooldown_apart_and_each_needs_its_own_crossing() {
        let mut random = StdRng::seed_from_u64(7);
        for _ in 0..200 {
            let words = ["20", "20", "80", "20?", "80?", "null", "~", "x", ".", "."];
            let script: Vec<_> = (0..60).map(|_| words[random.random_range(0..words.len())]).collect();
            let (hold, cooldown) = (random.random_range(0..3), random.random_range(0..6));
            for pair in play(below_25(hold, cooldown), &script.join(" ")).windows(2) {
                let between = &script[pair[0] as usize..=pair[1] as usize];
                assert!(pair[1] - pair[0] >= cooldown.max(hold), "{script:?}");
                assert!(between.iter().any(|word| word.starts_with("80")), "{script:?}");
            }
        }
    }
}
