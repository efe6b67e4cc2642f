//! What Core Graphics knows of a display, and ScreenCaptureKit does not.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use objc2_core_foundation::{CFRetained, CFUUID};
use objc2_core_graphics::{CGDisplayCopyDisplayMode, CGDisplayIsBuiltin, CGDisplayMode, CGMainDisplayID};
use screencapturekit::prelude::SCDisplay;

use crate::capture::streamed::Monitor;

#[link(name = "ColorSync", kind = "framework")]
unsafe extern "C" {
    safe fn CGDisplayCreateUUIDFromDisplayID(display: u32) -> Option<NonNull<CFUUID>>;
}

/// `None` if it has just been unplugged.
pub fn monitor(display: &SCDisplay) -> Option<Monitor> {
    let id = display.display_id();
    let mode = CGDisplayCopyDisplayMode(id)?;
    let scale = CGDisplayMode::pixel_width(Some(&mode)).checked_div(CGDisplayMode::width(Some(&mode)))?;
    Some(Monitor {
        id,
        name: if CGDisplayIsBuiltin(id) { "Built-in".to_owned() } else { lasting_name(id)? },
        bounds: super::area(display.frame()).rounded(),
        scale: scale.max(1) as u32,
        main: id == CGMainDisplayID(),
    })
}

/// The name that System Settings shows needs AppKit's main thread, and two displays can share it.
fn lasting_name(id: u32) -> Option<String> {
    // SAFETY: the caller owns what a Create function returns.
    let uuid = unsafe { CFRetained::from_raw(CGDisplayCreateUUIDFromDisplayID(id)?) };
    let bytes: [u8; 16] = uuid.uuid_bytes().into();
    Some(format!("External-{}", hex::encode_upper(&bytes[..4])))
}
