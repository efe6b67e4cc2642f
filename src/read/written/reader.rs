//! One watch's OCR: what it does with each crop, and what it keeps for the next.

use std::sync::Arc;

use super::{
    candidates::{self, Candidate, Candidates},
    doubt::{Decoded, Doubt},
    edges::Span,
    fields::{self, Field},
    glyphs::{Glyphs, Lessons, TeachError},
    labels::Pin,
    numerals::Padding,
    selection::{Selection, Selector},
    terms::Terms,
    track::Track,
    view::View,
    weighing,
};
use crate::{
    ocr::{self, Line, Ocr, OcrError, UNREADABLE},
    picture::{Picture, Rect},
    read::answer::{Absence, Answer},
    spec::Question,
    value::Kind,
};

/// At this confidence an OCR reading needs no second opinion.
pub(super) const SURE: f32 = 0.9;
/// The confidence that is assumed of a model that gives none.
const UNSTATED_CONFIDENCE: f32 = 0.9;
/// A crop with more lines is a page or a scene, and is left to the model.
const MOST_LINES: usize = 80;
/// A taller crop in which the detector finds nothing is a scene, and not a line that it missed.
const TALLEST_LINE: u32 = 160;
/// A line is read this many times its height beyond each end of its box. The detector often leaves out
/// a sign or a lone digit, and the next value may be longer.
const REACH: u32 = 3;

/// What OCR makes of a crop.
pub enum Outcome {
    Sure(Candidate),
    /// There is no value, and the model need not look.
    Null(Absence),
    /// The model should look, and its answer go to [`WrittenReader::weigh`].
    Doubt(Doubt),
}

/// Answers one question about a series of crops.
pub struct WrittenReader {
    pub kind: Kind,
    /// The question's `min_confidence`, or 0.
    least_confidence: f32,
    pub(super) selector: Selector,
    track: Option<Track>,
    /// Where the last number stood.
    span: Option<Span>,
    padding: Padding,
    /// Whether OCR has read a value here. If so, its finding none means that none is there.
    knows_font: bool,
    glyphs: Glyphs,
}

impl WrittenReader {
    pub fn new(question: &Question, lessons: Lessons) -> Self {
        Self {
            kind: question.kind.clone(),
            least_confidence: question.min_confidence.map_or(0.0, |least| least.get() as f32),
            selector: Selector::new(question),
            track: None,
            span: None,
            padding: Padding::default(),
            knows_font: false,
            glyphs: Glyphs::new(lessons),
        }
    }

    /// From now on reads only the value that a search has found.
    pub fn pin(&mut self, pin: Pin, question: &Question) {
        self.selector.pin = Some((pin, Terms::of(&question.text)));
        (self.track, self.span) = (None, None);
    }

    pub fn read(&mut self, ocr: &Ocr, crop: &Picture) -> Result<Outcome, OcrError> {
        if let Some(outcome) = self.follow(ocr, crop)? {
            return Ok(outcome);
        }
        let boxes = ocr::rows(ocr.detect(crop)?, REACH as f32);
        if boxes.len() > MOST_LINES {
            return Ok(Outcome::Doubt(Doubt { crop: crop.clone(), options: Vec::new(), is_blank: false }));
        }
        let mut bands: Vec<_> =
            boxes.iter().filter_map(|&rect| widened(rect).intersect(crop.bounds())).collect();
        if crop.height() <= TALLEST_LINE && are_fragments(&bands) {
            bands = vec![crop.bounds()];
        }
        let is_taught = self.glyphs.is_taught_in(crop);
        let is_one_line = match bands[..] {
            [] => crop.height() <= TALLEST_LINE,
            [only] => 2 * only.height >= crop.height(),
            _ => false,
        };
        let is_whole = is_taught || ocr.is_for_screens() && is_one_line;
        let views = match is_whole {
            true => &[View::Whole, View::Color, View::Grey][..],
            false => &[View::Color, View::Grey, View::Loose],
        };
        // A recogniser for documents finds text in any texture, so at first it counts only where the detector agrees.
        let (mut has_text, is_trusted) =
            (!boxes.is_empty(), is_whole || self.knows_font || !boxes.is_empty());
        if bands.is_empty() {
            let tracked = self.track.as_ref().and_then(|track| track.band.intersect(crop.bounds()));
            bands.push(tracked.unwrap_or(crop.bounds()));
        }

        let (mut selected, mut unselected) = (Vec::new(), Vec::new());
        for &view in views {
            let bands = if view == View::Whole { &[crop.bounds()][..] } else { &bands };
            let lines = bands.iter().map(|&band| self.recognize(ocr, crop, band, view));
            let lines = lines.collect::<Result<Vec<_>, _>>()?;
            let least = if is_trusted { 0.5 } else { SURE };
            has_text |= lines
                .iter()
                .any(|line| line.text().contains(char::is_alphanumeric) && line.confidence() >= least);
            let shared: Vec<_> = lines.iter().cloned().map(Arc::new).collect();
            let decode = |field: Field| Decoded {
                candidates: Candidates::of(&field, &lines, &self.kind),
                line: shared[field.line].clone(),
                band: bands[field.line],
                view,
                field,
            };
            match self.selector.select(&lines) {
                Selection::One(field) => selected.push(decode(field)),
                // Another view may read the pinned label better.
                Selection::Absent if self.selector.pin.is_some() => continue,
                Selection::Absent => return Ok(Outcome::Null(Absence::NotShown)),
                Selection::Several(fields) => unselected.extend(fields.into_iter().map(decode)),
            }
            let Some(pooled) = Decoded::pooled(&selected, ocr.is_for_screens())
                .filter(|_| is_trusted && unselected.is_empty())
            else {
                continue;
            };
            if let Some(outcome) = self.judge(&pooled, crop) {
                return Ok(outcome);
            }
        }
        let pooled = Decoded::pooled(&selected, ocr.is_for_screens());
        if let Some(why) = pooled.as_ref().and_then(|pooled| self.damage(pooled, crop)) {
            return Ok(Outcome::Null(why));
        }
        if !has_text && self.knows_font || pooled.is_none() && self.selector.pin.is_some() {
            return Ok(Outcome::Null(Absence::NotShown));
        }
        let options = pooled.into_iter().chain(unselected).collect();
        Ok(Outcome::Doubt(Doubt { crop: crop.clone(), options, is_blank: !has_text }))
    }

    /// Settles a doubt with the model's answer. `None` if nothing settles it.
    pub fn weigh(&mut self, doubt: &Doubt, answer: &Answer) -> Option<Candidate> {
        let confidence = answer.confidence.unwrap_or(UNSTATED_CONFIDENCE);
        let answer = Candidate { value: answer.value.clone(), text: answer.text.clone(), confidence };
        let (verdict, source) = weighing::weigh(doubt, &answer)?;
        if verdict.confidence < self.least_confidence {
            return None;
        }
        if let Some(source) = source {
            if self.padding.is_short(&verdict.text) {
                return None;
            }
            if candidates::same(&verdict.value, &answer.value) && source.gives(&answer) {
                let named =
                    doubt.options.iter().filter(|other| other.view == source.view && other.gives(&answer));
                if named.count() == 1 {
                    self.selector.remember(&source.field);
                }
                self.glyphs.learn(&doubt.crop, &source.line, source.characters(), &verdict.text);
            }
            self.accept(source, &verdict, &doubt.crop);
        }
        Some(verdict)
    }

    /// Learns the glyphs of a crop that says `text`, and returns all the characters that were ever taught.
    pub fn teach(&mut self, ocr: &Ocr, crop: &Picture, text: &str) -> Result<String, TeachError> {
        // The crop may hold an icon or a label beside the text, which the recogniser can tell from a number.
        let line = [View::Whole.recognize(ocr, crop, crop.bounds())?];
        let numbers = fields::numbers(&line, &self.kind, true);
        let places = numbers.into_iter().map(|field| &line[0].characters[field.characters]);
        self.glyphs.teach(crop, places, text)?;
        self.track = None;
        Ok(self.glyphs.taught())
    }

    /// Reads the tracked line alone, and gives its value if that is sure and the line has kept its form.
    fn follow(&mut self, ocr: &Ocr, crop: &Picture) -> Result<Option<Outcome>, OcrError> {
        let Some(track) = self.track.as_ref().filter(|track| track.covers(crop)) else { return Ok(None) };
        let line = self.recognize(ocr, crop, track.band, track.view)?;
        if !track.has_form_of(&line) {
            return Ok(None);
        }
        let candidates = Candidates::of(&track.field, std::slice::from_ref(&line), &self.kind);
        let Track { band, view, ref field, .. } = *track;
        Ok(self.judge(&Decoded { candidates, field: field.clone(), line: Arc::new(line), band, view }, crop))
    }

    /// The outcome, if the field is clear enough to give one.
    fn judge(&mut self, decoded: &Decoded, crop: &Picture) -> Option<Outcome> {
        if decoded.candidates.nothing() >= SURE && (self.knows_font || decoded.field.is_typed) {
            return Some(Outcome::Null(Absence::NotShown));
        }
        let least = SURE.max(self.least_confidence);
        let sure = decoded.candidates.best().filter(|best| best.confidence >= least)?.clone();
        if self.is_cut_off(decoded, crop) {
            return Some(Outcome::Null(Absence::CutOff));
        }
        if self.padding.is_short(&sure.text) {
            self.padding.note(&sure.text);
            return Some(Outcome::Null(Absence::Covered));
        }
        self.accept(decoded, &sure, crop);
        Some(Outcome::Sure(sure))
    }

    /// Why a number that stays in doubt cannot be whole. The model would read the part that is left.
    fn damage(&self, decoded: &Decoded, crop: &Picture) -> Option<Absence> {
        let is_damaged =
            decoded.candidates.legible() < 0.5 && decoded.characters().iter().any(|c| c.value == UNREADABLE);
        if self.is_cut_off(decoded, crop) {
            return Some(Absence::CutOff);
        }
        (is_damaged && self.knows_font && decoded.field.is_typed).then_some(Absence::Covered)
    }

    fn is_cut_off(&self, decoded: &Decoded, crop: &Picture) -> bool {
        let span = Span::of(decoded.characters(), crop.width());
        if let Some(((pin, _), span)) = self.selector.pin.as_ref().zip(span) {
            return (0..2).any(|side| pin.open_edges[side] && span.touches(side));
        }
        span.filter(|_| decoded.field.is_typed).is_some_and(|span| {
            let has_slid =
                self.kind.is_numeral() && self.span.is_some_and(|before| span.has_slid_out(&before));
            has_slid || span.ends_in_a_fragment() && decoded.candidates.legible() < 0.5
        })
    }

    fn accept(&mut self, decoded: &Decoded, value: &Candidate, crop: &Picture) {
        self.knows_font = true;
        if self.kind.is_numeral() {
            self.padding.note(&value.text);
        }
        self.span = Span::of(decoded.characters(), crop.width());
        self.track = Track::of(decoded, crop);
    }

    fn recognize(&self, ocr: &Ocr, crop: &Picture, band: Rect, view: View) -> Result<Line, OcrError> {
        Ok(self.glyphs.apply(crop, view.recognize(ocr, crop, band)?))
    }
}

/// Whether some boxes lie across each other, as lines never do. They are then pieces of large glyphs.
fn are_fragments(bands: &[Rect]) -> bool {
    let cross =
        |a: &Rect, b: &Rect| a.intersect(*b).is_some_and(|both| 2 * both.height > a.height.min(b.height));
    bands.iter().enumerate().any(|(at, a)| bands[..at].iter().any(|b| cross(a, b)))
}

fn widened(rect: Rect) -> Rect {
    let reach = REACH * rect.height;
    Rect { x: rect.x - reach as i32, width: rect.width + 2 * reach, ..rect }
}
