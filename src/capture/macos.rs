//! ScreenCaptureKit. This only translates: `streamed` makes the decisions.

mod buffer;
mod convert;
mod displays;
mod stacking;
mod stream;

use std::{
    sync::{
        Arc, Once,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use objc2::rc::autoreleasepool;
use objc2_core_graphics::{CGMainDisplayID, CGPreflightScreenCaptureAccess, CGRequestScreenCaptureAccess};
use screencapturekit::prelude::{SCShareableContent, SCWindow};

use self::{
    convert::{area, denied, failed},
    stream::Stream,
};
use super::{
    Unavailable,
    names::Names,
    streamed::{Feed, Pane, Plan, Survey, System},
};

#[derive(Default)]
pub struct ScreenCaptureKit {
    /// Whether the last survey worked, which it does only with the permission.
    proven: AtomicBool,
}

impl System for ScreenCaptureKit {
    type Stream = Stream;

    fn check_permission(&self) -> Result<(), Unavailable> {
        if self.proven.load(Ordering::Relaxed) || CGPreflightScreenCaptureAccess() {
            return Ok(());
        }
        // Asking is also what puts the program on the list in System Settings.
        static ASK: Once = Once::new();
        ASK.call_once(|| _ = CGRequestScreenCaptureAccess());
        Err(denied())
    }

    fn survey(&self) -> Result<Survey, Unavailable> {
        let survey = autoreleasepool(|_| {
            let content = content()?;
            let monitors = content.displays().iter().filter_map(displays::monitor).collect();
            let mut panes: Vec<_> = content.windows().iter().map(pane).collect();
            let order = stacking::front_to_back();
            panes.sort_by_cached_key(|pane| order.iter().position(|&id| id == pane.id));
            Ok(Survey { monitors, panes })
        });
        self.proven.store(survey.is_ok(), Ordering::Relaxed);
        survey
    }

    fn stream(&self, plan: &Plan, interval: Duration, feed: Arc<Feed>) -> Result<Stream, Unavailable> {
        autoreleasepool(|_| Stream::start(&content()?, plan, interval, feed).map_err(|error| failed(&error)))
    }
}

fn content() -> Result<SCShareableContent, Unavailable> {
    // Connects to the window server. Without that, a process with no windows can abort in a filter.
    CGMainDisplayID();
    SCShareableContent::get().map_err(|error| failed(&error))
}

fn pane(window: &SCWindow) -> Pane {
    let apps = window.owning_application().map(|app| vec![app.application_name(), app.bundle_identifier()]);
    Pane {
        id: window.window_id(),
        names: Names { title: window.title().unwrap_or_default(), apps: apps.unwrap_or_default() },
        bounds: area(window.frame()).rounded(),
        on_screen: window.is_on_screen(),
        layer: window.window_layer(),
    }
}
