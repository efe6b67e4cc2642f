//! The ink of one line, and the shapes of the glyphs in it.

use std::ops::Range;

use crate::{
    ocr,
    picture::{Picture, Rect},
};

/// A larger band is no single line, and a search for glyphs in it would be slow.
const LARGEST_BAND: (u32, u32) = (2048, 256);
/// A pixel with more ink than this belongs to a glyph.
const INKED: f32 = 0.5;
/// A row or column that is inked along this share of its length is a border.
const BORDER: f32 = 0.95;
/// The columns and rows of the cells into which a glyph is divided.
const CELLS: (usize, usize) = (4, 6);
/// The length of a shape's histogram: each cell counts the edges that face left, right, up and down.
pub const BINS: usize = CELLS.0 * CELLS.1 * 4;
/// Shapes that are closer than this are one glyph. A 6 and an 8 of seven segments lie twice as far apart.
const SAME_SHAPE: f32 = 0.17;

/// How much each pixel of a band differs from the background, from 0 to 1.
pub struct Ink {
    levels: Vec<f32>,
    width: usize,
    /// The stretches of columns that hold ink, from left to right.
    pub runs: Vec<Range<usize>>,
}

/// A glyph's size, and a histogram of the directions of its edges. It depends on no network, so what
/// users have taught outlives a change of the OCR models.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub width: usize,
    pub height: usize,
    pub edges: [u8; BINS],
}

impl Ink {
    pub fn of(crop: &Picture, band: Rect) -> Option<Self> {
        let band = crop
            .crop(band)
            .filter(|band| band.width() <= LARGEST_BAND.0 && band.height() <= LARGEST_BAND.1)?;
        let grey = ocr::dark_on_light(&band);
        let (ground, width) = (f32::from(grey.border_color()[0].max(1)), band.width() as usize);
        let mut levels: Vec<_> =
            grey.image().pixels().map(|pixel| (1.0 - f32::from(pixel[0]) / ground).max(0.0)).collect();

        let is_border = |inked: usize, length: usize| inked as f32 >= BORDER * length as f32;
        let inked_in = |levels: &[f32], x: usize| {
            levels[x..].iter().step_by(width).filter(|&&level| level > INKED).count()
        };
        let tall: Vec<_> =
            (0..width).filter(|&x| is_border(inked_in(&levels, x), band.height() as usize)).collect();
        let mut is_framed = false;
        for row in levels.chunks_exact_mut(width) {
            if is_border(row.iter().filter(|&&level| level > INKED).count(), width) {
                row.fill(0.0);
                is_framed = true;
            }
        }
        for &x in tall.iter().filter(|_| is_framed) {
            levels[x..].iter_mut().step_by(width).for_each(|level| *level = 0.0);
        }

        let mut runs: Vec<Range<usize>> = Vec::new();
        for x in (0..width).filter(|&x| inked_in(&levels, x) > 0) {
            match runs.last_mut().filter(|run| run.end == x) {
                Some(run) => run.end += 1,
                None => runs.push(x..x + 1),
            }
        }
        Some(Self { levels, width, runs })
    }

    /// The shape of all the ink in these columns.
    pub fn shape(&self, columns: Range<usize>) -> Shape {
        let rows: Vec<_> = self.levels.chunks_exact(self.width).map(|row| &row[columns.clone()]).collect();
        let has_ink = |row: &&[f32]| row.iter().any(|&level| level > INKED);
        let top = rows.iter().position(has_ink).unwrap_or(0);
        let rows = &rows[top..rows.iter().rposition(has_ink).map_or(top, |last| last + 1)];
        let (width, height) = (columns.len(), rows.len());

        // Outside its box a glyph has no ink, whatever stands beside it. Faint ink is the background's texture.
        let level = |x: usize, y: usize| {
            let level = rows.get(y).and_then(|row| row.get(x)).copied().unwrap_or(0.0);
            ((level - INKED) * 2.5 + 0.5).clamp(0.0, 1.0)
        };
        // Each edge is shared between the two nearest cells along each axis.
        let cells = |at: f32, length: usize, count: usize| {
            let place = (at / length.max(1) as f32 * count as f32 - 0.5).clamp(0.0, count as f32 - 1.0);
            [(place as usize, 1.0 - place.fract()), ((place as usize + 1).min(count - 1), place.fract())]
        };
        let mut bins = [0.0_f32; BINS];
        for (x, y) in (0..=height).flat_map(|y| (0..=width).map(move |x| (x, y))) {
            let across = (level(x, y) - level(x.wrapping_sub(1), y), 0, (x as f32, y as f32 + 0.5));
            let down = (level(x, y) - level(x, y.wrapping_sub(1)), 2, (x as f32 + 0.5, y as f32));
            for (step, axis, (x, y)) in [across, down].into_iter().filter(|edge| edge.0 != 0.0) {
                for (row, share) in cells(y, height, CELLS.1) {
                    for (column, part) in cells(x, width, CELLS.0) {
                        bins[(row * CELLS.0 + column) * 4 + axis + usize::from(step < 0.0)] +=
                            step.abs() * share * part;
                    }
                }
            }
        }
        let length = bins.iter().map(|bin| bin * bin).sum::<f32>().sqrt().max(f32::EPSILON);
        Shape { width, height, edges: bins.map(|bin| (bin / length * 255.0).round() as u8) }
    }
}

impl Shape {
    /// How far apart two shapes lie, if they are near enough to be one glyph.
    pub fn distance(&self, other: &Self) -> Option<f32> {
        if !is_similar(self.width, other.width) || !is_similar(self.height, other.height) {
            return None;
        }
        let squares = self.edges.iter().zip(&other.edges).map(|(a, b)| u32::from(a.abs_diff(*b)).pow(2));
        Some((squares.sum::<u32>() as f32).sqrt() / 255.0).filter(|distance| *distance < SAME_SHAPE)
    }
}

/// Whether two lengths differ by no more than antialiasing can cause.
pub fn is_similar(a: usize, b: usize) -> bool {
    a.abs_diff(b) <= 1.max(a.max(b) / 10)
}
