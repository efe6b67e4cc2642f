//! Minus signs and decimal points, which can be too thin to show their own colour.

use super::planes::{Planes, count, stands_out};

/// How far a mark stands out from what is above and below it, and how far it moves its pixels.
const MARK: u8 = 36;
/// An edge this sharp belongs to the glyphs, if it stays where it is and moves less than `STEADY`.
const EDGE: u8 = 64;
const STEADY: u8 = 16;
/// A column with this many such edges is a glyph's.
const CROSSINGS: u8 = 2;

pub(super) struct Marks {
    width: usize,
    /// How far each pixel stands out from those above and below it.
    marks: Vec<u8>,
    /// The same, but no more than it differs from its left or right.
    ends: Vec<u8>,
    /// How far it differs from those to its right and below it.
    edges: Vec<u8>,
}

impl Marks {
    pub fn find(planes: &Planes) -> Self {
        let mut marks = vec![0; planes.len()];
        for levels in &planes.channels {
            for rows in
                [2, (planes.height() / 8).max(3)].into_iter().filter(|rows| 2 * rows < planes.height())
            {
                let reach = rows * planes.width;
                let down = levels.iter().zip(&levels[reach..]).zip(&levels[2 * reach..]);
                for (most, ((&above, &level), &below)) in marks[reach..].iter_mut().zip(down) {
                    *most = stands_out(level, above, below).max(*most);
                }
            }
        }
        let steps = |shift: usize| {
            let mut steps = vec![0; planes.len()];
            for levels in &planes.channels {
                for ((most, level), &next) in
                    steps.iter_mut().zip(levels).zip(levels.get(shift..).unwrap_or_default())
                {
                    *most = level.abs_diff(next).max(*most);
                }
            }
            steps
        };
        let (across, down) = (steps(2), steps(2 * planes.width));
        // A mark ends sharply, as a streak of cloud does not.
        let ends = across.iter().zip(across.iter().skip(2));
        let ends = marks.iter().skip(2).zip(ends).map(|(&mark, (&left, &right))| mark.min(left.max(right)));
        let ends = [0, 0].into_iter().chain(ends).collect();
        let edges = across.iter().zip(down).map(|(&across, down)| across.max(down)).collect();
        Self { width: planes.width, marks, ends, edges }
    }

    /// Whether none came or went. `moved` says how far each pixel differs.
    pub fn same(&self, new: &Self, moved: &[u8]) -> bool {
        let is_glyph =
            |((&a, &b), &moved): ((&u8, &u8), &u8)| u8::from((a.min(b) >= EDGE) & (moved < STEADY));
        let glyphs: Vec<_> = self.edges.iter().zip(&new.edges).zip(moved).map(is_glyph).collect();
        let rows: Vec<_> = glyphs.chunks_exact(self.width).collect();

        // A mark has columns of its own, and lies no higher than a minus sign nor lower than a point.
        let mut crossings = vec![0u8; self.width];
        for row in &rows[rows.len() / 4..rows.len() * 3 / 4] {
            crossings.iter_mut().zip(*row).for_each(|(sum, glyph)| *sum = sum.saturating_add(*glyph));
        }
        let gap = (rows.len() / 12).min(3);
        let is_free = |x: usize| {
            let beside = &crossings[x.saturating_sub(gap)..self.width.min(x + gap + 1)];
            u8::from(
                (2..self.width.saturating_sub(2)).contains(&x) && beside.iter().all(|&sum| sum < CROSSINGS),
            )
        };
        let free: Vec<_> = (0..self.width).map(is_free).collect();
        let has_glyph = |row: &&[u8]| count(row, row, |glyph, _| glyph > 0) > 0;
        let top = rows.iter().position(has_glyph).unwrap_or(0);
        let bottom = rows.iter().rposition(has_glyph).map_or(rows.len(), |last| (last + 3).min(rows.len()));
        (top + (bottom - top) * 3 / 8..bottom).all(|y| {
            let row = y * self.width..(y + 1) * self.width;
            [(self, new), (new, self)].iter().all(|(with, without)| {
                let pixels = with.ends[row.clone()].iter().zip(&without.marks[row.clone()]);
                let pixels = pixels.zip(&moved[row.clone()]).zip(&free);
                !pixels.fold(false, |any, (((&end, &other), &moved), &free)| {
                    any | (free > 0) & (other <= end / 3) & (end.min(moved) >= MARK)
                })
            })
        })
    }
}
