//! What subscribers are told.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::status::CaptureState;
use crate::{infer::InferError, picture::Rect, spec::Reading};

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "an event is shared in an `Arc`, and most are readings")]
pub enum Event {
    /// The region has changed: the last reading is out of date, and a new one is on its way.
    Changed {
        watch: Arc<str>,
        frame: u64,
        captured_at: SystemTime,
        /// The parts that changed, in points from the source's corner.
        rects: Vec<Rect>,
    },
    /// More of the answer about `frame`, from its `offset`th byte. A subscriber gets an answer's
    /// tokens from the first, or not at all.
    Token {
        watch: Arc<str>,
        frame: u64,
        offset: usize,
        text: String,
    },
    /// A new reading. It replaces the watch's last reading, unless it is marked `overtaken`.
    Reading(Reading),
    /// The request about `frame` failed. The newest crop is tried after `retry_in`.
    Failed {
        watch: Arc<str>,
        frame: u64,
        error: InferError,
        retry_in: Duration,
    },
    /// In any state but `Live`, the last reading is out of date.
    Capture {
        watch: Arc<str>,
        state: CaptureState,
    },
    Removed {
        watch: Arc<str>,
    },
    /// The subscriber fell behind and lost this many events. The newest of each watch follow.
    Skipped {
        events: u64,
    },
    /// Sent while nothing happens, so that a subscriber can tell a still screen from a dead daemon.
    Heartbeat {
        at: SystemTime,
        watches: Vec<Freshness>,
    },
}

impl Event {
    /// The watch that it is about, if it is about one.
    pub fn watch(&self) -> Option<&Arc<str>> {
        match self {
            Self::Changed { watch, .. }
            | Self::Token { watch, .. }
            | Self::Reading(Reading { watch, .. })
            | Self::Failed { watch, .. }
            | Self::Capture { watch, .. }
            | Self::Removed { watch } => Some(watch),
            Self::Skipped { .. } | Self::Heartbeat { .. } => None,
        }
    }
}

/// Whether one watch's last reading still holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Freshness {
    pub watch: Arc<str>,
    pub capture: CaptureState,
    /// When the watch last saw its region.
    pub checked_at: Option<SystemTime>,
    pub reading_id: Option<u64>,
    /// Whether there is a reading, and it held at `checked_at`.
    pub fresh: bool,
}

/// The events that bring a new subscriber up to date.
pub struct Snapshot {
    pub events: Vec<Event>,
    /// Every reading to come has at least this id.
    pub next_id: u64,
}
