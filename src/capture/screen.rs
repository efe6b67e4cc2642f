//! A back end of capture, as the watches see it.

use super::{exclusions::Exclusions, listing::Listing, source::Source, unavailable::Unavailable};
use crate::spec::Target;

/// Everything that one back end shows.
pub trait Screen: Send + Sync {
    fn list(&self) -> Result<Listing, Unavailable>;

    /// Neither blocks nor fails: a source finds its target, and finds it again, as it grabs.
    fn open(&self, target: &Target) -> Box<dyn Source>;

    /// Sets the windows that must never be seen, for open sources too. Until then it is the default list.
    fn exclude(&self, _exclusions: &Exclusions) {}

    fn traits(&self) -> Traits {
        Traits { honours_exclude: true, silence_is_stall: false, is_noisy: false }
    }

    /// Whether, as of its last use, it sees only the X11 windows of a Wayland desktop.
    fn is_under_wayland(&self) -> bool {
        false
    }
}

/// How a back end differs from the others.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// Whether it knows the windows in a picture, and so can keep the excluded ones out.
    pub honours_exclude: bool,
    /// Whether frames come even while nothing changes, so that their absence is a fault.
    pub silence_is_stall: bool,
    /// Whether the pixels of a still scene differ from frame to frame.
    pub is_noisy: bool,
}
