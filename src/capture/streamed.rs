//! Capture from a system that pushes frames, as macOS does. Every decision is made here, behind the
//! [`System`] trait, so that it is tested on any machine.

mod feed;
mod permission;
mod pixels;
mod plan;
mod source;
mod survey;
#[cfg(test)]
mod tests;

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;

use self::source::StreamedSource;
pub use self::{
    feed::{End, Feed, Frame},
    permission::denied,
    pixels::{Area, Pixels, Shape, crop_bgra},
    plan::{Content, Plan},
    survey::{Monitor, Pane, Survey},
};
use super::{Exclusions, Listing, Screen, Source, Target, Unavailable};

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

pub struct StreamedScreen<S> {
    system: Arc<S>,
    exclusions: Arc<Mutex<Exclusions>>,
}

impl<S> StreamedScreen<S> {
    pub fn new(system: S) -> Self {
        Self { system: Arc::new(system), exclusions: Arc::default() }
    }
}

impl<S: System> Screen for StreamedScreen<S> {
    fn list(&self) -> Result<Listing, Unavailable> {
        // The check can miss a grant that came after the process started, which a survey proves.
        let permission = self.system.check_permission();
        let survey = self.system.survey().map_err(|why| permission.err().unwrap_or(why))?;
        Ok(survey.listing(&self.exclusions.lock()))
    }

    fn open(&self, target: &Target) -> Box<dyn Source> {
        Box::new(StreamedSource::new(self.system.clone(), target.clone(), self.exclusions.clone()))
    }

    fn exclude(&self, exclusions: &Exclusions) {
        *self.exclusions.lock() = exclusions.clone();
    }
}
