//! From the detector's boxes to lines in reading order.

use crate::picture::Rect;

/// Joins the boxes that stand side by side, no more than `gap` times their height apart, and sorts the
/// result from top to bottom and left to right.
pub fn rows(mut boxes: Vec<Rect>, gap: f32) -> Vec<Rect> {
    boxes.sort_by_key(|rect| rect.x);
    let mut lines: Vec<Rect> = Vec::new();
    for rect in boxes {
        let is_near = |line: &Rect| {
            (i64::from(rect.x) - line.right()) as f32 <= gap * line.height.min(rect.height) as f32
        };
        match lines.iter_mut().find(|line| are_level(**line, rect) && is_near(line)) {
            Some(line) => *line = line.hull(rect),
            None => lines.push(rect),
        }
    }
    lines.sort_by_key(|line| i64::from(line.y) + line.bottom());
    for row in lines.chunk_by_mut(|a, b| are_level(*a, *b)) {
        row.sort_by_key(|line| line.x);
    }
    lines
}

/// Whether most of the lower box's height is shared, and the other is not so tall as to span two lines.
pub fn are_level(a: Rect, b: Rect) -> bool {
    let shared = a.bottom().min(b.bottom()) - i64::from(a.y.max(b.y));
    let (low, high) = (i64::from(a.height.min(b.height)), i64::from(a.height.max(b.height)));
    3 * shared > 2 * low && high < 2 * low
}
