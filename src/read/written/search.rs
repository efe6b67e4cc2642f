//! Where in a whole picture's text the answer to a question may stand.

use std::sync::Arc;

use super::{
    candidates::Candidates,
    fields::{self, Field},
    labels::{self, Pin},
    neighbours::{self, Phrase},
    terms::{self, Fit, Terms},
};
use crate::{
    ocr::{Line, Ocr, Text},
    picture::{Picture, Rect, Side},
    spec::Question,
    value::{Kind, Value},
};

/// A value's crop reaches this many times its height beyond each end, so that the value can grow.
const ROOM: u32 = 3;
/// A value that has more letters than this after it is named by them.
const LONGEST_UNIT: usize = 5;

/// What the labels say.
pub enum Shortlist {
    /// They name this value and no other.
    Named(Box<Site>),
    /// The model may choose one of these.
    Open(Vec<Site>),
}

/// A place where a value stands. Its rects are in the pixels of the picture that was searched.
#[derive(Clone, Debug)]
pub struct Site {
    /// What OCR read there in passing.
    pub value: Value,
    pub text: String,
    /// The value's own characters.
    pub rect: Rect,
    /// The part to watch, which holds the value's line and room for it to grow.
    pub crop: Rect,
    pub pin: Pin,
    pub anchor: Option<Anchor>,
}

/// A label that stands apart from its value. While it stays, so does the meaning of the value's place.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub rect: Rect,
    pixels: Picture,
}

impl Anchor {
    /// Whether a new picture of the label's rect still shows it.
    pub fn holds(&self, ocr: &Ocr, now: &Picture) -> bool {
        let text =
            |picture: &Picture| Some(ocr.recognize(picture, picture.bounds(), Picture::clone).ok()?.text());
        *now == self.pixels
            || text(&self.pixels).zip(text(now)).is_some_and(|(a, b)| terms::is_same_label(&a, &b))
    }
}

struct Candidate {
    phrase: usize,
    field: Field,
    /// The index of the phrase that names it, if it has no label of its own.
    label: Option<usize>,
    fit: Fit,
}

pub fn shortlist(picture: &Picture, text: &Text, question: &Question) -> Shortlist {
    let (kind, terms) = (&question.kind, Terms::of(&question.text));
    let (blocks, lines) = phrases(text);
    let candidates = candidates(picture, &lines, &blocks, kind, &terms);
    let site = |it: &Candidate| site(picture, &lines, it, kind);

    // A label that shares a term which the best one lacks leaves the question open.
    let mentioned = candidates.iter().filter(|it| !it.fit.is_foreign).fold(0, |all, it| all | it.fit.shared);
    let full = || candidates.iter().filter(|it| it.fit.is_full);
    let fewest = full().filter(|it| it.fit.shared == mentioned).map(|it| it.fit.others).min();
    let best: Vec<_> =
        full().filter(|it| it.fit.shared == mentioned && Some(it.fit.others) == fewest).collect();
    match (&best[..], &candidates[..]) {
        (&[only], _) => Shortlist::Named(Box::new(site(only))),
        (_, [only]) if !only.fit.is_foreign && (only.fit.others == 0 || terms.are_none()) => {
            Shortlist::Named(Box::new(site(only)))
        }
        ([], _) => Shortlist::Open(candidates.iter().filter(|it| !it.fit.is_foreign).map(site).collect()),
        _ => Shortlist::Open(best.into_iter().map(site).collect()),
    }
}

/// Every value of one type in the text, each with the words that name it.
pub fn all_sites(picture: &Picture, text: &Text, kind: &Kind) -> Vec<(Site, String)> {
    let (blocks, lines) = phrases(text);
    let labelled = |it: &Candidate| {
        let beside = it.label.map(|label| lines[label].text()).unwrap_or_default();
        (site(picture, &lines, it, kind), format!("{beside} {}", it.field.label))
    };
    candidates(picture, &lines, &blocks, kind, &Terms::of("")).iter().map(labelled).collect()
}

/// The index of each phrase's block, and the phrases.
fn phrases(text: &Text) -> (Vec<usize>, Vec<Arc<Line>>) {
    let in_blocks = text.blocks.iter().enumerate();
    in_blocks
        .flat_map(|(at, rows)| rows.iter().flat_map(|row| &row.0).map(move |line| (at, line.clone())))
        .unzip()
}

fn candidates(
    picture: &Picture,
    lines: &[Arc<Line>],
    blocks: &[usize],
    kind: &Kind,
    terms: &Terms,
) -> Vec<Candidate> {
    let values: Vec<_> = lines.iter().map(|line| labels::values(line, kind, terms)).collect();
    let phrase = |((line, values), &block): ((&Arc<Line>, &Vec<labels::Labelled>), _)| {
        let text = line.text();
        let is_bare = |it: &labels::Labelled| {
            !it.has_prefix && it.field.label.chars().filter(|c| c.is_alphabetic()).count() <= LONGEST_UNIT
        };
        let is_value = values.first().is_some_and(is_bare) && (values.len() == 1 || text.contains('/'));
        // Any text is a value of that type, so only the question can say which one is the label.
        let is_label =
            if *kind == Kind::Text { is_value && terms.fit(&text).is_full } else { values.is_empty() };
        Phrase {
            rect: line.rect,
            block,
            is_label: is_label && labels::has_word(&text),
            leads: text.ends_with(':'),
            is_value,
        }
    };
    let phrases: Vec<_> = lines.iter().zip(&values).zip(blocks).map(phrase).collect();
    let pairs = neighbours::pairs(picture, &phrases);

    let all = values
        .into_iter()
        .enumerate()
        .flat_map(|(phrase, values)| values.into_iter().map(move |it| (phrase, it)));
    let candidate = |(phrase, labels::Labelled { field, has_other_name, .. }): (usize, _)| {
        let label =
            pairs.iter().find(|&&(_, value)| value == phrase && field.place.0 == 0).map(|pair| pair.0);
        let beside = label.map(|label| lines[label].text()).unwrap_or_default();
        let (own, joint) = (terms.fit(&field.label), terms.fit(&format!("{beside} {}", field.label)));
        // A unit such as "mph" names a value whatever stands beside it, but a percent sign does not.
        let (label, fit) =
            if own.is_full && labels::has_word(&field.label) { (None, own) } else { (label, joint) };
        Candidate { phrase, field, label, fit: Fit { is_full: fit.is_full && !has_other_name, ..fit } }
    };
    all.filter(|(phrase, _)| !phrases[*phrase].is_label).map(candidate).collect()
}

fn site(picture: &Picture, lines: &[Arc<Line>], candidate: &Candidate, kind: &Kind) -> Site {
    let (line, field) = (&*lines[candidate.phrase], &candidate.field);
    let readings = Candidates::of(field, std::slice::from_ref(line), kind);
    let characters = line.characters[field.characters.clone()].iter().map(|it| it.rect);
    let crop = with_room(picture, lines, line.rect, ROOM);
    let anchor = candidate.label.and_then(|label| {
        let rect = with_room(picture, lines, lines[label].rect, 1);
        Some(Anchor { rect, pixels: picture.crop(rect)? })
    });
    Site {
        value: readings.best().map(|best| best.value.clone()).unwrap_or_default(),
        text: fields::text(line, field.characters.clone()),
        rect: characters.reduce(Rect::hull).unwrap_or(line.rect),
        crop,
        pin: Pin { field: field.clone(), open_edges: [crop.x > 0, crop.right() < picture.width().into()] },
        anchor,
    }
}

/// Widens a phrase's rect by up to `heights` times its height. It stops at a mark, and halfway to the next phrase.
fn with_room(picture: &Picture, lines: &[Arc<Line>], rect: Rect, heights: u32) -> Rect {
    let background = picture.background(rect);
    let wider = [Side::Left, Side::Right].map(|side| {
        let mut most = side.extend(rect, heights * rect.height);
        if let Some(background) = background {
            most = picture.over_blank(rect, side, background, heights * rect.height);
        }
        let others = lines.iter().map(|line| line.rect).filter(|&other| other != rect);
        let level =
            others.filter(|other| (i64::from(other.y)..other.bottom()).contains(&rect.center().y.into()));
        let gaps = level.filter_map(|other| match side {
            Side::Left => u32::try_from(i64::from(rect.x) - other.right()).ok(),
            _ => u32::try_from(i64::from(other.x) - rect.right()).ok(),
        });
        let room = gaps.map(|gap| gap / 2).fold(most.width - rect.width, u32::min);
        side.extend(rect, room.max(rect.height / 3))
    });
    wider[0].hull(wider[1]).grow(0, rect.height / 8).intersect(picture.bounds()).unwrap_or(rect)
}
