//! Tells whether two crops show the same glyphs. Each test stands alone, and says no when in doubt.

mod caret;
mod color;
mod ink;
mod marks;
mod planes;
mod tint;

use std::cell::OnceCell;

pub use self::planes::Planes;

/// What a watch says of its glyphs.
#[derive(Clone, Copy)]
pub struct Style {
    pub color: Option<[u8; 3]>,
    /// A number, in which a solid block can only be a caret.
    pub numeric: bool,
}

/// A crop, ready to compare.
pub struct Glyphs {
    planes: Planes,
    /// With a text colour: the glyphs of that colour, if there are any.
    colored: Option<color::Colored>,
    /// Found only when they are needed.
    strokes: OnceCell<ink::Strokes>,
    marks: OnceCell<marks::Marks>,
    /// One bit for each sharp edge.
    edges: Vec<u8>,
    /// The widest span of levels in any channel.
    pub contrast: u8,
}

impl Glyphs {
    pub fn new(planes: Planes, style: Style) -> Self {
        let colored = style.color.and_then(|color| color::Colored::find(&planes, color));
        let spans = planes.channels.each_ref().map(|channel| planes::span(channel));
        let widest = (0..3).max_by_key(|&channel| spans[channel]).unwrap_or(0);
        let levels = colored.as_ref().map_or(&planes.channels[widest][..], color::Colored::distances);
        Self {
            edges: edges(levels, spans[widest] / 3),
            contrast: spans[widest],
            colored,
            strokes: OnceCell::new(),
            marks: OnceCell::new(),
            planes,
        }
    }

    /// A quick guess, good only for choosing which crops are worth [`Self::same`].
    pub fn unlikeness(&self, other: &Self) -> u32 {
        let (ours, theirs) = (self.edges.as_chunks().0, other.edges.as_chunks().0);
        ours.iter()
            .zip(theirs)
            .map(|(a, b)| (u64::from_ne_bytes(*a) ^ u64::from_ne_bytes(*b)).count_ones())
            .sum()
    }

    pub fn same(&self, new: &Self, style: Style) -> bool {
        let (a, b) = (&self.planes, &new.planes);
        if (a.width, a.len()) != (b.width, b.len()) {
            return false;
        }
        if tint::explains(a, b) || style.numeric && caret::explains(a, b) {
            return true;
        }
        match (&self.colored, &new.colored) {
            // Where the background has the colour too, only an outline can set the glyphs apart.
            (Some(old), Some(colored)) => {
                self.same_in_color(new) || old.is_lost_in_background(colored) && self.same_ink(new)
            }
            (Some(old), None) => old.unfade(b).is_some_and(|(planes, color)| {
                self.same_in_color(&Self::new(planes, Style { color: Some(color), ..style }))
            }),
            (None, Some(_)) => false,
            (None, None) => self.same_ink(new),
        }
    }

    fn same_in_color(&self, new: &Self) -> bool {
        self.colored.as_ref().zip(new.colored.as_ref()).is_some_and(|(a, b)| {
            let bold = a.is_bold(b);
            a.same(b, bold) && (bold || self.moved_behind_same_marks(new).is_some())
        })
    }

    fn same_ink(&self, new: &Self) -> bool {
        self.moved_behind_same_marks(new)
            .is_some_and(|moved| self.strokes().held_still(new.strokes(), &moved, self.planes.width))
    }

    /// How far each pixel has moved, if a background has, and no small mark came or went.
    fn moved_behind_same_marks(&self, new: &Self) -> Option<Vec<u8>> {
        let moved = self.planes.differences(&new.planes);
        // A change that stays clear of the crop's edge is no background.
        let at_edge =
            planes::border(&moved, self.planes.width).filter(|&moved| moved >= planes::STILL).count();
        (at_edge >= self.planes.height() && self.marks().same(new.marks(), &moved)).then_some(moved)
    }

    fn marks(&self) -> &marks::Marks {
        self.marks.get_or_init(|| marks::Marks::find(&self.planes))
    }

    fn strokes(&self) -> &ink::Strokes {
        self.strokes.get_or_init(|| ink::Strokes::find(&self.planes))
    }
}

/// Folds the picture in eight, which packs the bits with no shuffling.
fn edges(levels: &[u8], step: u8) -> Vec<u8> {
    let eighth = levels.len().saturating_sub(2) / 8;
    let mut bits = vec![0; eighth];
    for bit in 0..8 {
        let part = &levels[bit * eighth..];
        for ((bits, left), right) in bits.iter_mut().zip(part).zip(part.get(2..).unwrap_or_default()) {
            *bits = (*bits << 1) | u8::from(left.abs_diff(*right) > step);
        }
    }
    bits
}
