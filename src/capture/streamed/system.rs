//! What a system that pushes frames must provide.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use super::{look::Feed, plan::Plan, survey::Survey};
use crate::capture::Unavailable;

pub trait System: Send + Sync + 'static {
    /// Dropping it stops the frames.
    type Stream: Send;

    fn check_permission(&self) -> Result<(), Unavailable>;

    fn survey(&self) -> Result<Survey, Unavailable>;

    /// Sends the feed a first frame, and then one for each change, at most one in each `interval`.
    fn stream(&self, plan: &Plan, interval: Duration, feed: Arc<Feed>) -> Result<Self::Stream, Unavailable>;

    /// The first clock stands still while the machine sleeps, and the second does not.
    fn clocks(&self) -> (Instant, SystemTime) {
        (Instant::now(), SystemTime::now())
    }
}
