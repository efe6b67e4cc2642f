//! Where pixels come from: the displays and windows of a screen, live video, or a recording.

mod area;
mod changes;
mod choose;
mod crop;
mod exclusions;
mod feed;
mod ffmpeg;
mod fold;
mod lasting;
mod layout;
mod listing;
#[cfg(target_os = "macos")]
mod macos;
mod names;
mod pixels;
mod pushed;
mod replay;
mod router;
mod screen;
mod source;
mod still;
#[cfg(any(target_os = "macos", test))]
mod streamed;
#[cfg(test)]
mod testing;
mod unavailable;
mod video;
#[cfg(target_os = "linux")]
mod wayland;
#[cfg(target_os = "linux")]
mod x11;

use std::sync::Arc;

use self::router::Router;
pub use self::{
    crop::{Crop, Placement},
    exclusions::{Exclusions, Unfiltered},
    ffmpeg::Frame,
    layout::Layout,
    listing::{Device, Display, Listing, Window},
    replay::{Replay, ReplayError},
    screen::{Screen, Traits},
    source::{Grab, Region, Shot, Source, Stamp},
    still::Still,
    unavailable::{State, Unavailable},
};
use crate::spec::Target;

/// All that this machine can capture. Nothing is opened until it is used.
pub fn system_screen() -> Arc<dyn Screen> {
    #[cfg(target_os = "linux")]
    let router =
        Router::new(x11::X11Screen::from_environment(), Some(Arc::new(wayland::Portal)), video::Videos);
    #[cfg(target_os = "macos")]
    let router =
        Router::new(streamed::StreamedScreen::new(macos::ScreenCaptureKit::default()), None, video::Videos);
    Arc::new(router)
}
