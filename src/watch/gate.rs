//! Decides whether a crop needs a new reading.

mod boxes;
mod glyphs;
mod verdict;

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

pub(super) use self::verdict::Verdict;
use self::{
    boxes::Boxes,
    glyphs::{Glyphs, Planes, Style},
};
use crate::{
    capture::Placement,
    config::{GateMode, WatchConfig},
    picture::{Picture, Rect},
    value::{Kind, is_count},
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
    rect: Option<Rect>,
    ignore: Vec<Rect>,
    style: Style,
    scope: Scope,
    /// The last crop let through, and not the last one seen, so that slow drift adds up.
    analysed: Option<Analysed>,
    /// Newest first.
    earlier: VecDeque<Analysed>,
    /// When `analysed` first stood for a crop with other pixels.
    tolerated_since: Option<Instant>,
}

/// When glyphs are compared, and not just pixels.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Never,
    Always,
    /// While the value is short text such as a clock, which the last reading was or was not.
    Figures(bool),
}

struct Analysed {
    crop: Picture,
    placement: Placement,
    glyphs: Option<Glyphs>,
    verdict: Verdict,
    /// Whether it took the place of a crop with the same glyphs.
    is_retry: bool,
}

/// A crop to read.
pub(super) struct Admitted {
    /// The one just seen, or an earlier one with its glyphs, which the answer cache knows.
    pub crop: Picture,
    pub verdict: Verdict,
}

impl Gate {
    pub fn new(config: &WatchConfig) -> Self {
        let style = Style {
            color: config.text_color,
            numeric: matches!(config.kind, Kind::Integer(_) | Kind::Number(_)),
        };
        let scope = match config.kind {
            _ if config.gate == GateMode::Exact || is_count(&config.ask) => Scope::Never,
            _ if style.numeric || style.color.is_some() => Scope::Always,
            Kind::Text | Kind::Pattern(_) => Scope::Figures(false),
            _ => Scope::Never,
        };
        let (rect, ignore) = (config.rect, config.ignore.clone());
        Self { rect, ignore, style, scope, analysed: None, earlier: VecDeque::new(), tolerated_since: None }
    }

    /// `None` if the last crop admitted still stands for this one.
    pub fn admit(&mut self, crop: &Picture, placement: Placement, now: Instant) -> Option<Admitted> {
        let is_overdue = self.tolerated_since.take_if(|since| now - *since >= TOLERANCE).is_some();
        let boxes = Boxes::place(&self.ignore, self.rect, crop, placement);
        let comparable = |old: &Analysed| old.placement == placement && old.crop.size() == crop.size();
        if self.analysed.as_ref().is_some_and(|old| comparable(old) && boxes.same_outside(&old.crop, crop)) {
            return None;
        }
        let by_glyphs = self.compares_glyphs() && !is_overdue;
        let glyphs = self.glyphs(crop, &boxes);

        let mut twin = None;
        if let Some(new) = glyphs.as_ref().filter(|_| by_glyphs) {
            let is_twin = |old: &Analysed| {
                comparable(old) && old.glyphs.as_ref().is_some_and(|old| old.same(new, self.style))
            };
            if let Some(old) = self.analysed.as_ref().filter(|old| is_twin(old)) {
                if !old.is_worth_replacing(new) {
                    self.tolerated_since.get_or_insert(now);
                    return None;
                }
                twin = self.analysed.take();
            } else if let Some(at) = self.likeliest(new).find(|&at| is_twin(&self.earlier[at])) {
                twin = self.earlier.remove(at);
            }
        }
        let is_retry = twin.is_some();
        let reused = twin.filter(|old| glyphs.as_ref().is_some_and(|new| !old.is_worth_replacing(new)));
        let next = reused.unwrap_or_else(|| Analysed {
            crop: crop.clone(),
            placement,
            glyphs,
            verdict: Verdict::default(),
            is_retry,
        });
        self.forget();
        self.tolerated_since = (next.crop != *crop).then_some(now);
        let Analysed { crop, verdict, .. } = self.analysed.insert(next);
        Some(Admitted { crop: crop.clone(), verdict: verdict.clone() })
    }

    /// Lets the next crop through, whatever it shows.
    pub fn forget(&mut self) {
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
            || self.analysed.as_ref().is_some_and(|old| old.glyphs.is_some() && old.verdict.is_doubtful())
    }

    fn compares_glyphs(&mut self) -> bool {
        if let Scope::Figures(figures) = &mut self.scope {
            let mut newest_first = self.analysed.iter().chain(&self.earlier);
            *figures = newest_first.find_map(|old| old.verdict.shows_figures()).unwrap_or(*figures);
        }
        matches!(self.scope, Scope::Always | Scope::Figures(true))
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

    /// The places of the earlier crops that were read, and look most like this one.
    fn likeliest(&self, new: &Glyphs) -> impl Iterator<Item = usize> + use<> {
        let read = self.earlier.iter().enumerate().filter(|(_, old)| old.verdict.is_given());
        let mut ranked: Vec<_> =
            read.filter_map(|(at, old)| Some((old.glyphs.as_ref()?.unlikeness(new), at))).collect();
        ranked.sort_unstable();
        ranked.into_iter().take(CANDIDATES).map(|(_, at)| at)
    }
}

impl Analysed {
    /// A reading of a hard frame must not stand for the clean ones after it.
    fn is_worth_replacing(&self, new: &Glyphs) -> bool {
        let least_contrast_percent = match (self.verdict.is_doubtful(), self.is_retry) {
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
