//! The known glyphs of one watch: learning them, and finding them in a line.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::{
    error::TeachError,
    ink::{self, Ink, Shape},
    lessons::Lessons,
    segments,
};
use crate::{
    limits,
    ocr::{Character, Line, Step, UNREADABLE},
    picture::Picture,
};

/// The confidence of a known glyph.
const CONFIDENCE: f32 = 0.995;
/// Only the recogniser's characters below this confidence are learnt, or replaced by a learnt glyph.
const WEAK: f32 = 0.97;
/// A glyph that is narrower than this is found only where it touches no other.
const NARROWEST_TOUCHING: usize = 4;

pub struct Glyphs {
    known: Vec<Glyph>,
    lessons: Lessons,
}

#[derive(Clone)]
struct Glyph {
    character: char,
    shape: Shape,
    source: Source,
}

#[derive(Clone, PartialEq)]
enum Source {
    User,
    /// OCR and the model agreed on it in this text. It is not used yet, as both may have been wrong once.
    Proposed(String),
    /// They agreed on it again, in another text.
    Confirmed,
}

/// A known glyph at these columns of a line.
type Found<'a> = (Range<usize>, &'a Glyph);

impl Glyphs {
    pub fn new(lessons: Lessons) -> Self {
        let known = taught(&lessons).inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default();
        Self { known, lessons }
    }

    /// The characters that the user has taught, in order.
    pub fn taught(&self) -> String {
        let taught = self.known.iter().filter(|glyph| glyph.source == Source::User);
        taught.map(|glyph| glyph.character).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether the crop, taken as one line, shows a glyph that the user has taught.
    pub fn is_taught_in(&self, crop: &Picture) -> bool {
        let is_taught = |glyph: &Glyph| glyph.source == Source::User;
        self.known.iter().any(is_taught)
            && Ink::of(crop, crop.bounds())
                .is_some_and(|ink| find(&self.known, &ink).iter().any(|(_, it)| is_taught(it)))
    }

    /// Learns the glyphs of `text`. They fill one of the `places` in the crop, or else all of it.
    pub fn teach<'a>(
        &mut self,
        crop: &Picture,
        places: impl Iterator<Item = &'a [Character]>,
        text: &str,
    ) -> Result<(), TeachError> {
        let count = visible(text).count();
        limits::GLYPHS.check(count)?;
        if count == 0 || text.trim().contains(char::is_control) {
            return Err(TeachError::Text("give the text of one line".to_owned()));
        }
        let unclear = || {
            TeachError::Text(format!(
                "the region does not show {count} clear glyphs that fit this text: give every character that it \
                 shows, or draw `rect` closely round one line"
            ))
        };
        let ink = Ink::of(crop, crop.bounds()).ok_or_else(unclear)?;
        let mut parts = places.filter(|place| place.len() == count).map(|place| runs_under(&ink, 0, place));
        let columns =
            parts.find(|runs| runs.len() == count).or_else(|| segments::divide(&ink, &ink.runs, count));
        let new: Vec<_> = (visible(text).zip(columns.ok_or_else(unclear)?))
            .map(|(character, columns)| Glyph { character, shape: ink.shape(columns), source: Source::User })
            .collect();
        if new
            .iter()
            .any(|a| new.iter().any(|b| a.character != b.character && a.shape.distance(&b.shape).is_some()))
        {
            return Err(unclear());
        }

        // The file is read again, so that one which cannot be read is not overwritten.
        let mut known = taught(&self.lessons)?;
        for glyph in new {
            known.retain(|old| {
                old.shape
                    .distance(&glyph.shape)
                    .is_none_or(|distance| distance > 0.05 && old.character == glyph.character)
            });
            known.push(glyph);
        }
        limits::GLYPHS.check(known.len())?;
        self.lessons.save(known.iter().map(|glyph| (glyph.character, &glyph.shape)))?;
        self.known = known;
        Ok(())
    }

    /// Notes that OCR and the model agree that these characters of a line say `text`.
    pub fn learn(&mut self, crop: &Picture, line: &Line, characters: &[Character], text: &str) {
        let read: Vec<_> = characters.iter().filter(|it| it.value != ' ').collect();
        let Some(ink) = Ink::of(crop, line.rect).filter(|_| read.len() == visible(text).count()) else {
            return;
        };
        let Some(columns) = segments::divide(&ink, &runs_under(&ink, line.rect.x, characters), read.len())
        else {
            return;
        };
        for ((character, columns), _) in
            visible(text).zip(columns).zip(read).filter(|(_, read)| read.confidence < WEAK)
        {
            let shape = ink.shape(columns);
            let Some(at) = self.known.iter().position(|old| old.shape.distance(&shape).is_some()) else {
                self.known.push(Glyph { character, shape, source: Source::Proposed(text.to_owned()) });
                continue;
            };
            match &self.known[at] {
                Glyph { source: Source::User, .. } => {}
                old if old.character != character => drop(self.known.remove(at)),
                Glyph { source: Source::Proposed(first), .. } if first == text => {}
                _ => self.known[at].source = Source::Confirmed,
            }
        }
        // The oldest learnt glyphs make room.
        let mut excess = self.known.len().saturating_sub(limits::GLYPHS.most);
        self.known.retain(|glyph| {
            glyph.source == Source::User || excess.checked_sub(1).map(|left| excess = left).is_none()
        });
    }

    /// The line, with each known glyph in place of what the recogniser said there.
    pub fn apply(&self, crop: &Picture, line: Line) -> Line {
        let is_needed = |glyph: &Glyph| {
            glyph.source == Source::User || glyph.source == Source::Confirmed && line.confidence() < WEAK
        };
        let Some(ink) = self.known.iter().any(is_needed).then(|| Ink::of(crop, line.rect)).flatten() else {
            return line;
        };
        let mut found = find(&self.known, &ink);
        let said = |columns: &Range<usize>| {
            let center = |it: &Character| (it.rect.x - line.rect.x) as usize + it.rect.width as usize / 2;
            let distance = |it: &&Character| center(it).abs_diff((columns.start + columns.end) / 2);
            let nearest = line.characters.iter().filter(|it| it.value != ' ').min_by_key(distance);
            nearest.filter(|it| distance(it) <= columns.len() / 2 + line.rect.height as usize / 8)
        };
        found.retain(|(columns, glyph)| {
            glyph.source == Source::User || said(columns).is_some_and(|it| it.confidence < WEAK)
        });
        let Some(height) = found.iter().map(|(_, glyph)| glyph.shape.height).max() else { return line };
        let mut marks: BTreeMap<_, _> =
            found.iter().map(|(at, glyph)| (at.start, (at.end, glyph.character))).collect();

        // Where the recogniser misreads the font, ink that joins a known glyph may be an unknown digit.
        let is_misread = found.iter().any(|(at, glyph)| {
            glyph.source == Source::User && said(at).is_none_or(|it| it.value != glyph.character)
        });
        for run in ink.runs.iter().filter(|_| is_misread) {
            let gap = |at: &Range<usize>| {
                (run.start + 1).saturating_sub(at.end).max((at.start + 1).saturating_sub(run.end))
            };
            let nearest = found.iter().map(|(at, _)| gap(at)).min().unwrap_or(0);
            if (1..=height * 3 / 4).contains(&nearest) && 2 * ink.shape(run.clone()).height > height {
                marks.insert(run.start, (run.end, UNREADABLE));
            }
        }

        // Each mark takes the steps of its columns, and those of the empty space beside it.
        let step_at =
            |x: usize| (x * line.steps.len() + line.rect.width as usize / 2) / line.rect.width as usize;
        let (mut steps, mut done) = (Vec::new(), 0);
        for (start, (end, character)) in marks {
            let before = ink
                .runs
                .iter()
                .rfind(|run| run.start < start)
                .map_or(0, |run| (run.end.min(start) + start) / 2);
            let after = ink
                .runs
                .iter()
                .find(|run| run.end > end)
                .map_or(line.rect.width as usize, |run| (run.start.max(end) + end) / 2);
            let from = step_at(before.max(start.saturating_sub(height * 2 / 5))).max(done);
            let to = step_at(after.min(end + height * 2 / 5)).max(from);
            steps.extend_from_slice(&line.steps[done..from]);
            let count = (to - from).max(2);
            steps.extend((0..count).map(|at| match at == count / 2 {
                true => Step::new(0.0, [(character, CONFIDENCE)]),
                false => Step::new(1.0, []),
            }));
            done = to;
        }
        steps.extend_from_slice(&line.steps[done..]);
        Line::new(line.rect, steps)
    }
}

fn taught(lessons: &Lessons) -> Result<Vec<Glyph>, TeachError> {
    Ok(lessons
        .load()?
        .into_iter()
        .map(|(character, shape)| Glyph { character, shape, source: Source::User })
        .collect())
}

fn visible(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|character| !character.is_whitespace())
}

/// The runs of ink whose centres lie under these characters, in a band that starts at `left`.
fn runs_under(ink: &Ink, left: i32, characters: &[Character]) -> Vec<Range<usize>> {
    let is_under = |run: &&Range<usize>| {
        let center = i64::from(left) + (run.start + run.end) as i64 / 2;
        characters.iter().any(|it| (it.rect.x.into()..=it.rect.right()).contains(&center))
    };
    ink.runs.iter().filter(is_under).cloned().collect()
}

/// The glyphs in use that the ink shows, from left to right.
fn find<'a>(known: &'a [Glyph], ink: &Ink) -> Vec<Found<'a>> {
    let mut found: Vec<Found> = Vec::new();
    for run in &ink.runs {
        // Glyphs that touch count only if they account for all of their ink.
        let (mut start, mut chain) = (run.start, Vec::new());
        while found.last().is_none_or(|(last, _)| last.end <= start)
            && let Some((columns, glyph)) = glyph_at(known, ink, start)
        {
            start = columns.end;
            chain.push((columns, glyph));
            if ink.runs.iter().any(|run| run.end == start) {
                found.append(&mut chain);
                break;
            }
        }
    }
    found
}

/// The widest glyph that starts at this column, and of equally wide ones the nearest in shape.
fn glyph_at<'a>(known: &'a [Glyph], ink: &Ink, start: usize) -> Option<Found<'a>> {
    let mut shapes = BTreeMap::new();
    let in_use = known.iter().filter(|glyph| !matches!(glyph.source, Source::Proposed(_)));
    let fits = in_use.filter_map(|glyph| {
        let width = glyph.shape.width;
        let ends = ink
            .runs
            .iter()
            .map(|run| run.end)
            .filter(|&end| end > start && ink::is_similar(end - start, width));
        let is_inside =
            |end: &usize| width >= NARROWEST_TOUCHING && ink.runs.iter().any(|run| run.contains(end));
        let end =
            ends.min_by_key(|end| end.abs_diff(start + width)).or(Some(start + width).filter(is_inside))?;
        let distance = shapes.entry(end).or_insert_with(|| ink.shape(start..end)).distance(&glyph.shape)?;
        Some((end, distance, glyph))
    });
    let (end, _, glyph) = fits.max_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)))?;
    Some((start..end, glyph))
}
