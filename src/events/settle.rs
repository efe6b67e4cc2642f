//! The `settle` key: holds an answer back until its value has lasted.

use std::time::Duration;

use tokio::time::Instant;

use super::frame::FrameInfo;
use crate::{read::Answer, value::Value};

/// Compares values and not pixels, because the gate may open again and again on one value.
#[derive(Default)]
pub(super) struct Settling {
    /// The last value read, and since when the frames have shown it without a break.
    run: Option<(Value, Instant)>,
    held: Option<(FrameInfo, Answer)>,
    /// The first frame after the last gap in capture. A value's time starts again there.
    first_after_gap: u64,
}

impl Settling {
    pub fn hold(&mut self, frame: FrameInfo, answer: Answer) {
        let run = self.run.take().filter(|(value, _)| *value == answer.value);
        self.run = (frame.number >= self.first_after_gap)
            .then(|| run.unwrap_or_else(|| (answer.value.clone(), frame.shown)));
        self.held = Some((frame, answer));
    }

    /// Notes a gap in capture, ahead of the frame with this number.
    pub fn interrupt(&mut self, next_frame: u64) {
        *self = Self { first_after_gap: next_frame, ..Self::default() };
    }

    /// Notes a frame that was seen, even if its grab began before the last gap.
    pub fn include(&mut self, frame: u64) {
        self.first_after_gap = self.first_after_gap.min(frame);
    }

    pub fn held_frame(&self) -> Option<u64> {
        self.held.as_ref().map(|(frame, _)| frame.number)
    }

    /// Takes the held answer, if its value has lasted for `settle`. `current` is the frame that the
    /// screen still shows, and when that was last confirmed.
    pub fn release(
        &mut self,
        settle: Duration,
        current: Option<(u64, Instant)>,
    ) -> Option<(FrameInfo, Answer)> {
        self.held.take_if(|(frame, _)| {
            let until =
                current.filter(|(number, _)| *number == frame.number).map_or(frame.shown, |(_, at)| at);
            self.run.as_ref().map_or(Duration::ZERO, |(_, since)| until - *since) >= settle
        })
    }
}
