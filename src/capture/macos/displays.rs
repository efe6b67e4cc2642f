//! What Core Graphics knows of a display, and ScreenCaptureKit does not.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use objc2_core_foundation::{CFRetained, CFUUID};
use objc2_core_graphics::{CGDisplayCopyDisplayMode, CGDisplayIsBuiltin, CGDisplayMode, CGMainDisplayID};
use screencapturekit::prelude::{SCContentFilter, SCDisplay};

use crate::capture::streamed::Monitor;

#[link(name = "ColorSync", kind = "framework")]
unsafe extern "C" {
    safe fn CGDisplayCreateUUIDFromDisplayID(display: u32) -> Option<NonNull<CFUUID>>;
}

/// `None` if it has just been unplugged.
pub fn monitor(display: &SCDisplay) -> Option<Monitor> {
    let id = display.display_id();
    let scale = scale_of_mode(id).or_else(|| scale_of_filter(display))?;
    Some(Monitor {
        id,
        name: if CGDisplayIsBuiltin(id) {
            "Built-in".to_owned()
        } else {
            format!("External-{}", lasting_id(id).unwrap_or_else(|| id.to_string()))
        },
        bounds: super::area(display.frame()).rounded(),
        scale: scale.max(1),
        main: id == CGMainDisplayID(),
    })
}

/// A process with no run loop may get no mode for a display that was plugged in after it started.
fn scale_of_mode(id: u32) -> Option<u32> {
    let mode = CGDisplayCopyDisplayMode(id)?;
    Some(CGDisplayMode::pixel_width(Some(&mode)).checked_div(CGDisplayMode::width(Some(&mode)))? as u32)
}

fn scale_of_filter(display: &SCDisplay) -> Option<u32> {
    Some(SCContentFilter::create().with_display(display).build().ok()?.point_pixel_scale().round() as u32)
}

/// The name that System Settings shows needs AppKit's main thread, and two displays can share it.
fn lasting_id(id: u32) -> Option<String> {
    // SAFETY: the caller owns what a Create function returns.
    let uuid = unsafe { CFRetained::from_raw(CGDisplayCreateUUIDFromDisplayID(id)?) };
    let bytes: [u8; 16] = uuid.uuid_bytes().into();
    Some(hex::encode_upper(&bytes[..4]))
}
