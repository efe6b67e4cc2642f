//! Finds where a bar's fill ends.

use std::ops::Range;

use super::{
    grid::{Color, Grid, brightness, chroma, distance},
    outline::{self, Interior},
};
use crate::{
    picture::Picture,
    value::{Bar, Direction},
};

const SHORTEST: usize = 8;
/// Colours that are closer than this are one colour.
const SAME_COLOR: u8 = 24;
/// A fill that the user has named may be shaded by this much.
const NAMED_COLOR: u8 = 80;
/// A colour with this much more chroma or brightness than another is the fill's.
const MORE_VIVID: u8 = 50;
/// What an empty column inside the fill counts against it. Gaps between segments and dark text are such columns.
const GAP_COST: f32 = 0.35;
/// The share of the columns that must fit the result, or there is no bar.
const FIT: f32 = 0.8;

/// Measures one bar in a series of crops.
#[derive(Default)]
pub struct BarReader {
    /// The colours of the fill and the track, when both were last seen. They tell a full bar from an empty one.
    colors: Option<(Color, Color)>,
    /// The length of the bar at that time.
    length: usize,
    had_outline: bool,
}

impl BarReader {
    /// From 0 to 100, or `None` if there is no bar.
    pub fn measure(&mut self, crop: &Picture, bar: Bar) -> Option<u8> {
        let is_upright = bar
            .direction
            .map_or(crop.height() > crop.width(), |it| matches!(it, Direction::Up | Direction::Down));
        let grid = Grid::new(crop, is_upright);
        let outline = outline::find(&grid);
        if outline.is_none() && self.had_outline {
            return None;
        }
        let mut interior = outline.clone().unwrap_or_else(|| outline::within_margin(&grid));
        // With no border, and far more room at one end, the outline is the fill's own, and the track is unseen.
        let room = [interior.columns.start, grid.length - interior.columns.end];
        let is_bare = !interior.has_border
            && room[0].abs_diff(room[1]) > grid.length / 25
            && is_all_fill(&grid, &interior);
        if is_bare {
            interior.columns = room[0].min(room[1])..grid.length - room[0].min(room[1]);
        }
        if interior.columns.len() < SHORTEST || interior.rows.is_empty() {
            return None;
        }

        let ends = end_colors(&grid, &interior);
        let is_reversed = match bar.direction {
            Some(direction) => matches!(direction, Direction::Left | Direction::Down),
            None => self.is_filled_from_the_far_end(ends, bar, crop.border_color()),
        };
        let (fill, track) = if is_reversed { (ends[1], ends[0]) } else { (ends[0], ends[1]) };
        let level = match Level::find(&grid, &interior, is_reversed) {
            Level::Step(share) if distance(fill, track) >= SAME_COLOR => {
                (self.colors, self.length) = (Some((fill, track)), interior.columns.len());
                (share * 100.0).round() as u8
            }
            // Something covers the track, and the outline that is left would pass for a full bar.
            _ if 10 * interior.columns.len() < 9 * self.length => return None,
            Level::Step(_) | Level::Even => {
                self.full_or_empty([fill, track], bar, outline.is_some(), crop.border_color())?
            }
            Level::Uneven => return None,
        };
        self.had_outline |= outline.is_some() && interior.has_border && !is_bare;
        Some(level)
    }

    fn is_filled_from_the_far_end(&self, [near, far]: [Color; 2], bar: Bar, surround: Color) -> bool {
        if let Some(fill) = bar.fill_color {
            return distance(far, fill) < distance(near, fill);
        }
        match self.colors {
            Some((_, track)) if distance(far, track) < SAME_COLOR => false,
            Some((_, track)) if distance(near, track) < SAME_COLOR => true,
            _ if chroma(near) >= MORE_VIVID => false,
            _ if chroma(far) >= chroma(near).saturating_add(MORE_VIVID) => true,
            _ => {
                brightness(surround) < 128
                    && brightness(far) >= brightness(near).saturating_add(2 * MORE_VIVID)
            }
        }
    }

    /// The level of a bar that shows no step.
    fn full_or_empty(&self, ends: [Color; 2], bar: Bar, has_outline: bool, surround: Color) -> Option<u8> {
        let is_near = |color: Color, within: u8| ends.iter().any(|&end| distance(end, color) < within);
        let is_vivid = |color: Color| {
            chroma(color) >= MORE_VIVID && brightness(color) >= 2 * MORE_VIVID
                || distance(color, surround) >= 3 * MORE_VIVID
        };
        match (self.colors, bar.fill_color) {
            // A gradient ends in a vivid colour. A dull end is a track with something over it.
            _ if distance(ends[0], ends[1]) >= NAMED_COLOR && !is_vivid(ends[1]) => None,
            (Some((_, track)), _) if ends.iter().all(|&end| distance(end, track) < SAME_COLOR) => Some(0),
            (Some((fill, _)), _) if is_near(fill, SAME_COLOR) => Some(100),
            (_, Some(fill)) if is_near(fill, NAMED_COLOR) => Some(100),
            _ if !has_outline => None,
            (_, Some(_)) => Some(0),
            // On a light page, a dark bar with no colour may be a fill or a track.
            _ if ends.iter().all(|&end| {
                chroma(end) < MORE_VIVID && brightness(end) < brightness(surround) && is_vivid(end)
            }) =>
            {
                None
            }
            _ => Some(if ends.into_iter().any(is_vivid) { 100 } else { 0 }),
        }
    }
}

enum Level {
    /// The fill covers this share of the bar.
    Step(f32),
    /// The colour is the same along the bar, or changes smoothly, or repeats as segments do.
    Even,
    Uneven,
}

impl Level {
    fn find(grid: &Grid, interior: &Interior, is_reversed: bool) -> Self {
        let mut columns: Vec<_> = interior.columns.clone().collect();
        if is_reversed {
            columns.reverse();
        }
        // How far each column is from the track, row by row, so that a gloss on both does not count.
        let end = end_columns(interior, !is_reversed);
        let track: Vec<_> = outer_rows(interior).map(|y| (y, grid.median(end.clone(), y..y + 1))).collect();
        let mut distances = Vec::new();
        let unlike: Vec<u8> = (columns.iter())
            .map(|&x| {
                distances.clear();
                distances.extend(track.iter().map(|&(y, color)| distance(grid.at(x, y), color)));
                *distances.select_nth_unstable(track.len() / 2).1
            })
            .collect();
        let greatest = unlike.iter().copied().max().unwrap_or(0);
        if greatest < SAME_COLOR {
            let rows = || {
                track
                    .iter()
                    .flat_map(|&(y, color)| columns.iter().map(move |&x| distance(grid.at(x, y), color)))
            };
            let is_even =
                rows().filter(|&far| far < SAME_COLOR).count() as f32 >= FIT * rows().count() as f32;
            return if is_even { Self::Even } else { Self::Uneven };
        }

        // The step is the place with the fewest columns on its wrong side.
        let least = (greatest / 3).max(SAME_COLOR / 2);
        let gains = unlike.iter().scan(0.0, |sum, &far| {
            *sum += if far >= least { 1.0 } else { -GAP_COST };
            Some(*sum)
        });
        let step = gains.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(at, _)| at + 1);
        let (filled, empty) = unlike.split_at(step);
        let share_unlike =
            |part: &[u8]| part.iter().filter(|&&far| far >= least).count() as f32 / part.len().max(1) as f32;
        let near = (columns.len() / 20).max(3);
        let [before, after] =
            [&filled[step.saturating_sub(near)..], &empty[..near.min(empty.len())]].map(|side| {
                let mut side = side.to_vec();
                side.sort_unstable();
                side.get(side.len() / 2).copied().unwrap_or(0)
            });
        let is_sharp = before.saturating_sub(after) >= least / 2;
        // A third bright colour means zones, such as red, yellow and green, of which none is the track.
        let color = |at: usize| grid.median(columns[at]..columns[at] + 1, interior.rows.clone());
        let [first, before_step, last] = [0, step.saturating_sub(2), columns.len() - 1].map(color);
        let is_zoned = [first, before_step, last].into_iter().all(is_bright)
            && distance(first, before_step) >= 2 * MORE_VIVID;
        if is_zoned || !is_sharp || share_unlike(filled) < 0.5 {
            return Self::Even;
        }
        // A fill has one colour down each column's outer rows as well as a track has, and scenery has not.
        let is_steady = |pair: &&[usize]| {
            track
                .iter()
                .filter(|&&(y, _)| distance(grid.at(pair[0], y), grid.at(pair[1], y)) < SAME_COLOR)
                .count()
                * 5
                >= track.len() * 4
        };
        let steady = columns.windows(2).filter(is_steady).count() as f32 / columns.len() as f32;
        match share_unlike(empty) <= 1.0 - FIT && steady >= 0.4 {
            true => {
                Self::Step((step + interior.rounding) as f32 / (columns.len() + 2 * interior.rounding) as f32)
            }
            false => Self::Uneven,
        }
    }
}

/// The rows near the long edges, which text over a bar seldom reaches.
fn outer_rows(interior: &Interior) -> impl Iterator<Item = usize> + use<> {
    let Range { start, end } = interior.rows;
    let depth = (end - start).div_ceil(5);
    (start..start + depth).chain(end - depth..end)
}

fn end_columns(interior: &Interior, is_far: bool) -> Range<usize> {
    let Range { start, end } = interior.columns;
    let count = ((end - start) / 60).max(1);
    if is_far { end - count..end } else { start..start + count }
}

fn end_colors(grid: &Grid, interior: &Interior) -> [Color; 2] {
    [false, true].map(|is_far| grid.median(end_columns(interior, is_far), interior.rows.clone()))
}

/// Whether no part of the outline looks like a track.
fn is_all_fill(grid: &Grid, interior: &Interior) -> bool {
    !interior.columns.is_empty()
        && !interior.rows.is_empty()
        && (end_colors(grid, interior).into_iter().all(is_bright)
            || matches!(Level::find(grid, interior, false), Level::Even))
}

fn is_bright(color: Color) -> bool {
    chroma(color) >= 2 * MORE_VIVID && brightness(color) >= 3 * MORE_VIVID
}
