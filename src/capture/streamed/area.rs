//! The system's fractional rectangles.

use crate::picture::Rect;

/// What the system says of where a source lies in its frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The part of the frame that the source takes, in points.
    pub content: Area,
    /// The factor by which the source was resized to fit there.
    pub content_scale: f64,
    /// Pixels to a point.
    pub scale_factor: f64,
}

impl Shape {
    /// Whether the frame is filled by a source of the size `bounds`, at `scale` pixels to a point. Only
    /// then does a rect lie where it is looked for.
    pub(super) fn is_filled_by(&self, bounds: Rect, scale: u32) -> bool {
        /// The tolerance in points, since the system rounds sizes.
        const TOLERANCE: f64 = 2.0;
        let is_bounds = |factor: f64| {
            let expected = [0, 0, bounds.width, bounds.height].map(f64::from);
            self.content
                .0
                .iter()
                .zip(expected)
                .all(|(side, expected)| (side * factor - expected).abs() <= TOLERANCE)
        };
        is_bounds(self.content_scale.recip()) && is_bounds(self.scale_factor / f64::from(scale))
    }
}

/// x, y, width and height.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area(pub [f64; 4]);

impl Area {
    /// Keeps the size whatever the position, so that a window which moves is not taken for resized.
    pub fn rounded(self) -> Rect {
        let [x, y, width, height] = self.0.map(f64::round);
        Rect { x: x as i32, y: y as i32, width: width as u32, height: height as u32 }
    }

    /// Every pixel that it touches.
    pub fn covered(self) -> Rect {
        let [x, y, width, height] = self.0;
        Self([x.floor(), y.floor(), (x + width).ceil() - x.floor(), (y + height).ceil() - y.floor()])
            .rounded()
    }
}
