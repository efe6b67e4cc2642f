//! Which label belongs to which value, where the two stand apart.

use crate::picture::{Picture, Rect, Side};

/// A label's best value must cost this much less than its next best.
const MARGIN: f32 = 0.5;
/// The cost of a label and a value that lie in different panels.
const OTHER_PANEL: f32 = 1.5;
/// A gap of more than this many heights of the label must be empty, as in a table.
const NEAR: f32 = 3.0;
/// The share of an empty gap that rules or a line of dots may cover.
const MOST_INK: f64 = 0.1;

/// One phrase of a picture.
pub(super) struct Phrase {
    pub rect: Rect,
    pub block: usize,
    pub is_label: bool,
    /// Whether it ends in a colon, so that its value can only follow it.
    pub leads: bool,
    /// Whether it is a value with no label of its own.
    pub is_value: bool,
}

/// Pairs of the indices of a label and its value. The surest pairs are made first, and no phrase is in two.
pub(super) fn pairs(picture: &Picture, phrases: &[Phrase]) -> Vec<(usize, usize)> {
    let labels = (0..phrases.len()).filter(|&at| phrases[at].is_label);
    let mut open: Vec<_> = labels.map(|label| (label, options(picture, phrases, label))).collect();
    let mut pairs: Vec<(usize, usize, Side)> = Vec::new();
    loop {
        let clear = open.iter().filter_map(|(label, options)| match options[..] {
            [best, next, ..] if next.0 - best.0 < MARGIN => None,
            _ => Some((*label, *options.first()?)),
        });
        let Some((label, (_, value, side))) = clear.min_by(|a, b| a.1.0.total_cmp(&b.1.0)) else { break };
        pairs.push((label, value, side));
        open.retain(|(other, _)| ![label, value].contains(other));
        open.iter_mut()
            .for_each(|(_, options)| options.retain(|(_, other, _)| ![label, value].contains(other)));
    }
    // The heading of a row or a column of values names none of them.
    let starts_a_series = |value: usize, side| {
        nearest(phrases, value, side).is_some_and(|(next, gap)| {
            let reach = if side == Side::Right { 8.0 } else { 1.0 };
            let is_free = !pairs.iter().any(|&(label, value, _)| next == label || next == value);
            phrases[next].is_value && phrases[next].block == phrases[value].block && gap <= reach && is_free
        })
    };
    pairs.iter().filter(|&&(_, value, side)| !starts_a_series(value, side)).map(|it| (it.0, it.1)).collect()
}

/// The values that a label may name, cheapest first. Tables have wide gaps, so those to the right cost little.
fn options(picture: &Picture, phrases: &[Phrase], label: usize) -> Vec<(f32, usize, Side)> {
    // Each side has its cost with no gap, its cost for a gap as wide as the label is high, and its widest gap.
    let sides = [
        (Side::Right, 0.3, 0.08, 40.0),
        (Side::Bottom, 0.3, 0.6, 3.0),
        (Side::Top, 0.5, 0.6, 1.5),
        (Side::Left, 0.8, 0.5, 3.0),
    ];
    let option = |&(side, base, slope, reach): &(Side, f32, f32, f32)| {
        let (value, gap) =
            nearest(phrases, label, side).filter(|&(it, gap)| phrases[it].is_value && gap <= reach)?;
        if gap > NEAR && !is_empty_between(picture, phrases[label].rect, phrases[value].rect) {
            return None;
        }
        let apart = if phrases[value].block == phrases[label].block { 0.0 } else { OTHER_PANEL };
        Some((base + slope * gap + apart, value, side))
    };
    // Where any phrase could be a value, as in text, only a label that comes first can be told from one.
    let count = if phrases[label].leads || phrases[label].is_value { 2 } else { sides.len() };
    let mut options: Vec<_> = sides[..count].iter().filter_map(option).collect();
    options.sort_by(|a, b| a.0.total_cmp(&b.0));
    options
}

/// Whatever else lies between a label and a value to its right may be the true value, which OCR did not make out.
fn is_empty_between(picture: &Picture, label: Rect, value: Rect) -> bool {
    let gap = picture.crop(Rect::between((label.right(), label.y.into()), (value.x.into(), label.bottom())));
    gap.is_some_and(|gap| {
        gap.is_smooth()
            || gap.ink_in(gap.bounds(), gap.border_color()) as f64 <= MOST_INK * gap.bounds().area() as f64
    })
}

/// The next phrase on one side, and the gap to it in heights of this one.
fn nearest(phrases: &[Phrase], from: usize, side: Side) -> Option<(usize, f32)> {
    let own = phrases[from].rect;
    let spans = |rect: Rect, y: i32| (i64::from(rect.y)..rect.bottom()).contains(&y.into());
    let gap = |other: Rect| {
        let is_level = spans(own, other.center().y) || spans(other, own.center().y);
        let is_stacked = !is_level && i64::from(own.x.max(other.x)) < own.right().min(other.right());
        match side {
            Side::Right if is_level && other.x > own.x => Some(i64::from(other.x) - own.right()),
            Side::Left if is_level && other.x < own.x => Some(i64::from(own.x) - other.right()),
            Side::Bottom if is_stacked && other.y > own.y => Some(i64::from(other.y) - own.bottom()),
            Side::Top if is_stacked && other.y < own.y => Some(i64::from(own.y) - other.bottom()),
            _ => None,
        }
    };
    let (gap, at) =
        phrases.iter().enumerate().filter_map(|(at, other)| Some((gap(other.rect)?, at))).min()?;
    Some((at, gap.max(0) as f32 / own.height as f32))
}

#[cfg(test)]
mod tests {
    use image::RgbImage;

    use super::*;
    use crate::testing::formula;

    #[test]
    fn a_label_names_a_distant_value_only_across_an_empty_gap() {
        let phrase = |x, is_label| Phrase {
            rect: Rect { x, y: 10, width: 60, height: 20 },
            block: 0,
            is_label,
            leads: false,
            is_value: !is_label,
        };
        let (table, artwork) = (Picture::from(RgbImage::new(400, 40)), formula((400, 40), 1));
        assert_eq!(pairs(&table, &[phrase(0, true), phrase(300, false)]), [(0, 1)]);
        assert_eq!(pairs(&artwork, &[phrase(0, true), phrase(300, false)]), []);
        assert_eq!(pairs(&artwork, &[phrase(0, true), phrase(80, false)]), [(0, 1)]);
    }
}
