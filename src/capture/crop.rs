//! A picture, with where it lies in its source.

use std::sync::Arc;

use super::layout::Layout;
use crate::{
    picture::{Picture, Rect},
    spec::Scene,
};

/// Where a picture lies in its source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// Its top left corner, in points. It is not the rect's where the rect has been clipped.
    pub origin: (i32, i32),
    /// Pixels to a point, such as 2 on a Retina display or 1.5 under Wayland.
    pub scale: f64,
}

impl Placement {
    /// The placement of a picture that shows `seen`, at one pixel to a point.
    pub fn unscaled(seen: Rect) -> Self {
        Self { origin: (seen.x, seen.y), scale: 1.0 }
    }

    /// The points of the source that some of the picture's pixels cover.
    pub fn to_points(self, pixels: Rect) -> Rect {
        pixels.scaled(self.scale.recip()).shift(self.origin)
    }

    /// The pixels that some points of the source cover. They may lie outside the picture.
    pub fn to_pixels(self, points: Rect) -> Rect {
        points.shift((self.origin.0.saturating_neg(), self.origin.1.saturating_neg())).scaled(self.scale)
    }
}

/// The pixels of a region of a source.
#[derive(Clone, Debug)]
pub struct Crop {
    pub picture: Picture,
    pub placement: Placement,
    pub layout: Arc<Layout>,
}

impl Crop {
    /// A picture that is all of its source, as an image file is.
    pub fn whole(picture: Picture) -> Self {
        let bounds = picture.bounds();
        Self { picture, placement: Placement::unscaled(bounds), layout: Arc::new(Layout::new(bounds, [])) }
    }

    /// The points of the source that it shows.
    pub fn rect(&self) -> Rect {
        self.placement.to_points(self.picture.bounds())
    }

    /// The part that shows some points of the source, if any of them are in the picture.
    pub fn part(&self, points: Rect) -> Option<Self> {
        let points = points.intersect(self.rect())?;
        let placement = Placement { origin: (points.x, points.y), ..self.placement };
        let picture = self.picture.crop(self.placement.to_pixels(points))?;
        Some(Self { picture, placement, layout: self.layout.clone() })
    }

    /// The title and app of the window that it shows. They are empty if there is none.
    pub fn title_and_app(&self) -> (String, String) {
        let names = self.layout.window_at(self.rect()).map(|(names, _)| names);
        names.map(|names| (names.title.clone(), names.app().to_owned())).unwrap_or_default()
    }

    pub fn scene(&self) -> Scene {
        let windows = self.layout.windows.iter().map(|&(_, rect)| self.placement.to_pixels(rect));
        Scene { title: self.title_and_app().0, windows: windows.collect() }
    }
}
