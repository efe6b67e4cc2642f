//! What is reported about a watch: its state, its counters, and why an operation on it failed.

use std::{sync::Arc, time::SystemTime};

use crate::{
    capture::Unavailable,
    infer::InferError,
    limits::OverLimit,
    read::{Absence, Answer},
    spec::{Reading, ServedBy, WatchSpec},
};

#[derive(Clone, Debug, PartialEq)]
pub struct WatchStatus {
    /// Its `paused` says whether the watch is paused now.
    pub spec: Arc<WatchSpec>,
    /// False for a watch that a client added, which a reload leaves alone.
    pub from_file: bool,
    pub capture: CaptureState,
    /// When the watch last saw its region.
    pub checked_at: Option<SystemTime>,
    /// The last reading, with `stale` as of now.
    pub reading: Option<Reading>,
    /// Whether the region has changed, and the reading is yet to come.
    pub pending: bool,
    /// Why the last reading has no value, where that is known.
    pub absence: Option<Absence>,
    /// Why the last request failed, until one succeeds.
    pub error: Option<InferError>,
    pub counters: WatchCounters,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CaptureState {
    /// The watch has not looked yet.
    Starting,
    Live,
    Paused,
    /// The whole source is black, and so is not described.
    Blank,
    /// The watch finds its own rect, and has none now.
    Searching,
    Unavailable(Unavailable),
}

/// Totals since the watch was added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WatchCounters {
    /// Looks at the source, including those that gave no picture.
    pub frames: u64,
    pub gate_passes: u64,
    pub gate_skips: u64,
    pub served_by_model: u64,
    pub served_by_cache: u64,
    pub served_by_ocr: u64,
    pub served_by_pixels: u64,
    pub failures: u64,
    /// This and the rest add up the work of the readings that the model served.
    pub prompt_tokens: u64,
    pub prefilled_tokens: u64,
    pub tiles: u64,
    pub tiles_encoded: u64,
    pub answer_tokens: u64,
    pub steps: u64,
}

impl WatchCounters {
    pub(super) fn count(&mut self, Answer { served_by, work, .. }: &Answer) {
        *match served_by {
            ServedBy::Model => &mut self.served_by_model,
            ServedBy::Cache => &mut self.served_by_cache,
            ServedBy::Ocr => &mut self.served_by_ocr,
            ServedBy::Pixels => &mut self.served_by_pixels,
        } += 1;
        if *served_by != ServedBy::Model {
            return;
        }
        self.prompt_tokens += u64::from(work.prompt_tokens);
        self.prefilled_tokens += u64::from(work.prefilled_tokens);
        self.tiles += u64::from(work.tiles);
        self.tiles_encoded += u64::from(work.tiles_encoded);
        self.answer_tokens += u64::from(work.answer_tokens);
        self.steps += u64::from(work.steps);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WatchError {
    #[error("no watch is named {name:?}; {}", match near_miss {
        Some(near) => format!("did you mean {near:?}?"),
        None => "`glanced status` lists them".to_owned(),
    })]
    Unknown { name: String, near_miss: Option<String> },
    #[error("a watch is already named {0:?}; change it, or choose another name")]
    Exists(String),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    #[error("the source is entirely black: the screen may be off or locked, or closed to capture")]
    Blank,
    #[error("the daemon is shutting down")]
    Stopped,
}
