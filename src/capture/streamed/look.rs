//! The latest frame of a stream, and what the regions of a grab want of it.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::{
    area::Shape,
    plan::{Content, Plan},
};
use crate::capture::{
    Grab, Placement, Region, Shot, Stamp, State, Unavailable, area, exclusions,
    feed::{self, End, Latest, Snapshot},
};

pub type Feed = feed::Feed<Option<Shape>>;

/// Follows one stream from look to look.
pub(super) struct Follower {
    pub feed: Arc<Feed>,
    stamp: Option<Stamp>,
    shape: Option<Shape>,
}

pub(super) struct Look {
    pub is_new: bool,
    pub reshaped: bool,
    /// `None` while the stream is suspended.
    frame: Option<Snapshot<Option<Shape>>>,
}

pub fn stopped_by_user() -> End {
    End::Final(State::Stopped.because(
        "the capture was stopped from the menu bar; to go on, pause all the watches of this source and resume them",
    ))
}

impl Follower {
    pub fn new() -> Self {
        let feed = Feed::new(State::Stalled.because("macOS sends no picture; glanced keeps trying"));
        Self { feed: Arc::new(feed), stamp: None, shape: None }
    }

    /// Waits only for a stream's first frame: after that, silence means that nothing has changed.
    pub fn look(&mut self, plan: &Plan, timeout: Duration) -> Result<Look, End> {
        let frame = match self.feed.latest(timeout) {
            Latest::Ended(end) => return Err(end),
            Latest::Awaited(why) => return Err(End::Failed(why)),
            Latest::Frame(frame) if frame.pixels.size() != plan.size() => {
                let why = "macOS sends pictures of the wrong size; glanced keeps trying";
                return Err(End::Failed(State::Disconnected.because(why)));
            }
            Latest::Frame(frame) => frame,
            Latest::Suspended => return Ok(Look { is_new: false, reshaped: false, frame: None }),
        };
        let is_new = self.stamp.replace(frame.changes.now()) != self.stamp;
        let reshaped =
            std::mem::replace(&mut self.shape, frame.meta).is_some_and(|old| Some(old) != frame.meta);
        Ok(Look { is_new, reshaped, frame: Some(frame) })
    }
}

impl Look {
    /// Copies the pixels, which holds up no callback.
    pub fn grab(&self, plan: &Plan, regions: &[Region]) -> Grab {
        Grab {
            at: self
                .frame
                .as_ref()
                .filter(|_| self.is_new)
                .map_or_else(SystemTime::now, |frame| frame.came_at),
            stamp: self.frame.as_ref().map(|frame| frame.changes.now()).unwrap_or_default(),
            shots: regions
                .iter()
                .map(|region| self.shot(plan, region).unwrap_or_else(Shot::Unavailable))
                .collect(),
            layout: plan.layout.clone(),
        }
    }

    fn shot(&self, plan: &Plan, region: &Region) -> Result<Shot, Unavailable> {
        let paused = || {
            State::Hidden
                .because("macOS has paused the capture: the display is asleep, or the window is hidden")
        };
        let rect = area::clip(region.rect, plan.bounds)?;
        exclusions::check_region(rect, region.rect.is_none(), &plan.excluded)?;
        let frame = self.frame.as_ref().ok_or_else(paused)?;
        // A window that was resized, or that has another attached to it, is shrunk to fit the frame.
        let is_displaced = matches!(plan.content, Content::Window(_))
            && frame.meta.is_some_and(|shape| !shape.is_filled_by(plan.bounds, plan.scale));
        if is_displaced && region.rect.is_some() {
            return Err(State::Hidden.because(
                "macOS shows the window at another size than its own, so the rect cannot be found; \
                 close any panel that is attached to it, or watch its display",
            ));
        }
        if region.since.is_some_and(|since| frame.changes.is_unchanged(plan.in_pixels(rect), since)) {
            return Ok(Shot::Unchanged);
        }
        let picture = frame.pixels.crop(plan.in_pixels(rect)).ok_or_else(paused)?;
        Ok(Shot::Picture(picture, Placement { origin: (rect.x, rect.y), scale: plan.scale.into() }))
    }
}
