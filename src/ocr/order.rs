//! Puts a picture's phrases in reading order: window by window, panel by panel, and column by column.

use std::{fmt, sync::Arc};

use super::{
    layout, panels,
    recognition::{Line, UNREADABLE},
};
use crate::picture::{Picture, Rect};

/// A phrase with a lower mean confidence is an icon or a texture.
const LEGIBLE: f32 = 0.7;
/// The same for one of a character or two, which many icons resemble.
const LEGIBLE_IF_SHORT: f32 = 0.9;
/// A line of prose is at least this many times as long as it is high. Shorter cells make a table, which
/// is read row by row.
const PROSE_LENGTH: u32 = 9;
const LEAST_LINES_IN_A_COLUMN: usize = 3;

type Phrases = Vec<Arc<Line>>;

/// The text of a picture. It displays with a blank line between blocks.
#[derive(Clone, Debug, Default)]
pub struct Text {
    /// Each block is a panel or a column, and holds its rows from the top.
    pub blocks: Vec<Vec<Row>>,
    /// Whether most of what looks like text is in a script that the recogniser lacks.
    pub is_foreign: bool,
    /// How many phrases went through the recogniser. The others were known from the last picture.
    pub recognized: usize,
}

/// The phrases that stand side by side in a block, from the left. There is at least one.
#[derive(Clone, Debug)]
pub struct Row(pub Phrases);

impl Row {
    pub fn text(&self) -> String {
        let texts: Vec<_> = self.0.iter().map(|phrase| phrase.text()).collect();
        texts.join(" ")
    }

    pub fn rect(&self) -> Rect {
        hull(&self.0)
    }

    /// That of the weakest character.
    pub fn confidence(&self) -> f32 {
        self.0.iter().map(|phrase| phrase.confidence()).fold(1.0, f32::min)
    }
}

impl Text {
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.blocks.iter().flatten()
    }

    /// The mean over all characters.
    pub fn confidence(&self) -> f32 {
        let phrases = self.rows().flat_map(|row| &row.0);
        let weighted = phrases.map(|it| (it.mean_confidence(), it.characters.len() as f32));
        let (sum, count) = weighted.fold((0.0, 0.0), |(sum, count), (mean, n)| (sum + mean * n, count + n));
        sum / f32::max(count, 1.0)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let block = |rows: &Vec<Row>| rows.iter().map(Row::text).collect::<Vec<_>>().join("\n");
        f.write_str(&self.blocks.iter().map(block).collect::<Vec<_>>().join("\n\n"))
    }
}

pub fn arrange(picture: &Picture, all: &[Arc<Line>], windows: &[Rect]) -> Text {
    let phrases: Phrases = all.iter().filter(|phrase| is_legible(phrase)).cloned().collect();
    let characters = || all.iter().flat_map(|phrase| &phrase.characters);
    let unreadable = characters().filter(|it| it.value == UNREADABLE).count();

    let panels = panels::of(picture, &phrases.iter().map(|phrase| phrase.rect).collect::<Vec<_>>());
    let window = |phrase: &Line| windows.iter().position(|window| window.contains(phrase.rect.center()));
    let by_window = grouped(phrases.into_iter().zip(panels).map(|it| (window(&it.0), (it.1, it.0))));
    let by_window = by_window.into_iter().map(|members| in_order(grouped(members), hull)).collect();
    let by_window = in_order(by_window, |panels: &[Phrases]| hull(&panels.concat()));
    let blocks = by_window.into_iter().flatten().flat_map(columns).map(rows).collect();
    Text { blocks, is_foreign: 2 * unreadable > characters().count(), recognized: all.len() }
}

fn is_legible(phrase: &Line) -> bool {
    phrase.mean_confidence() >= if phrase.characters.len() > 2 { LEGIBLE } else { LEGIBLE_IF_SHORT }
}

fn hull(phrases: &[Arc<Line>]) -> Rect {
    phrases.iter().map(|phrase| phrase.rect).fold(phrases[0].rect, Rect::hull)
}

fn grouped<K: PartialEq, T>(items: impl IntoIterator<Item = (K, T)>) -> Vec<Vec<T>> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for (key, item) in items {
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, group)) => group.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

/// Orders groups by XY-cut: from left to right where a gap runs down between them, and else from the top.
fn in_order<T>(groups: Vec<Vec<T>>, bounds: impl Fn(&[T]) -> Rect) -> Vec<Vec<T>> {
    fn cut<T>(items: &mut [(Rect, T)]) {
        let spans: [fn(Rect) -> (i64, i64); 2] =
            [|rect| (rect.x.into(), rect.right()), |rect| (rect.y.into(), rect.bottom())];
        for span in spans {
            items.sort_by_key(|(rect, _)| span(*rect));
            let mut end = i64::MIN;
            let gap = items.windows(2).position(|pair| {
                end = end.max(span(pair[0].0).1);
                span(pair[1].0).0 >= end
            });
            if let Some(last) = gap {
                let (before, after) = items.split_at_mut(last + 1);
                return [before, after].into_iter().for_each(cut);
            }
        }
    }
    let mut items: Vec<_> = groups.into_iter().map(|group| (bounds(&group), group)).collect();
    cut(&mut items);
    items.into_iter().map(|(_, group)| group).collect()
}

/// Splits a panel where columns of prose stand side by side. What spans them stays above or below.
fn columns(mut phrases: Phrases) -> Vec<Phrases> {
    phrases.sort_by_key(|phrase| phrase.rect.center().y);
    let long = phrases.iter().filter(|phrase| is_long(phrase));
    let mut gutters: Vec<_> = long.map(|it| i64::from(it.rect.x) - i64::from(it.rect.height / 2)).collect();
    gutters.sort_unstable();
    gutters.dedup();

    let mut best = None;
    for x in gutters {
        let mut start = 0;
        for band in phrases.split(|phrase| (phrase.rect.x.into()..phrase.rect.right()).contains(&x)) {
            let (left, right): (Phrases, _) = band.iter().cloned().partition(|it| it.rect.right() <= x);
            if best.as_ref().is_none_or(|(_, most, _)| band.len() > *most)
                && is_prose(&left)
                && is_prose(&right)
            {
                best = Some((start, band.len(), [left, right]));
            }
            start += band.len() + 1;
        }
    }
    let Some((start, count, [left, right])) = best else { return vec![phrases] };
    let parts = [phrases[..start].to_vec(), left, right, phrases[start + count..].to_vec()];
    parts.into_iter().filter(|part| !part.is_empty()).flat_map(columns).collect()
}

fn is_long(phrase: &Line) -> bool {
    phrase.rect.width >= PROSE_LENGTH * phrase.rect.height
}

/// Whether most phrases are long and about as long as the longest, as lines that were wrapped are.
fn is_prose(phrases: &[Arc<Line>]) -> bool {
    let longest = phrases.iter().map(|phrase| phrase.rect.width).max().unwrap_or(0);
    let full = phrases.iter().filter(|it| is_long(it) && 10 * it.rect.width >= 7 * longest).count();
    full >= LEAST_LINES_IN_A_COLUMN && 2 * full > phrases.len()
}

/// `phrases` are sorted from the top.
fn rows(phrases: Phrases) -> Vec<Row> {
    let rows = phrases.chunk_by(|a, b| layout::are_level(a.rect, b.rect)).map(|row| {
        let mut row = row.to_vec();
        row.sort_by_key(|phrase| phrase.rect.x);
        Row(row)
    });
    rows.collect()
}
