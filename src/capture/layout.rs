//! The size of a source, and the windows that it shows.

use super::names::Names;
use crate::picture::Rect;

/// All rects are in points from the source's top left corner.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub bounds: Rect,
    /// The windows from front to back, without the excluded ones. A window as a source holds itself alone.
    pub windows: Vec<(Names, Rect)>,
    /// Whether the pixels of a still scene differ from frame to frame.
    pub is_noisy: bool,
}

impl Layout {
    pub fn new(bounds: Rect, windows: impl IntoIterator<Item = (Names, Rect)>) -> Self {
        let windows = windows.into_iter().filter(|(_, rect)| rect.touches(bounds)).collect();
        Self { bounds, windows, is_noisy: false }
    }

    /// The window that a part of the source shows. For all of the source it is the one in front.
    pub fn window_at(&self, part: Rect) -> Option<&(Names, Rect)> {
        self.windows.iter().find(|(_, rect)| part.contains(self.bounds) || rect.contains(part.center()))
    }
}
