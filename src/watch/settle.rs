//! Holds a reading back until its value has lasted.

use std::time::Duration;

use tokio::time::Instant;

use super::reader::Sight;
use crate::{infer::Answer, value::Value};

/// Follows values and not pixels, because the gate may open again and again on one value.
#[derive(Default)]
pub(super) struct Settling {
    /// The last value read, and the first frame in a row to show it.
    run: Option<(Value, Instant)>,
    held: Option<(Sight, Answer)>,
    /// No run reaches back past a time with no picture.
    lost_sight_at: Option<u64>,
}

impl Settling {
    pub fn hold(&mut self, sight: Sight, answer: Answer) {
        let is_before_gap = self.lost_sight_at.is_some_and(|frame| sight.frame < frame);
        let run = self.run.take().filter(|(value, _)| *value == answer.value);
        self.run = (!is_before_gap).then(|| run.unwrap_or_else(|| (answer.value.clone(), sight.shown)));
        self.held = Some((sight, answer));
    }

    /// `frame` is the next to be counted.
    pub fn lose_sight(&mut self, frame: u64) {
        *self = Self { lost_sight_at: Some(frame), ..Self::default() };
    }

    pub fn held_frame(&self) -> Option<u64> {
        self.held.as_ref().map(|(sight, _)| sight.frame)
    }

    /// The held reading, once it has lasted. `still` is a frame, and the last time that it stood.
    pub fn release(&mut self, settle: Duration, still: Option<(u64, Instant)>) -> Option<(Sight, Answer)> {
        self.held.take_if(|(sight, _)| {
            let until = still.filter(|(frame, _)| *frame == sight.frame).map_or(sight.shown, |(_, at)| at);
            self.run.as_ref().map_or(Duration::ZERO, |(_, since)| until - *since) >= settle
        })
    }
}
