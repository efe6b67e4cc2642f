//! The displays, windows and video devices that can be watched.

use crate::picture::Rect;

/// What can be watched.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub displays: Vec<Display>,
    /// The windows, without the excluded ones.
    pub windows: Vec<Window>,
    pub devices: Vec<Device>,
    /// Whether there are other displays and windows, which the user picks in the desktop's own dialog.
    pub has_picker: bool,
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

/// A camera or capture card.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    /// The value for a watch's `video`.
    pub video: String,
    pub name: String,
}
