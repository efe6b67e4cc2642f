//! Capture from a window system that pushes frames, as macOS does. Every decision is made here, behind the
//! [`System`] trait, so that it is tested on any machine.

mod area;
mod look;
mod permission;
mod plan;
mod source;
mod survey;
mod system;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use parking_lot::Mutex;

use self::source::StreamedSource;
pub use self::{
    area::{Area, Shape},
    look::{Feed, stopped_by_user},
    permission::denied,
    plan::{Content, Plan},
    survey::{Monitor, Pane, Survey},
    system::System,
};
use super::{Exclusions, Listing, Screen, Source, Target, Unavailable};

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
