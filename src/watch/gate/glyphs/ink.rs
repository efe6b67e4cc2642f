//! Glyphs of no stated colour over a moving background.
//!
//! Opaque glyphs are the strokes that hold still, so the colours of those are the ink: fill, gradient
//! and outline alike. The glyphs are the same if no ink came or went, and there is no other stroke.

use super::planes::{Planes, STILL, count, highest_nearby, marked, stands_out};

/// A pixel that moves, but less than this, has drifted, as backgrounds do. Ink stays, or is replaced.
const REPLACED: u8 = 40;
/// Ink that moves this far is replaced too, unless it is the soft edge of something that moved more.
const FAINTLY_REPLACED: u8 = 8;
/// How far a stroke stands out from both its sides.
const STROKE: u8 = 48;
/// With fewer pixels than this, the glyphs are not found.
const LEAST_PIXELS: usize = 12;
/// A line shorter than this is a speck.
const LINE_PIXELS: usize = 4;
/// Colours are told apart at four bits a channel.
const SHADES: usize = 1 << 12;
/// Enough pixels to learn the background's colours from.
const SAMPLES: usize = 4096;

pub(super) struct Strokes {
    /// Thin ones, and thick ones.
    upright: [Upright; 2],
    shades: Vec<u16>,
}

struct Upright {
    reach: usize,
    /// 1 where a pixel stands out from those `reach` to its left and right.
    marks: Vec<u8>,
}

impl Upright {
    fn find(planes: &Planes, reach: usize) -> Self {
        let (reach, mut marks) = (reach.min(planes.width / 2), vec![0; planes.len()]);
        for levels in &planes.channels {
            let across = levels.iter().zip(&levels[reach..]).zip(&levels[2 * reach..]);
            for (mark, ((&left, &level), &right)) in marks[reach..].iter_mut().zip(across) {
                *mark |= u8::from(stands_out(level, left, right) >= STROKE);
            }
        }
        for row in marks.chunks_exact_mut(planes.width) {
            row[..reach].fill(0);
            row[planes.width - reach..].fill(0);
        }
        Self { reach, marks }
    }

    /// Whether there is a line that owes nothing to the ink.
    fn has_line_apart(&self, near_ink: &[u8], width: usize) -> bool {
        let across = near_ink.iter().zip(&near_ink[self.reach..]).zip(&near_ink[2 * self.reach..]);
        let apart = |(mark, ((left, here), right)): (&u8, ((&u8, &u8), &u8))| mark & !(left | here | right);
        let apart: Vec<_> = self.marks[self.reach..].iter().zip(across).map(apart).collect();
        count(&apart, apart.get(width..).unwrap_or_default(), |a, b| a & b > 0)
            >= LINE_PIXELS.max(self.marks.len() / width / 4)
    }
}

impl Strokes {
    pub fn find(planes: &Planes) -> Self {
        let upright = [2, (planes.height() / 6).max(4)].map(|reach| Upright::find(planes, reach));
        let [red, green, blue] = &planes.channels;
        let shade = |((&r, &g), &b): ((&u8, &u8), &u8)| u16::from(r >> 4) << 8 | u16::from(g & 0xf0 | b >> 4);
        Self { upright, shades: red.iter().zip(green).zip(blue).map(shade).collect() }
    }

    /// `moved` says how far each pixel differs.
    pub fn held_still(&self, new: &Self, moved: &[u8], width: usize) -> bool {
        let height = moved.len() / width;
        let mut held = vec![0; moved.len()];
        for (old, new) in self.upright.iter().zip(&new.upright) {
            for (((held, old), new), &moved) in held.iter_mut().zip(&old.marks).zip(&new.marks).zip(moved) {
                *held |= old & new & u8::from(moved < STILL);
            }
        }
        let is_ink = self.inks(new, &held, moved, width);

        let inked = |strokes: &Self| -> Vec<u8> {
            strokes.shades.iter().map(|&shade| is_ink[usize::from(shade) % SHADES]).collect()
        };
        let is_replaced = |(&moved, &nearby): (&u8, &u8)| {
            u8::from((moved >= REPLACED) | (moved >= FAINTLY_REPLACED) & (moved > nearby / 2))
        };
        let replaced: Vec<_> = moved.iter().zip(&highest_nearby(moved, width)).map(is_replaced).collect();
        let in_both = |a: &[u8], b: &[u8]| count(a, b, |a, b| a & b > 0);
        let ink = inked(self);
        if in_both(&ink, &replaced) > 0 || in_both(&inked(new), &replaced) > 0 {
            return false;
        }

        let ink: Vec<_> = ink.iter().zip(moved).map(|(ink, &moved)| ink & u8::from(moved < STILL)).collect();
        let inked_rows = ink.chunks_exact(width).filter(|row| in_both(row, row) > 0).count();
        if in_both(&ink, &held) < LEAST_PIXELS || 4 * inked_rows < height {
            return false;
        }
        // Another stroke could be a value that is translucent or has changed colour, beside a label.
        let near_ink = highest_nearby(&ink, width);
        !self.upright.iter().chain(&new.upright).any(|upright| upright.has_line_apart(&near_ink, width))
    }

    fn shade(&self, at: usize) -> usize {
        usize::from(self.shades[at]) % SHADES
    }

    /// 1 for each shade that holds still in strokes more often than it acts like a background.
    fn inks(&self, new: &Self, held: &[u8], moved: &[u8], width: usize) -> [u8; SHADES] {
        let mut votes = [0i32; SHADES];
        marked(held).for_each(|at| votes[self.shade(at)] += 1);
        let stride = (moved.len() / SAMPLES) | 1;
        for at in (0..moved.len()).step_by(stride) {
            let drifted = stride as i32 * i32::from((STILL..REPLACED).contains(&moved[at]));
            votes[self.shade(at)] -= drifted;
            votes[new.shade(at)] -= drifted;
        }
        // A plain background does not drift, but runs along the crop's edge further than a stroke could.
        let longest_stroke = width.min(moved.len() / width);
        for shades in [&self.shades, &new.shades] {
            let runs = [&shades[..width], &shades[shades.len() - width..]].map(|row| row.chunk_by(u16::eq));
            for run in runs.into_iter().flatten().filter(|run| run.len() >= longest_stroke) {
                votes[usize::from(run[0]) % SHADES] = 0;
            }
        }
        // A rare shade is a soft edge, blended with a background that happened to rest.
        let least = (count(held, held, |held, _| held > 0) / 64).max(2) as i32;
        votes.map(|votes| u8::from(votes >= least))
    }
}
