//! `focus = "changes"`: picks the part of a region that the model should be asked about next.
//!
//! Each look is compared with what the model has answered about so far. The largest change that matters
//! is picked, and the others wait for a later look.

use super::gate::ReadFeedback;
use crate::{
    capture::Crop,
    ocr::{Ocr, Page},
    picture::{Change, Picture, Rect, Side},
};

/// A pixel that differs by no more than this many levels has not changed. A video codec does as much.
const TOLERANCE: u8 = 16;
/// A change of more square points than this always matters. It is about thirty characters.
const SMALL: f64 = 1500.0;
/// The most small changes that OCR examines in one look. Any others count as important.
const MOST_EXAMINED: usize = 24;
/// The least margin round a change, in points. It is about two lines of text.
const MARGIN: (u32, u32) = (48, 32);

#[derive(Default)]
pub(super) struct Focus {
    /// The region as the answers so far have told it.
    told: Option<Picture>,
    /// The parts that were picked and have no answer yet, oldest first.
    asked: Vec<(Rect, Picture, ReadFeedback)>,
    /// The part that was picked last, unless that was all of the region.
    last: Option<Rect>,
    /// Whether a change is waiting for its turn.
    pub has_backlog: bool,
}

/// A part to ask about. Its rects are in the pixels of the region.
pub(super) struct Picked {
    pub rect: Rect,
    pub changes: Vec<Rect>,
    pub feedback: ReadFeedback,
}

impl Focus {
    /// `ignored` are the watch's `ignore` boxes. Without `ocr`, only a caret is known not to matter.
    pub fn pick(&mut self, seen: &Crop, ignored: &[Rect], ocr: Option<&Ocr>) -> Option<Picked> {
        let now = &seen.picture;
        let Some(mut told) = self.told.take().filter(|told| told.size() == now.size()) else {
            *self = Self { told: Some(now.clone()), ..Self::default() };
            return Some(self.ask(now, now.bounds(), vec![now.bounds()]));
        };
        self.asked.retain(|(rect, piece, feedback)| {
            if feedback.is_given() {
                told = told.patched([(*rect, piece.clone())]);
            }
            !feedback.is_given() && !feedback.is_abandoned()
        });
        let pieces =
            |rects: &[Rect]| -> Vec<_> { rects.iter().filter_map(|&it| Some((it, now.crop(it)?))).collect() };
        let asked = self.asked.iter().map(|(rect, piece, _)| (*rect, piece.clone()));
        let expected = told.patched(asked.chain(pieces(ignored)));

        let (mut minor, mut major, mut examined) = (Vec::new(), Vec::new(), 0);
        for change in now.changes_since(&expected, TOLERANCE) {
            if change.is_caret(seen.placement.scale) {
                continue;
            }
            let is_small = (change.pixels as f64) <= SMALL * seen.placement.scale.powi(2);
            examined += usize::from(is_small);
            let ocr = ocr.filter(|_| is_small && examined <= MOST_EXAMINED);
            let is_minor = ocr.is_some_and(|ocr| has_same_words(ocr, &expected, now, change));
            if is_minor { &mut minor } else { &mut major }.push(change.rect);
        }
        self.told = Some(told.patched(pieces(&minor)));
        self.has_backlog = !major.is_empty() || !self.asked.is_empty();

        // A part that changes all the time, such as a video, takes turns with the others.
        let is_again = |rect: &&Rect| {
            self.last.is_some_and(|last| last.contains(rect.center()) && rect.area() <= last.area())
        };
        let next = *major.iter().find(|rect| !is_again(rect)).or(major.first())?;
        let rect = grown(seen, next);
        match self.asked.last() {
            // A smaller part that replaced a waiting request would leave the larger one untold.
            Some((waiting, ..)) if waiting.touches(rect) => Some(self.ask(now, rect.hull(*waiting), major)),
            Some((waiting, ..)) if waiting.area() >= rect.area() => None,
            _ => Some(self.ask(now, rect, major)),
        }
    }

    fn ask(&mut self, now: &Picture, rect: Rect, changes: Vec<Rect>) -> Picked {
        let feedback = ReadFeedback::default();
        self.asked.extend(now.crop(rect).map(|piece| (rect, piece, feedback.clone())));
        self.last = Some(rect).filter(|&rect| rect != now.bounds());
        Picked { rect, changes, feedback }
    }
}

/// Whether only digits, signs or small shapes have changed, as in a clock or a spinner.
fn has_same_words(ocr: &Ocr, old: &Picture, new: &Picture, change: Change) -> bool {
    let margin = change.rect.height.clamp(8, 32);
    let words = |picture: &Picture| {
        let text =
            Page::default().read(ocr, &picture.crop(change.rect.grow(2 * margin, margin / 2))?, &[]).ok()?;
        let text = text.to_string().to_lowercase();
        // Only the words that have no digit count, as OCR takes some digits for letters.
        let words = text.split(|c: char| !c.is_alphanumeric());
        Some(words.filter(|it| it.chars().all(char::is_alphabetic) && it.len() > 1).collect::<String>())
    };
    words(old).is_some_and(|old| Some(old) == words(new))
}

/// Grows a change to its window if that is small, as a dialog is, and else to a few whole lines.
fn grown(seen: &Crop, change: Rect) -> Rect {
    let (picture, placement) = (&seen.picture, seen.placement);
    let whole = picture.bounds();
    let window =
        seen.layout.window_at(placement.to_points(change)).map(|&(_, rect)| placement.to_pixels(rect));
    let window = window.and_then(|window| window.hull(change).intersect(whole)).unwrap_or(whole);
    let rect = if 8 * window.area() <= whole.area() || 2 * change.area() >= window.area() {
        window
    } else {
        let (across, down) =
            ((f64::from(MARGIN.0) * placement.scale) as u32, (f64::from(MARGIN.1) * placement.scale) as u32);
        let lines = match picture.background(change.grow(2, 2)) {
            Some(background) if change.height <= 2 * down => {
                let lines = change.grow(0, down).intersect(window).unwrap_or(change);
                let longer = |rect, side| picture.over_ink(rect, side, background, across, window.width);
                [Side::Left, Side::Right].into_iter().fold(lines, longer).grow(across, 0)
            }
            _ if change.height <= 2 * down => change.grow(across, down),
            _ => change.grow(across / 4, down / 4),
        };
        lines.intersect(window).unwrap_or(change)
    };
    if 2 * rect.area() > whole.area() { whole } else { rect }
}
