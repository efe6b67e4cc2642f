//! The change gate, which decides whether a crop needs a new reading.

mod boxes;
mod feedback;
mod glyphs;
mod noise;

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

pub(super) use self::boxes::Boxes;
pub use self::feedback::ReadFeedback;
use self::{
    glyphs::{Glyphs, Planes, Style},
    noise::{Noise, Peaks},
};
use crate::{
    capture::Placement,
    picture::{Picture, Rect},
    spec::{GateMode, Task, WatchSpec},
    value::Kind,
};

/// A larger crop is a scene and not a value, unless the watch names a text colour.
const LARGEST_VALUE: usize = 1 << 18;
/// The most earlier crops kept, and the most pixels in all of them.
const REMEMBERED: usize = 64;
const REMEMBERED_PIXELS: usize = 1 << 18;
/// How many of them are compared with a new crop.
const CANDIDATES: usize = 2;
/// How long a reading may stand for other pixels than its own. The comparison of glyphs can miss a
/// faint sign, and this bounds the time for which that would pass as fresh.
const TOLERANCE: Duration = Duration::from_secs(20);

pub(super) struct Gate {
    /// Whether the pixels of a still scene differ from frame to frame, as in video.
    pub is_noisy: bool,
    rect: Option<Rect>,
    ignore: Vec<Rect>,
    style: Style,
    scope: Scope,
    /// The last crop let through. New crops are compared with it and not with their predecessor, so that
    /// a slow drift adds up to a change.
    analysed: Option<Analysed>,
    /// Crops that were let through before it, newest first.
    earlier: VecDeque<Analysed>,
    /// When `analysed` first stood for a crop with other pixels.
    tolerated_since: Option<Instant>,
    /// `None` where every change counts, however faint.
    noise: Option<Noise>,
    /// How `analysed` differs from the crop before it, and that crop's reading. If both show one value, it is noise.
    noise_sample: Option<(Peaks, ReadFeedback)>,
}

/// When glyphs are compared, and not just pixels.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Never,
    Always,
    /// Only while the value is mostly digits, as a clock is. It holds whether the last reading was.
    Digits(bool),
}

struct Analysed {
    crop: Picture,
    placement: Placement,
    glyphs: Option<Glyphs>,
    feedback: ReadFeedback,
    /// Whether it took the place of a crop with the same glyphs.
    is_retry: bool,
}

/// A crop to read.
pub(super) struct Admitted {
    /// The one just seen, or an earlier one with its glyphs, which the answer cache knows.
    pub crop: Picture,
    pub feedback: ReadFeedback,
}

impl Gate {
    pub fn new(spec: &WatchSpec) -> Self {
        let style = Style { color: spec.text_color, numeric: spec.question.kind.is_numeral() };
        let scope = match spec.question.kind {
            _ if spec.gate == GateMode::Exact || spec.question.task == Task::Answer => Scope::Never,
            Kind::Bar(_) => Scope::Never,
            _ if style.numeric || style.color.is_some() => Scope::Always,
            Kind::Text | Kind::Pattern(_) | Kind::Duration(_) => Scope::Digits(false),
            _ => Scope::Never,
        };
        let (rect, ignore) = (spec.rect, spec.ignore.clone());
        let noise = (spec.gate == GateMode::Auto && spec.question.task == Task::Read).then(Noise::default);
        Self {
            is_noisy: false,
            noise,
            noise_sample: None,
            rect,
            ignore,
            style,
            scope,
            analysed: None,
            earlier: VecDeque::new(),
            tolerated_since: None,
        }
    }

    /// The crop to read, or `None` if the reading of the last one still holds.
    pub fn admit(&mut self, crop: &Picture, placement: Placement, now: Instant) -> Option<Admitted> {
        let is_overdue = self.tolerated_since.take_if(|since| now - *since >= TOLERANCE).is_some();
        let boxes = Boxes::place(&self.ignore, self.rect, crop, placement);
        let comparable = |old: &Analysed| old.placement == placement && old.crop.size() == crop.size();
        if self
            .analysed
            .as_ref()
            .is_some_and(|old| comparable(old) && crop.equals_outside(&old.crop, boxes.rects()))
        {
            return None;
        }
        // Only readings of one value can teach the gate a source's noise. For a scene it takes the most that noise can be.
        let learns_noise = self.noise.is_some() && area(crop) <= LARGEST_VALUE;
        let is_faint = |old: &Analysed| comparable(old) && Peaks::between(&old.crop, crop).is_some();
        if self.is_noisy && !learns_noise && !is_overdue && self.analysed.as_ref().is_some_and(is_faint) {
            self.tolerated_since.get_or_insert(now);
            return None;
        }
        let sample = self.analysed.as_ref().filter(|old| learns_noise && comparable(old));
        let sample = sample.and_then(|old| Some((Peaks::between(&old.crop, crop)?, old.feedback.clone())));
        if !is_overdue && sample.as_ref().is_some_and(|(peaks, feedback)| self.is_noise(*peaks, feedback)) {
            self.tolerated_since.get_or_insert(now);
            return None;
        }
        let by_glyphs = self.compares_glyphs() && !is_overdue;
        let glyphs = self.glyphs(crop, &boxes);

        let mut matching = None;
        if let Some(new) = glyphs.as_ref().filter(|_| by_glyphs) {
            let has_same_glyphs = |old: &Analysed| {
                comparable(old) && old.glyphs.as_ref().is_some_and(|old| old.same(new, self.style))
            };
            if let Some(old) = self.analysed.as_ref().filter(|old| has_same_glyphs(old)) {
                if !old.is_worth_replacing(new) {
                    self.tolerated_since.get_or_insert(now);
                    return None;
                }
                matching = self.analysed.take();
            } else if let Some(at) = self.likeliest(new).find(|&at| has_same_glyphs(&self.earlier[at])) {
                matching = self.earlier.remove(at);
            }
        }
        let is_retry = matching.is_some();
        let reused = matching.filter(|old| glyphs.as_ref().is_some_and(|new| !old.is_worth_replacing(new)));
        let next = reused.unwrap_or_else(|| Analysed {
            crop: crop.clone(),
            placement,
            glyphs,
            feedback: ReadFeedback::default(),
            is_retry,
        });
        self.forget();
        self.noise_sample = sample;
        self.tolerated_since = (next.crop != *crop).then_some(now);
        let Analysed { crop, feedback, .. } = self.analysed.insert(next);
        Some(Admitted { crop: crop.clone(), feedback: feedback.clone() })
    }

    /// Lets the next crop through, whatever it shows.
    pub fn forget(&mut self) {
        self.noise_sample = None;
        let Some(old) = self.analysed.take().filter(|old| old.glyphs.is_some()) else { return };
        self.earlier.push_front(old);
        let mut pixels = 0;
        let fits = self.earlier.iter().take(REMEMBERED).take_while(|old| {
            pixels += area(&old.crop);
            pixels <= REMEMBERED_PIXELS
        });
        let kept = fits.count();
        self.earlier.truncate(kept);
    }

    /// Whether a crop that was turned away might now be let through, because its reading was poor or
    /// has stood for it too long.
    pub fn wants_pixels(&self, now: Instant) -> bool {
        self.tolerated_since.is_some_and(|since| now - since >= TOLERANCE)
            || self.analysed.as_ref().is_some_and(|old| old.glyphs.is_some() && old.feedback.is_doubtful())
    }

    /// Whether a crop differs from `analysed`, whose reading this is, by no more than the source's noise.
    fn is_noise(&mut self, peaks: Peaks, reading: &ReadFeedback) -> bool {
        let Some(noise) = &mut self.noise else { return false };
        if let Some((sample, _)) = self.noise_sample.take_if(|(_, earlier)| earlier.agrees_with(reading)) {
            noise.learn(sample);
        }
        !reading.is_doubtful() && noise.explains(peaks)
    }

    fn compares_glyphs(&mut self) -> bool {
        if let Scope::Digits(digits) = &mut self.scope {
            let mut newest_first = self.analysed.iter().chain(&self.earlier);
            *digits = newest_first.find_map(|old| old.feedback.shows_digits()).unwrap_or(*digits);
        }
        matches!(self.scope, Scope::Always | Scope::Digits(true))
    }

    fn glyphs(&self, crop: &Picture, boxes: &Boxes) -> Option<Glyphs> {
        let is_value = self.style.color.is_some() || area(crop) <= LARGEST_VALUE;
        (self.scope != Scope::Never && is_value && area(crop) > 0).then(|| {
            Glyphs::new(
                Planes::new(crop.rgb(), crop.width() as usize, boxes.mask(crop).as_deref()),
                self.style,
            )
        })
    }

    /// The indices of the earlier crops that were read, and look most like this one.
    fn likeliest(&self, new: &Glyphs) -> impl Iterator<Item = usize> + use<> {
        let read = self.earlier.iter().enumerate().filter(|(_, old)| old.feedback.is_given());
        let mut ranked: Vec<_> =
            read.filter_map(|(at, old)| Some((old.glyphs.as_ref()?.unlikeness(new), at))).collect();
        ranked.sort_unstable();
        ranked.into_iter().take(CANDIDATES).map(|(_, at)| at)
    }
}

impl Analysed {
    /// Whether a crop with the same glyphs is so much clearer that it should be read too. Without this,
    /// the reading of one hard frame would stand for all the clean ones after it.
    fn is_worth_replacing(&self, new: &Glyphs) -> bool {
        let least_contrast_percent = match (self.feedback.is_doubtful(), self.is_retry) {
            (true, false) => 95,
            (true, true) => 125,
            (false, _) => 200,
        };
        let old = self.glyphs.as_ref().map_or(0, |old| u32::from(old.contrast));
        100 * u32::from(new.contrast) > least_contrast_percent * old
    }
}

fn area(crop: &Picture) -> usize {
    crop.rgb().len() / 3
}
