//! Whether a value is cut by the edge of its crop.

use crate::ocr::{Character, UNREADABLE};

/// A character whose centre is nearer to an edge than this share of the pitch has no room for another beside it.
const AT_EDGE: f32 = 0.8;

/// Where a value stands in its crop.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// The distances from the centres of its outer characters to the left and right edges.
    room: [f32; 2],
    /// The distance from one character to the next.
    pitch: f32,
    is_unreadable: [bool; 2],
}

impl Span {
    pub fn of(characters: &[Character], crop_width: u32) -> Option<Self> {
        let ends = [characters.first()?, characters.last()?];
        let [left, right] = ends.map(|end| end.rect.x as f32 + end.rect.width as f32 / 2.0);
        let pitch = match characters.len() {
            1 => ends[0].rect.height as f32 / 2.0,
            count => (right - left) / (count - 1) as f32,
        };
        let is_unreadable = ends.map(|end| end.value == UNREADABLE);
        Some(Self { room: [left, crop_width as f32 - right], pitch, is_unreadable })
    }

    /// Whether an unreadable glyph lies on an edge.
    pub fn ends_in_a_fragment(&self) -> bool {
        (0..2).any(|side| self.is_unreadable[side] && self.touches(side))
    }

    /// Whether the value has slid up against an edge since it stood at `before`. The edge may then fall
    /// between two digits, where no glyph shows the cut. A value that grows keeps its other end.
    pub fn has_slid_out(&self, before: &Self) -> bool {
        (0..2).any(|side| {
            self.touches(side)
                && before.room[side] > self.room[side] + self.pitch
                && self.room[1 - side] > before.room[1 - side] + self.pitch / 2.0
        })
    }

    /// Whether there is no room for one more character on the left (0) or the right (1).
    pub fn touches(&self, side: usize) -> bool {
        self.room[side] < AT_EDGE * self.pitch
    }
}
