//! How far the marks on a plain background reach beyond a rect.

use super::{Picture, Rect};

/// A pixel that is within this many levels of the background's colour is background.
const SAME_COLOR: u8 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
    Top,
    Bottom,
}

impl Side {
    /// The row or column that lies `distance` pixels beyond this side of a rect, counted from 1.
    fn strip(self, rect: Rect, distance: u32) -> Rect {
        let beyond = |length: u32| (length + distance - 1) as i32;
        match self {
            Self::Left => Rect { width: 1, ..rect }.shift((-(distance as i32), 0)),
            Self::Right => Rect { width: 1, ..rect }.shift((beyond(rect.width), 0)),
            Self::Top => Rect { height: 1, ..rect }.shift((0, -(distance as i32))),
            Self::Bottom => Rect { height: 1, ..rect }.shift((0, beyond(rect.height))),
        }
    }

    /// Moves this side of a rect outwards.
    pub fn extend(self, rect: Rect, distance: u32) -> Rect {
        if distance == 0 { rect } else { rect.hull(self.strip(rect, distance)) }
    }
}

impl Picture {
    /// The colour of most of the pixels on the outline of a rect, unless they have no one colour.
    pub fn background(&self, rect: Rect) -> Option<[u8; 3]> {
        let part = self.crop(rect)?;
        let (color, bounds) = (part.border_color(), part.bounds());
        let (row, column) = (Rect { height: 1, ..bounds }, Rect { width: 1, ..bounds });
        let edges = [
            row,
            row.shift((0, bounds.height as i32 - 1)),
            column,
            column.shift((bounds.width as i32 - 1, 0)),
        ];
        let marked: u64 = edges.iter().map(|&edge| part.ink_in(edge, color)).sum();
        (3 * marked < edges.iter().map(|edge| edge.area()).sum()).then_some(color)
    }

    /// Whether a pixel has the colour of a background.
    pub fn is_background(pixel: [u8; 3], background: [u8; 3]) -> bool {
        (0..3).all(|channel| pixel[channel].abs_diff(background[channel]) <= SAME_COLOR)
    }

    /// Extends one side of a rect over the marks that follow each other by less than `gap`. It stops at
    /// a border, and takes only marks that end within `reach`.
    pub fn over_ink(&self, rect: Rect, side: Side, background: [u8; 3], gap: u32, reach: u32) -> Rect {
        let (mut taken, mut last_ink) = (0, 0);
        for distance in 1..=reach {
            let strip = side.strip(rect, distance);
            let ink = self.bounds().contains(strip).then(|| self.ink_in(strip, background));
            match ink.filter(|&ink| ink < strip.area()) {
                Some(0) if distance - last_ink < gap => taken = last_ink,
                Some(0) | None => return side.extend(rect, last_ink),
                Some(_) => last_ink = distance,
            }
        }
        side.extend(rect, taken)
    }

    /// Extends one side of a rect up to the next mark, and by no more than `reach`.
    pub fn over_blank(&self, rect: Rect, side: Side, background: [u8; 3], reach: u32) -> Rect {
        let strips = (1..=reach).map(|distance| side.strip(rect, distance));
        let blank = strips.take_while(|&it| self.bounds().contains(it) && self.ink_in(it, background) == 0);
        side.extend(rect, blank.count() as u32)
    }

    /// How many pixels of a rect that lies in the picture are not background.
    pub fn ink_in(&self, rect: Rect, background: [u8; 3]) -> u64 {
        let pixels = self.rows(rect).flat_map(|row| row.as_chunks().0);
        pixels.filter(|&&pixel| !Self::is_background(pixel, background)).count() as u64
    }
}
