//! What is known of a picture that shows a window or display, beyond its pixels.

use crate::picture::Rect;

#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// The window's title, or empty.
    pub title: String,
    /// The windows in the picture's pixels, from front to back.
    pub windows: Vec<Rect>,
}
