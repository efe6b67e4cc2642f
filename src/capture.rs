//! Where pixels come from: the displays and windows of a screen, or a recording.

mod area;
mod changes;
mod choose;
mod crop;
mod exclusions;
mod fold;
mod layout;
mod listing;
#[cfg(target_os = "macos")]
mod macos;
mod names;
mod replay;
mod screen;
mod source;
mod still;
#[cfg(any(target_os = "macos", test))]
mod streamed;
#[cfg(test)]
mod testing;
mod unavailable;
#[cfg(target_os = "linux")]
mod x11;

use std::sync::Arc;

pub use self::{
    crop::{Crop, Placement},
    exclusions::Exclusions,
    layout::Layout,
    listing::{Display, Listing, Window},
    replay::{Frame, Replay, ReplayError},
    screen::Screen,
    source::{Grab, Region, Shot, Source, Stamp},
    still::Still,
    unavailable::{State, Unavailable},
};
use crate::spec::Target;

/// This machine's screen. Nothing is opened until it is used.
pub fn system_screen() -> Arc<dyn Screen> {
    #[cfg(target_os = "linux")]
    let screen = x11::X11Screen::from_environment();
    #[cfg(target_os = "macos")]
    let screen = streamed::StreamedScreen::new(macos::ScreenCaptureKit::default());
    Arc::new(screen)
}
