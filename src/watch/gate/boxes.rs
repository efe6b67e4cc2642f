//! A watch's `ignore` boxes, in the pixels of one crop.

use crate::{
    capture::Placement,
    picture::{Picture, Rect},
};

/// From left to right, and within the crop.
pub struct Boxes(Vec<Rect>);

impl Boxes {
    /// `ignore` is in points from the corner of `rect`, which may lie outside the crop.
    pub fn place(ignore: &[Rect], rect: Option<Rect>, crop: &Picture, placement: Placement) -> Self {
        let corner = rect.map_or((0, 0), |rect| (rect.x, rect.y));
        let pixels = |points: &Rect| placement.to_pixels(points.shift(corner)).intersect(crop.bounds());
        let mut boxes: Vec<_> = ignore.iter().filter_map(pixels).collect();
        boxes.sort_by_key(|rect| rect.x);
        Self(boxes)
    }

    /// The boxes, from left to right.
    pub fn rects(&self) -> &[Rect] {
        &self.0
    }

    /// Whether each pixel lies in a box, unless there are none.
    pub fn mask(&self, crop: &Picture) -> Option<Vec<bool>> {
        self.0.first()?;
        let width = crop.width() as usize;
        let mut hidden = vec![false; width * crop.height() as usize];
        for rect in &self.0 {
            for row in hidden.chunks_exact_mut(width).skip(rect.y as usize).take(rect.height as usize) {
                row[rect.x as usize..rect.right() as usize].fill(true);
            }
        }
        Some(hidden)
    }
}
