//! One display or window, and the pictures that it gives.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::{crop::Placement, layout::Layout, unavailable::Unavailable};
use crate::picture::{Picture, Rect};

/// One display or window, owned by one thread.
pub trait Source: Send {
    /// Looks once at all the regions. If the window system hangs, this blocks for some seconds and
    /// then gives [`State::Stalled`](super::State::Stalled).
    fn grab(&mut self, regions: &[Region]) -> Grab;

    /// Tells the shortest time between the grabs to come, or `None` when there will be none for
    /// now, so that the source can stream at that rate or let go of what it holds.
    fn pace(&mut self, _every: Option<Duration>) {}
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Region {
    /// The rect in points from the source's top left corner, or `None` for all of it. A picture is at
    /// native resolution, and holds only the part of the rect that can be seen.
    pub rect: Option<Rect>,
    /// The stamp of this source's latest grab of this rect, if that gave [`Shot::Picture`] or
    /// [`Shot::Unchanged`]. With `None` the shot is never `Unchanged`.
    pub since: Option<Stamp>,
}

/// Orders the grabs of one source. The caller keeps it, so a source needs no table of regions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(pub u64);

#[derive(Clone, Debug)]
pub struct Grab {
    pub at: SystemTime,
    pub stamp: Stamp,
    /// One for each region, in order.
    pub shots: Vec<Shot>,
    pub layout: Arc<Layout>,
}

impl Grab {
    /// Gives every region the same state.
    pub fn unavailable(regions: &[Region], why: Unavailable) -> Self {
        let shots = vec![Shot::Unavailable(why); regions.len()];
        Self { at: SystemTime::now(), stamp: Stamp::default(), shots, layout: Arc::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shot {
    /// The region's pixels. They may equal the last ones, as only the gate compares pixels.
    Picture(Picture, Placement),
    /// Certainly the same pixels as at [`Region::since`].
    Unchanged,
    Unavailable(Unavailable),
}
