//! Decides when a trigger fires. It acts only on what looks have shown, never on time alone.

use std::time::{Duration, SystemTime};

use crate::{
    spec::{Condition, Reading},
    value::Value,
};

/// How often a latch that [`Latch::is_waiting`] should get its watch's reading again.
pub const RECHECK: Duration = Duration::from_millis(50);

/// `hold` counts by the times of the looks, and `cooldown` by the `now` that the caller passes.
pub struct Latch {
    condition: Condition,
    hold: Duration,
    cooldown: Duration,
    /// The value that it last fired for, until the condition has been false.
    spent_on: Option<Value>,
    /// The frame that it last fired for.
    fired_frame: Option<u64>,
    cool_at: Duration,
    run: Option<Run>,
    /// The watch's current reading. It is marked stale once the region has changed.
    newest: Option<Reading>,
    /// Whether the region is unavailable now.
    is_interrupted: bool,
    /// The first frame after the region was last unavailable. No run reaches back past it.
    first_frame: u64,
}

/// Readings in a row that meet the condition, by the first of them.
struct Run {
    value: Value,
    frame: u64,
    since: SystemTime,
}

impl Latch {
    pub fn new(condition: Condition, hold: Duration, cooldown: Duration) -> Self {
        Self {
            condition,
            hold,
            cooldown,
            spent_on: None,
            fired_frame: None,
            cool_at: Duration::ZERO,
            run: None,
            newest: None,
            is_interrupted: false,
            first_frame: 0,
        }
    }

    /// Starts from a reading that was made before anyone waited. It counts as no change, and
    /// fires only if it is fresh.
    pub fn start_from(&mut self, reading: Reading) -> Option<Reading> {
        if self.condition.is_any_change() {
            self.spent_on = Some(reading.value.clone());
        }
        let fired = if reading.stale { None } else { self.step(&reading, Duration::ZERO) };
        self.newest = Some(reading);
        fired
    }

    /// Takes a reading, and gives those that fire. A late one is a fact about its frame, so it fires
    /// like any other.
    pub fn read(&mut self, reading: &Reading, now: Duration) -> Vec<Reading> {
        if reading.overtaken {
            return self.read_overtaken(reading, now);
        }
        if self.newest.as_ref().is_some_and(|newest| newest.id == reading.id) {
            return self.recheck(reading, now).into_iter().collect();
        }
        self.newest = Some(reading.clone());
        self.step(reading, now).into_iter().collect()
    }

    /// Takes the current reading again, which later looks may have confirmed.
    pub fn recheck(&mut self, reading: &Reading, now: Duration) -> Option<Reading> {
        let newest = self.newest.as_mut()?;
        if newest.id != reading.id || newest.checked_at >= reading.checked_at {
            return None;
        }
        newest.clone_from(reading);
        self.step(reading, now)
    }

    /// Whether it would fire if its reading went on to hold.
    pub fn is_waiting(&self) -> bool {
        self.run.is_some() && self.newest.as_ref().is_some_and(|newest| !newest.stale)
    }

    /// Notes that the region has changed in `frame`.
    pub fn changed(&mut self, frame: u64) {
        self.newest.iter_mut().for_each(|newest| newest.stale = true);
        if self.is_interrupted {
            (self.is_interrupted, self.first_frame) = (false, frame);
        }
    }

    /// Notes that the region is unavailable, or that events were lost.
    pub fn interrupt(&mut self) {
        // A watch that is removed and added again counts its frames from 0.
        (self.run, self.fired_frame, self.is_interrupted) = (None, None, true);
        self.newest.iter_mut().for_each(|newest| newest.stale = true);
    }

    /// Weighs the older reading and then the current one again, so that the current value has the
    /// last word. One older than the last firing has nothing to add.
    fn read_overtaken(&mut self, reading: &Reading, now: Duration) -> Vec<Reading> {
        if self.fired_frame.is_some_and(|fired| fired > reading.frame) {
            return Vec::new();
        }
        let run = self.run.take();
        let fired = self.step(reading, now);
        let is_met = fired.is_some() || self.run.is_some();
        self.run = run.filter(|run| is_met || run.frame > reading.frame);
        let newest = self.newest.clone().filter(|_| !self.is_interrupted);
        fired.into_iter().chain(newest.and_then(|newest| self.step(&newest, now))).collect()
    }

    fn step(&mut self, reading: &Reading, now: Duration) -> Option<Reading> {
        let is_same = |value: &Value| !self.condition.is_any_change() || *value == reading.value;
        let run = self.run.take().filter(|run| is_same(&run.value) && run.frame >= self.first_frame);
        if !self.condition.is_met_by(&reading.value, &reading.text)? {
            self.spent_on = None;
            return None;
        }
        if self.spent_on.as_ref().is_some_and(is_same) {
            return None;
        }
        let first = || Run { value: reading.value.clone(), frame: reading.frame, since: reading.captured_at };
        let run = run.unwrap_or_else(first);
        if reading.checked_at.duration_since(run.since).unwrap_or_default() < self.hold || now < self.cool_at
        {
            self.run = Some(run);
            return None;
        }
        self.cool_at = now + self.cooldown;
        (self.spent_on, self.fired_frame) = (Some(reading.value.clone()), Some(reading.frame));
        Some(reading.clone())
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::{
        spec::{ConditionKeys, ServedBy},
        value,
    };

    fn latch(condition: ConditionKeys, kind: value::Kind, hold: u64, cooldown: u64) -> Latch {
        Latch::new(
            condition.resolve(&kind).unwrap(),
            Duration::from_secs(hold),
            Duration::from_secs(cooldown),
        )
    }

    fn below_25(hold: u64, cooldown: u64) -> Latch {
        latch(
            ConditionKeys { below: Some(25.0), ..Default::default() },
            value::Kind::Integer(Default::default()),
            hold,
            cooldown,
        )
    }

    fn reading(id: u64, frame: u64, checked: u64, value: &str) -> Reading {
        let at = |second| SystemTime::UNIX_EPOCH + Duration::from_secs(second);
        Reading {
            id,
            watch: "a".into(),
            frame,
            captured_at: at(frame),
            checked_at: at(checked),
            text: if value == "doubtful" { "Error" } else { "" }.to_owned(),
            value: serde_json::from_str(value).unwrap_or_default(),
            confidence: None,
            served_by: ServedBy::Model,
            latency: Duration::ZERO,
            stale: false,
            truncated: false,
            overtaken: false,
            place: Default::default(),
            added: None,
        }
    }

    /// A word a second: a value in JSON, with `?` if it is stale, or with `@N` if it is the overtaken
    /// reading of second N; `~` for a change; `x` for a loss of sight; `.` for a look that shows no
    /// change; `_` for no look; `doubtful` for text that has no value. Gives the seconds at which it fires.
    fn play(mut latch: Latch, script: &str) -> Vec<u64> {
        let (mut fired, mut fresh) = (Vec::new(), None::<Reading>);
        for (second, word) in (0..).zip(script.split(' ')) {
            let now = Duration::from_secs(second);
            let readings = match (word, word.split_once('@')) {
                ("_", _) => None,
                (".", _) => {
                    fresh.clone().map(|it| Reading { checked_at: SystemTime::UNIX_EPOCH + now, ..it })
                }
                ("~" | "x", _) => {
                    if word == "~" {
                        latch.changed(second)
                    } else {
                        latch.interrupt()
                    }
                    fresh = None;
                    None
                }
                (_, Some((value, frame))) => {
                    let frame = frame.parse().unwrap();
                    Some(Reading { stale: true, overtaken: true, ..reading(second, frame, frame, value) })
                }
                _ => {
                    latch.changed(second);
                    let stale = word.ends_with('?');
                    let new =
                        Reading { stale, ..reading(second, second, second, word.trim_end_matches('?')) };
                    fresh = Some(new.clone()).filter(|_| !stale);
                    Some(new)
                }
            };
            fired.extend(readings.iter().flat_map(|reading| latch.read(reading, now)).map(|_| second));
        }
        fired
    }

    #[test]
    fn it_fires_when_the_condition_becomes_true() {
        assert_eq!(play(below_25(0, 0), "20 10 25 24 24"), [0, 3]);
    }

    #[test]
    fn a_late_reading_fires_but_a_null_or_a_loss_of_sight_does_not() {
        assert_eq!(play(below_25(0, 0), "null 20? 80 20 null 20 x 20"), [1, 3]);
        assert_eq!(play(below_25(0, 0), "20 80? 20"), [0, 2]);
    }

    #[test]
    fn an_overtaken_reading_fires_and_the_newer_value_has_the_last_word() {
        assert_eq!(play(below_25(0, 0), "80 ~ 80 20@1 . 20"), [3, 5]);
        assert_eq!(play(below_25(0, 0), "80 ~ 20 70@1 . 20"), [2]);
        assert_eq!(play(below_25(0, 0), "20 ~ 20 80@1"), [0, 3]);
        assert_eq!(play(below_25(3, 0), "80 ~ 20 80@1 . ."), [5]);
        let any = latch(ConditionKeys::default(), value::Kind::Integer(Default::default()), 0, 0);
        assert_eq!(play(any, "1 ~ 1 2@1"), [0, 3, 3]);
    }

    #[test]
    fn a_late_reading_holds_for_as_long_as_its_frame_was_seen() {
        for (checked, fires) in [(2, 0), (3, 1)] {
            let late = Reading { stale: true, ..reading(1, 0, checked, "20") };
            assert_eq!(below_25(3, 0).read(&late, Duration::from_secs(9)).len(), fires);
        }
    }

    #[test]
    fn text_that_goes_and_returns_fires_again() {
        let condition = ConditionKeys { equals: Some("Error".into()), ..Default::default() };
        assert_eq!(
            play(
                latch(condition, value::Kind::Text, 0, 0),
                r#""ERROR" null "error" doubtful "error" "errors""#
            ),
            [0, 2]
        );
    }

    #[test]
    fn hold_time_counts_only_from_look_to_look() {
        assert_eq!(play(below_25(3, 0), "20 . . . ."), [3]);
        assert_eq!(play(below_25(3, 0), "20 . ~ . . 19? . 18 . ."), [5]);
        assert_eq!(play(below_25(3, 0), "20 _ _ _ _ 80"), [0; 0]);
        assert_eq!(play(below_25(3, 0), "20 . ~ . . . ."), [0; 0]);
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
        let any = |hold| latch(ConditionKeys::default(), value::Kind::Integer(Default::default()), hold, 0);
        assert_eq!(play(any(0), "1 1 null 1 2? 1 2"), [0, 4, 5, 6]);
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
