//! Finds a bar in its crop, by the two long edges that every bar has.

use std::ops::Range;

use super::grid::{Grid, distance};

/// Neighbouring pixels that differ by this much have an edge between them.
const EDGE: u8 = 14;
/// A long edge runs along at least this share of the crop.
const LONG: f32 = 0.55;
/// A border, with any padding inside it, takes at most this share of the thickness on each side.
const THICKEST_BORDER: f32 = 0.34;

/// The part of a crop that the fill can cover.
#[derive(Clone)]
pub struct Interior {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    /// How far each rounded end reaches beyond `columns`.
    pub rounding: usize,
    pub has_border: bool,
}

/// `None` if the crop has no pair of long edges.
pub fn find(grid: &Grid) -> Option<Interior> {
    // Row `y` has an edge at `x` if it differs from the row above.
    let has_edge = |x: usize, y: usize| distance(grid.at(x, y), grid.at(x, y - 1)) >= EDGE;
    let is_long =
        |y: &usize| (0..grid.length).filter(|&x| has_edge(x, *y)).count() as f32 >= LONG * grid.length as f32;
    let top = (1..grid.thickness / 2).find(is_long)?;
    let bottom = (grid.thickness / 2 + 1..grid.thickness).rfind(is_long)?;
    let thickness = bottom - top;

    // The gaps between segments are shorter than the bar is thick.
    let edged: Vec<_> = (0..grid.length).filter(|&x| has_edge(x, top) && has_edge(x, bottom)).collect();
    let longest = edged.chunk_by(|a, b| b - a <= thickness).max_by_key(|run| run.len())?;
    let (left, right) = (longest[0], longest[longest.len() - 1] + 1);
    if ((right - left) as f32) < LONG * grid.length as f32 {
        return None;
    }
    // Rounded ends reach beyond the straight edges.
    let middle = top + thickness / 2;
    let is_end = |x: &usize| distance(grid.at(*x, middle), grid.at(*x - 1, middle)) >= EDGE;
    let before = (left.saturating_sub(thickness / 2).max(1)..left).find(is_end).map_or(0, |x| left - x);
    let after =
        (right + 1..(right + thickness / 2 + 1).min(grid.length)).rfind(is_end).map_or(0, |x| x - right);
    let rounding = before.min(after);

    // A border is as deep on top as below. Its inner edge is long, or starts at an end as the fill's does.
    let is_inner_edge = |depth: &usize| {
        let has_both = |x: &usize| has_edge(*x, top + depth) && has_edge(*x, bottom - depth);
        let (from, to) = (left + depth, right.saturating_sub(*depth));
        let is_whole = (from..to).filter(has_both).count() as f32 >= 0.8 * to.saturating_sub(from) as f32;
        let is_side = |x: usize| rounding > 0 || (1..grid.length).contains(&x) && is_end(&x);
        from + 4 < to
            && (is_whole && (is_side(from) || is_side(to))
                || is_side(from) && (from..from + 2).all(|x| has_both(&x))
                || is_side(to) && (to - 2..to).all(|x| has_both(&x)))
    };
    let depth = (1..=(THICKEST_BORDER * thickness as f32) as usize).rfind(is_inner_edge).unwrap_or(0);
    Some(Interior {
        columns: left + depth..right - depth,
        rows: top + depth..bottom - depth,
        has_border: depth > 0,
        rounding,
    })
}

/// The crop less its margin, for a bar with no outline. The margin is as deep as the plain rows along its sides.
pub fn within_margin(grid: &Grid) -> Interior {
    let is_plain = |y: usize| (0..grid.length).all(|x| distance(grid.at(x, y), grid.at(0, y)) < 2 * EDGE);
    let depth = |rows: &mut dyn Iterator<Item = usize>| {
        rows.take(grid.thickness / 3).take_while(|&y| is_plain(y)).count()
    };
    let [top, bottom] = [depth(&mut (0..grid.thickness)), depth(&mut (0..grid.thickness).rev())];
    let side = top.min(bottom).min(grid.length / 20);
    Interior {
        columns: side..grid.length - side,
        rows: top..grid.thickness - bottom,
        has_border: false,
        rounding: 0,
    }
}
