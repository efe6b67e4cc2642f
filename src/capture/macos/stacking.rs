//! The order of the windows on screen, which ScreenCaptureKit does not promise.
#![allow(unsafe_code)]

use objc2_core_graphics::{CGWindowListCreate, CGWindowListOption, kCGNullWindowID};

/// The ids of the windows on screen.
pub fn front_to_back() -> Vec<u32> {
    let Some(list) = CGWindowListCreate(CGWindowListOption::OptionOnScreenOnly, kCGNullWindowID) else {
        return Vec::new();
    };
    // SAFETY: each index is in range. The values are the ids themselves, and are never dereferenced.
    (0..list.count()).map(|index| unsafe { list.value_at_index(index) }.addr() as u32).collect()
}
