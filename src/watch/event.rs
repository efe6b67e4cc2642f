//! What subscribers are told.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::CaptureState;
use crate::{
    infer::{InferError, ServedBy},
    value::Value,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The gate has opened: the last reading is out of date, and a new one is on its way.
    Changed {
        watch: Arc<str>,
        frame: u64,
        captured_at: SystemTime,
    },
    /// More of the answer about `frame`, from its `offset`th byte. A subscriber gets an answer's
    /// tokens from the first, or not at all.
    Token {
        watch: Arc<str>,
        frame: u64,
        offset: usize,
        text: String,
    },
    /// It replaces the watch's last reading, unless it is marked `overtaken`.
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
    /// Shows that silence means "unchanged".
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

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// Rises across all watches.
    pub id: u64,
    pub watch: Arc<str>,
    /// Counts the watch's looks at its source, from 0.
    pub frame: u64,
    pub captured_at: SystemTime,
    /// The last look that still showed this frame's value.
    pub checked_at: SystemTime,
    pub text: String,
    pub value: Value,
    pub confidence: Option<f32>,
    pub served_by: ServedBy,
    /// From the capture to the reading.
    pub latency: Duration,
    /// The screen may no longer show this value.
    pub stale: bool,
    /// The token limit or a loop cut the text short.
    pub truncated: bool,
    /// A newer frame had its reading first, so this one was never the watch's current reading.
    pub overtaken: bool,
}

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
