//! When and where a changed frame was seen.

use std::{sync::Arc, time::SystemTime};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{picture::Rect, spec::Place};

/// What is known of a frame. It travels with the crop, and ends up in its reading.
#[derive(Clone)]
pub struct FrameInfo {
    pub number: u64,
    pub captured_at: SystemTime,
    /// The last look that still showed this frame. Clones share it, as it moves on while the crop is read.
    pub checked_at: Arc<Mutex<SystemTime>>,
    /// When the grab began. A reading's latency counts from here.
    pub grabbed: Instant,
    /// The time on the source's clock, which in a recording is the frame's own time.
    pub shown: Instant,
    /// The parts that changed, in points from the source's corner.
    pub changes: Vec<Rect>,
    pub place: Place,
}
