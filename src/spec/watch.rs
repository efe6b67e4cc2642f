//! A watch whose keys have passed their checks.

use std::{fmt, ops::RangeInclusive, time::Duration};

use super::{question::Question, task::Task, video::Video};
use crate::picture::Rect;

/// The times that may lie between a watch's looks.
pub const EVERY: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_hours(24);

/// A region of the screen, and a question about it.
#[derive(Clone, Debug, PartialEq)]
pub struct WatchSpec {
    pub name: String,
    pub target: Target,
    /// `None` is the whole source, unless `finds_rect` is set.
    pub rect: Option<Rect>,
    /// Whether the rect is found from the question.
    pub finds_rect: bool,
    pub every: Duration,
    pub question: Question,
    /// The `task` key. It is kept so that a watch without one gets a new default with a new question.
    pub named_task: Option<Task>,
    pub text_color: Option<[u8; 3]>,
    /// Boxes whose changes do not count, relative to `rect`.
    pub ignore: Vec<Rect>,
    pub gate: GateMode,
    pub focus: Focus,
    /// How long a value must hold before clients get it.
    pub settle: Duration,
    pub max_tokens: Option<u32>,
    pub detail: Detail,
    pub paused: bool,
}

impl WatchSpec {
    /// Whether it looks at all of a window or display.
    pub fn is_whole(&self) -> bool {
        self.rect.is_none() && !self.finds_rect
    }

    /// Whether the two differ at most in `paused`, so that what is known of one holds for the other.
    pub fn equals_but_for_pause(&self, other: &Self) -> bool {
        *self == Self { paused: self.paused, ..other.clone() }
    }
}

/// What the change gate compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum GateMode {
    /// Other glyphs, where a number or a clock is read or a text colour is named; otherwise any pixel
    Auto,
    /// Any pixel
    Exact,
}

/// Which part of its region a watch shows the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Focus {
    /// All of it
    All,
    /// All of it at first, and then the part that changed
    Changes,
}

/// The display, window or video that a watch looks at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Target {
    #[default]
    MainDisplay,
    /// Counts from 1, as `glanced sources` lists them.
    DisplayNumber(u32),
    DisplayName(String),
    /// A part of a title or app name, in any letter case.
    Window(String),
    Video(Video),
}

impl Target {
    pub fn is_display(&self) -> bool {
        !matches!(self, Self::Window(_) | Self::Video(_))
    }

    pub fn is_video(&self) -> bool {
        matches!(self, Self::Video(_))
    }

    /// This target, unless it is `known` with its password masked, as a client has it from a status.
    pub fn unmasked_by(self, known: &Self) -> Self {
        match (known, &self) {
            (Self::Video(video), Self::Video(shown)) if video.is_shown_as(shown) => known.clone(),
            _ => self,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MainDisplay => write!(f, "main display"),
            Self::DisplayNumber(number) => write!(f, "display {number}"),
            Self::DisplayName(name) => write!(f, "display {name:?}"),
            Self::Window(text) => write!(f, "window {text:?}"),
            Self::Video(video) => write!(f, "video {:?}", video.to_string()),
        }
    }
}

/// How finely a request's pictures are shown to the model. It is part of every cache key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Detail {
    /// The most soft tokens that one view may cost; by default the checkpoint's own figure.
    pub image_tokens: Option<u32>,
    /// Whether a large picture is cut into tiles, or shrunk to one view.
    pub tiles: bool,
}

impl Default for Detail {
    fn default() -> Self {
        Self { image_tokens: None, tiles: true }
    }
}
