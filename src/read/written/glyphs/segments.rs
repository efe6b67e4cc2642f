//! Dividing a line's ink among the characters that it is known to show.

use std::ops::Range;

use super::ink::Ink;

/// Glyphs that touch are at least this share of their height wide.
const NARROWEST: f32 = 0.45;
/// The gaps inside glyphs must be at most this share of those between glyphs.
const INNER_GAP: f32 = 0.8;
/// No glyph is this many times as wide as the median one.
const WIDEST: usize = 2;

/// The columns of each of `count` glyphs, or `None` if the ink does not divide plainly into that many.
pub fn divide(ink: &Ink, runs: &[Range<usize>], count: usize) -> Option<Vec<Range<usize>>> {
    if runs.len() == count {
        return Some(runs.to_vec());
    }
    if count == 0 || runs.is_empty() {
        return None;
    }
    let glyphs = if runs.len() > count { joined(runs, count)? } else { split(runs, count) };
    let is_sliver = |glyph: &Range<usize>| {
        !runs.contains(glyph) && (glyph.len() as f32) < NARROWEST * ink.shape(glyph.clone()).height as f32
    };
    if runs.len() < count && glyphs.iter().any(is_sliver) {
        return None;
    }
    let mut widths: Vec<_> = glyphs.iter().map(Range::len).collect();
    widths.sort_unstable();
    (widths[0] > 0 && widths[count - 1] <= WIDEST * widths[count / 2]).then_some(glyphs)
}

/// Joins glyphs of several parts, such as those of a dot matrix, across the narrowest gaps.
fn joined(runs: &[Range<usize>], count: usize) -> Option<Vec<Range<usize>>> {
    let mut gaps: Vec<_> = runs.windows(2).map(|pair| pair[1].start - pair[0].end).collect();
    gaps.sort_unstable();
    let (inner, outer) = gaps.split_at(runs.len() - count);
    let widest_inner = *inner.last()?;
    let glyphs = runs
        .chunk_by(|a, b| b.start - a.end <= widest_inner)
        .map(|parts| parts[0].start..parts[parts.len() - 1].end);
    outer.first().is_none_or(|&gap| widest_inner as f32 <= INNER_GAP * gap as f32).then(|| glyphs.collect())
}

/// Splits glyphs that touch, on the assumption that they have one width.
fn split(runs: &[Range<usize>], count: usize) -> Vec<Range<usize>> {
    let mut parts: Vec<_> = runs.iter().map(|run| (run, 1)).collect();
    for _ in runs.len()..count {
        if let Some((_, widest)) = parts.iter_mut().max_by_key(|(run, parts)| run.len() * 1000 / (*parts + 1))
        {
            *widest += 1;
        }
    }
    let cut = |run: &Range<usize>, at: usize, parts: usize| run.start + run.len() * at / parts;
    parts
        .into_iter()
        .flat_map(|(run, parts)| (0..parts).map(move |at| cut(run, at, parts)..cut(run, at + 1, parts)))
        .collect()
}
