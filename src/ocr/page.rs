//! All the text of a picture, kept up to date as the picture changes.

use std::sync::Arc;

use image::{Rgb, RgbImage};
use rayon::prelude::*;

use super::{
    error::OcrError,
    layout,
    order::{self, Text},
    pipeline::Ocr,
    recognition::{Character, Line},
};
use crate::picture::{Picture, Rect, Side};

/// The detector is shown this much round a change.
const SURROUNDINGS: u32 = 12;
/// Boxes that are no more than this share of their height apart are one phrase.
const WORD_GAP: f32 = 0.6;

/// Reads a series of pictures. A phrase whose pixels have stayed or scrolled is not read again.
#[derive(Default)]
pub struct Page {
    picture: Option<Picture>,
    /// Those that turned out to be no text are kept too, so that they are not tried again.
    phrases: Vec<Arc<Line>>,
}

impl Page {
    /// Reads the next picture. `windows` are the areas whose text is kept apart, from front to back.
    pub fn read(&mut self, ocr: &Ocr, picture: &Picture, windows: &[Rect]) -> Result<Text, OcrError> {
        let (mut phrases, areas) = match self.picture.as_ref().filter(|old| old.size() == picture.size()) {
            Some(old) => self.carry_over(old, picture),
            None => (Vec::new(), vec![picture.bounds()]),
        };
        let known: Vec<_> = phrases.iter().map(|phrase| phrase.rect).collect();
        let boxes = detect(ocr, picture, &areas, &known)?;
        let found = boxes
            .par_iter()
            .map(|&rect| ocr.recognize(picture, rect, Picture::clone).map(with_lone_ones).map(Arc::new));
        phrases.extend(found.collect::<Result<Vec<_>, _>>()?);
        (self.picture, self.phrases) = (Some(picture.clone()), phrases);
        Ok(Text { recognized: boxes.len(), ..order::arrange(picture, &self.phrases, windows) })
    }

    /// The phrases that the new picture still shows, and the areas that they leave unexplained.
    fn carry_over(&self, old: &Picture, new: &Picture) -> (Vec<Arc<Line>>, Vec<Rect>) {
        let changes = new.changes_since(old, 0);
        // A character that is added at an end must count as a change of the phrase.
        let with_ends = |rect: Rect| rect.grow(rect.height, 0).intersect(old.bounds()).unwrap_or(rect);
        let is_untouched = |phrase: &Arc<Line>| {
            let rect = with_ends(phrase.rect);
            !changes.iter().any(|change| change.rect.touches(rect)) || new.shows_moved(old, rect, 0)
        };
        let (mut kept, touched): (Vec<_>, Vec<_>) = self.phrases.iter().cloned().partition(is_untouched);

        let (mut scroll, mut moved) = (None, Vec::new());
        for phrase in touched.iter().filter(|phrase| !phrase.characters.is_empty()) {
            let is_there = |down: &i32| {
                let middle = phrase.rect.shift((0, *down)).center();
                new.shows_moved(old, with_ends(phrase.rect), *down)
                    && !kept.iter().any(|other| other.rect.contains(middle))
            };
            let distances = (1..new.height() as i32).flat_map(|distance| [-distance, distance]);
            if let Some(down) = scroll.into_iter().chain(distances).find(is_there) {
                scroll = Some(down);
                moved.push(phrase.rect.shift((0, down)));
                kept.push(Arc::new(phrase.shifted(down)));
            }
        }

        let erased = touched.iter().filter_map(|phrase| blank(old, phrase.rect));
        let expected = old.patched(erased.chain(moved.iter().filter_map(|&it| Some((it, new.crop(it)?)))));
        let areas = new.changes_since(&expected, 0).into_iter().filter_map(|change| {
            let rect = change.rect.grow(SURROUNDINGS, SURROUNDINGS).intersect(new.bounds())?;
            with_line_ends(new, rect).intersect(new.bounds())
        });
        (kept, Rect::merged(areas))
    }
}

/// The boxes of the phrases in some areas, other than the known ones.
fn detect(ocr: &Ocr, picture: &Picture, areas: &[Rect], known: &[Rect]) -> Result<Vec<Rect>, OcrError> {
    let in_area = |&area: &Rect| {
        let Some(part) = picture.crop(area) else { return Ok(Vec::new()) };
        let hidden = known.iter().filter(|rect| rect.touches(area)).filter_map(|&rect| blank(picture, rect));
        let part = part.patched(hidden.map(|(rect, piece)| (rect.relative_to(area), piece)));
        let boxes = if part.is_smooth() { Vec::new() } else { ocr.detect(&part)? };
        Ok(boxes.into_iter().map(|rect| rect.shift((area.x, area.y))).collect())
    };
    let boxes: Vec<Vec<Rect>> = areas.par_iter().map(in_area).collect::<Result<_, _>>()?;
    let is_new = |rect: &Rect| !known.iter().any(|old| old.contains(rect.center()));
    let boxes = boxes.into_iter().flatten().filter(is_new).map(|rect| with_line_ends(picture, rect));
    Ok(layout::rows(boxes.collect(), WORD_GAP))
}

/// Adds the marks at the ends of a line on a plain background. The detector often leaves out a sign, a
/// bullet or a lone digit.
fn with_line_ends(picture: &Picture, rect: Rect) -> Rect {
    let Some(background) = picture.background(rect) else { return rect };
    [Side::Left, Side::Right].into_iter().fold(rect, |rect, side| {
        let longer = picture.over_ink(rect, side, background, rect.height, 8 * rect.height);
        if longer == rect { rect } else { picture.over_blank(longer, side, background, rect.height / 4) }
    })
}

/// Takes a doubtful `l` for a `1` where it stands with no letter, as a list's number does. A flag may be either.
fn with_lone_ones(mut line: Line) -> Line {
    const PRIOR_ODDS: f32 = 4.0;
    let is_part_of_a_name = |it: &Character| it.value != 'l' && it.value.is_alphabetic() || it.value == '-';
    for word in
        line.characters.split_mut(|it| it.value == ' ').filter(|word| !word.iter().any(is_part_of_a_name))
    {
        for character in word.iter_mut().filter(|it| it.value == 'l') {
            let rivals = line.steps[character.steps.clone()].iter().flat_map(|step| &step.characters);
            let as_one =
                rivals.filter(|(value, _)| *value == '1').map(|&(_, p)| p).fold(0.0, f32::max) * PRIOR_ODDS;
            if as_one > character.confidence {
                (character.value, character.confidence) = ('1', as_one / (as_one + character.confidence));
            }
        }
    }
    line
}

/// A piece that covers a rect with its own background.
fn blank(picture: &Picture, rect: Rect) -> Option<(Rect, Picture)> {
    let color = picture.crop(rect)?.border_color();
    Some((rect, RgbImage::from_pixel(rect.width, rect.height, Rgb(color)).into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ocr::ctc::Step;

    #[test]
    fn a_doubtful_l_is_a_one_only_where_it_stands_with_no_letter() {
        let step = |c| match c {
            '?' => Step::new(0.0, [('l', 0.6), ('1', 0.4)]),
            _ => Step::new(0.0, [(c, 1.0)]),
        };
        let line = Line::new(
            Rect { x: 0, y: 0, width: 200, height: 10 },
            "?. ?s -? l 2?".chars().map(step).collect(),
        );
        assert_eq!(with_lone_ones(line).text(), "1. ls -l l 21");
    }
}
