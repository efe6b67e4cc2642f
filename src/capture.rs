//! Where pixels come from: the displays and windows of a screen, or a recording.

mod area;
mod changes;
mod choose;
mod exclusions;
mod fold;
#[cfg(target_os = "macos")]
mod macos;
mod names;
mod replay;
mod still;
#[cfg(any(target_os = "macos", test))]
mod streamed;
#[cfg(test)]
mod testing;
#[cfg(target_os = "linux")]
mod x11;

use std::{
    fmt,
    sync::Arc,
    time::{Duration, SystemTime},
};

pub use self::{
    exclusions::Exclusions,
    replay::{Frame, Replay, ReplayError},
    still::Still,
};
use crate::picture::{Picture, Rect};

/// This machine's screen. Nothing is opened until it is used.
pub fn system_screen() -> Arc<dyn Screen> {
    #[cfg(target_os = "linux")]
    let screen = x11::X11Screen::from_environment();
    #[cfg(target_os = "macos")]
    let screen = streamed::StreamedScreen::new(macos::ScreenCaptureKit::default());
    Arc::new(screen)
}

/// Everything that one window system shows.
pub trait Screen: Send + Sync {
    fn list(&self) -> Result<Listing, Unavailable>;

    /// Neither blocks nor fails: a source finds its target, and finds it again, as it grabs.
    fn open(&self, target: &Target) -> Box<dyn Source>;

    /// Sets the windows that must never be seen, for open sources too. Until then it is the default list.
    fn exclude(&self, exclusions: &Exclusions);
}

/// One display or window, owned by one thread.
pub trait Source: Send {
    /// Looks once at all the regions. If the window system hangs, this blocks for some seconds and
    /// then gives [`State::Stalled`].
    fn grab(&mut self, regions: &[Region]) -> Grab;

    /// Tells the shortest time between the grabs to come, or `None` when there will be none for
    /// now, so that the source can stream at that rate or let go of what it holds.
    fn pace(&mut self, _every: Option<Duration>) {}
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Target {
    #[default]
    MainDisplay,
    /// Counts from 1, as in [`Display::number`].
    DisplayNumber(u32),
    DisplayName(String),
    /// A part of a title or app name, in any letter case.
    Window(String),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MainDisplay => write!(f, "main display"),
            Self::DisplayNumber(number) => write!(f, "display {number}"),
            Self::DisplayName(name) => write!(f, "display {name:?}"),
            Self::Window(text) => write!(f, "window {text:?}"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Region {
    /// In points from the source's top left corner; `None` is the whole source. A picture is at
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
}

impl Grab {
    /// Gives every region the same state.
    pub fn unavailable(regions: &[Region], why: Unavailable) -> Self {
        let shots = vec![Shot::Unavailable(why); regions.len()];
        Self { at: SystemTime::now(), stamp: Stamp::default(), shots }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shot {
    /// It may equal the last one: only the gate compares pixels.
    Picture(Picture, Placement),
    /// Certainly the same pixels as at [`Region::since`].
    Unchanged,
    Unavailable(Unavailable),
}

/// Where a picture lies in its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// Its top left corner, in points. It is not the rect's where the rect has been clipped.
    pub origin: (i32, i32),
    /// Pixels to a point: 2 on a Retina display.
    pub scale: u32,
}

impl Placement {
    /// Of a picture that shows `seen`, at one pixel to a point.
    pub fn unscaled(seen: Rect) -> Self {
        Self { origin: (seen.x, seen.y), scale: 1 }
    }
}

/// Why there is no picture. The message says what the user can do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Unavailable {
    pub state: State,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// The window system cannot be reached.
    Disconnected,
    /// The window system does not answer.
    Stalled,
    PermissionDenied,
    /// The user stopped the capture from the system's own controls.
    Stopped,
    /// This system cannot capture the target.
    Unsupported,
    /// No display or window matches.
    Gone,
    /// Several windows match.
    Ambiguous,
    /// The window is minimised, on another desktop, or covered where it cannot be read.
    Hidden,
    /// The window is excluded, or an excluded one lies over the region.
    Excluded,
    /// The rect lies wholly outside the source.
    Outside,
}

impl State {
    pub fn because(self, message: impl Into<String>) -> Unavailable {
        Unavailable { state: self, message: message.into() }
    }
}

/// What can be watched.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub displays: Vec<Display>,
    /// Without the excluded ones.
    pub windows: Vec<Window>,
    /// Sentences on what this system cannot capture.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Display {
    /// Counts from 1.
    pub number: u32,
    pub name: String,
    /// In points on the desktop.
    pub bounds: Rect,
    pub main: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    /// The window system's own number for it.
    pub id: u32,
    pub title: String,
    pub app: String,
    /// In points on the desktop.
    pub bounds: Rect,
    /// False when it is minimised or on another desktop.
    pub visible: bool,
}
