//! A watch's `ignore` boxes, in the pixels of one crop.

use crate::{
    capture::Placement,
    picture::{Picture, Rect},
};

/// From left to right, and within the crop.
pub(super) struct Boxes(Vec<Rect>);

impl Boxes {
    /// `ignore` is in points from the corner of `rect`, which may lie outside the crop.
    pub fn place(ignore: &[Rect], rect: Option<Rect>, crop: &Picture, placement: Placement) -> Self {
        let corner = rect.map_or((0, 0), |rect| (rect.x, rect.y));
        let span = |at: i32, length: u32, corner: i32, origin: i32, most: u32| {
            let start = i64::from(at) + i64::from(corner) - i64::from(origin);
            let [start, end] = [start, start + i64::from(length)]
                .map(|point| point.saturating_mul(placement.scale.into()).clamp(0, most.into()));
            (end > start).then_some((start as i32, (end - start) as u32))
        };
        let pixels = |points: &Rect| {
            let (x, width) = span(points.x, points.width, corner.0, placement.origin.0, crop.width())?;
            let (y, height) = span(points.y, points.height, corner.1, placement.origin.1, crop.height())?;
            Some(Rect { x, y, width, height })
        };
        let mut boxes: Vec<_> = ignore.iter().filter_map(pixels).collect();
        boxes.sort_by_key(|rect| rect.x);
        Self(boxes)
    }

    /// Both pictures have the size of the crop.
    pub fn same_outside(&self, a: &Picture, b: &Picture) -> bool {
        if self.0.is_empty() {
            return a == b;
        }
        let row_bytes = a.width() as usize * 3;
        let rows = a.rgb().chunks_exact(row_bytes).zip(b.rgb().chunks_exact(row_bytes));
        rows.zip(0..).all(|((a, b), y)| {
            let mut from = 0;
            for rect in self.0.iter().filter(|rect| (i64::from(rect.y)..rect.bottom()).contains(&y)) {
                let left = (rect.x as usize * 3).max(from);
                if a[from..left] != b[from..left] {
                    return false;
                }
                from = from.max(rect.right() as usize * 3);
            }
            a[from..] == b[from..]
        })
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
