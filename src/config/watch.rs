//! A watch as a file or a client describes it, and the one check that both go through.

use std::{ops::RangeInclusive, time::Duration};

use serde::Deserialize;

use super::error::{KeyError, count, one_of, within};
use crate::{
    capture::Target,
    limits,
    model::Detail,
    picture::Rect,
    value::{Finite, Kind, Value},
};

pub const EVERY: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_secs(24 * 60 * 60);
const SETTLE: RangeInclusive<Duration> = Duration::ZERO..=*EVERY.end();
const GATES: [(&str, GateMode); 2] = [("auto", GateMode::Auto), ("exact", GateMode::Exact)];

/// The keys of a `[[watch]]`, unchecked.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that starts with [[watch]]")]
pub struct RawWatch {
    pub name: String,
    pub window: Option<String>,
    pub display: Option<RawDisplay>,
    /// x, y, width and height.
    pub rect: Option<Vec<i64>>,
    /// Such as "500ms".
    pub every: Option<String>,
    pub ask: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub choices: Vec<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub pattern: Option<String>,
    /// A table, or a string of JSON.
    pub schema: Option<Value>,
    pub min_confidence: Option<f64>,
    /// Such as "#ff0000".
    pub text_color: Option<String>,
    pub ignore: Vec<Vec<i64>>,
    pub gate: Option<String>,
    /// Such as "300ms".
    pub settle: Option<String>,
    pub max_tokens: Option<u32>,
    pub image_tokens: Option<u32>,
    pub tiles: Option<bool>,
    pub paused: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a display's number, from 1, or its name")]
pub enum RawDisplay {
    Number(u32),
    Name(String),
}

/// A watch that has passed [`RawWatch::resolve`].
#[derive(Clone, Debug, PartialEq)]
pub struct WatchConfig {
    pub name: String,
    pub target: Target,
    /// `None` is the whole source.
    pub rect: Option<Rect>,
    pub every: Duration,
    pub ask: String,
    pub kind: Kind,
    pub min_confidence: Option<Finite>,
    pub text_color: Option<[u8; 3]>,
    /// Relative to `rect`.
    pub ignore: Vec<Rect>,
    pub gate: GateMode,
    /// How long a value must hold before clients get it.
    pub settle: Duration,
    pub max_tokens: Option<u32>,
    pub detail: Detail,
    pub paused: bool,
}

/// What the gate compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GateMode {
    /// Glyphs where the watch is known to be about glyphs, and otherwise pixels.
    Auto,
    Exact,
}

impl WatchConfig {
    pub(super) fn whole_screen() -> Self {
        let raw = RawWatch {
            name: "screen".to_owned(),
            every: Some("10s".to_owned()),
            ask: "Describe what is on the screen.".to_owned(),
            tiles: Some(false),
            ..RawWatch::default()
        };
        raw.resolve().expect("the built-in watch is valid")
    }
}

impl RawWatch {
    pub fn resolve(self) -> Result<WatchConfig, KeyError> {
        let rect = self.rect.as_deref().map(|numbers| rect("rect", numbers)).transpose()?;
        Ok(WatchConfig {
            name: self.name()?,
            target: self.target()?,
            rect,
            every: self
                .every
                .as_deref()
                .map_or(Ok(Duration::from_secs(1)), |text| time("every", text, EVERY))?,
            ask: self.ask()?,
            kind: self.kind()?,
            min_confidence: self.min_confidence()?,
            text_color: self.text_color.as_deref().map(color).transpose()?,
            ignore: self.ignore(rect)?,
            gate: one_of("gate", self.gate.as_deref().unwrap_or("auto"), &GATES)?,
            settle: self.settle.as_deref().map_or(Ok(Duration::ZERO), |text| time("settle", text, SETTLE))?,
            max_tokens: count("max_tokens", self.max_tokens, limits::ANSWER_TOKENS.most)?,
            detail: Detail {
                image_tokens: count("image_tokens", self.image_tokens, limits::IMAGE_TOKENS.most)?,
                tiles: self.tiles.unwrap_or(Detail::default().tiles),
            },
            paused: self.paused,
        })
    }

    fn name(&self) -> Result<String, KeyError> {
        within("name", limits::NAME_BYTES, self.name.len())?;
        match self.name.trim() {
            "" => Err(KeyError::new("name", "every watch needs one")),
            name if name.contains(char::is_control) => {
                Err(KeyError::new("name", "holds a control character"))
            }
            name => Ok(name.to_owned()),
        }
    }

    fn ask(&self) -> Result<String, KeyError> {
        within("ask", limits::PROMPT_BYTES, self.ask.len())?;
        match self.ask.trim() {
            "" => Err(KeyError::new("ask", "every watch needs a question")),
            // TOML keeps a file's own line ends in a string of several lines.
            ask => Ok(ask.replace("\r\n", "\n")),
        }
    }

    pub fn target(&self) -> Result<Target, KeyError> {
        let named = |key, name: &str| {
            within(key, limits::TITLE_BYTES, name.len())?;
            match name.trim() {
                "" => Err(KeyError::new(key, "is empty; `glanced sources` lists the names")),
                name => Ok(name.to_owned()),
            }
        };
        let numbered = |number| match number {
            0 => Err(KeyError::new("display", "displays count from 1")),
            _ => Ok(Target::DisplayNumber(number)),
        };
        match (&self.window, &self.display) {
            (Some(_), Some(_)) => {
                Err(KeyError::new("display", "a watch has a `window` or a `display`, not both"))
            }
            (Some(window), None) => named("window", window).map(Target::Window),
            (None, Some(RawDisplay::Number(number))) => numbered(*number),
            (None, Some(RawDisplay::Name(name))) => match name.trim().parse() {
                Ok(number) => numbered(number),
                Err(_) => named("display", name).map(Target::DisplayName),
            },
            (None, None) => Ok(Target::MainDisplay),
        }
    }

    fn ignore(&self, watched: Option<Rect>) -> Result<Vec<Rect>, KeyError> {
        within("ignore", limits::IGNORE_BOXES, self.ignore.len())?;
        let check = |numbers: &Vec<i64>| {
            let ignored = rect("ignore", numbers)?;
            let Some(whole) = watched.map(|watched| Rect { x: 0, y: 0, ..watched }) else {
                return Ok(ignored);
            };
            let problem = match ignored.intersect(whole) {
                None => "lies outside `rect`; a box counts from the rect's top left corner",
                Some(common) if common == whole => "covers all of `rect`, so no change would be seen",
                Some(_) => return Ok(ignored),
            };
            Err(KeyError::new("ignore", format!("{ignored} {problem}")))
        };
        self.ignore.iter().map(check).collect()
    }
}

fn rect(key: &'static str, numbers: &[i64]) -> Result<Rect, KeyError> {
    let &[x, y, width, height] = numbers else {
        return Err(KeyError::new(
            key,
            format!("needs [x, y, width, height], not {} numbers", numbers.len()),
        ));
    };
    if width < 1 || height < 1 {
        return Err(KeyError::new(key, format!("{numbers:?} is empty; width and height must be at least 1")));
    }
    let fit = |n| i32::try_from(n).map_err(|_| KeyError::new(key, format!("{n} lies beyond any screen")));
    Ok(Rect {
        x: fit(x)?,
        y: fit(y)?,
        width: fit(width)?.unsigned_abs(),
        height: fit(height)?.unsigned_abs(),
    })
}

fn time(key: &'static str, text: &str, range: RangeInclusive<Duration>) -> Result<Duration, KeyError> {
    match super::parse_time(text) {
        Ok(time) if range.contains(&time) => Ok(time),
        Ok(_) => {
            let (least, most) = (range.start().as_millis(), range.end().as_secs() / 3600);
            Err(KeyError::new(key, format!("must be from {least}ms to {most}h, not {text:?}")))
        }
        Err(_) => Err(KeyError::new(key, format!("{text:?} is not a time such as \"500ms\" or \"2s\""))),
    }
}

fn color(text: &str) -> Result<[u8; 3], KeyError> {
    let digits = text.trim().trim_start_matches('#');
    let digits = match digits.len() {
        3 => digits.chars().flat_map(|digit| [digit; 2]).collect(),
        _ => digits.to_owned(),
    };
    let mut rgb = [0; 3];
    hex::decode_to_slice(digits, &mut rgb)
        .map_err(|_| KeyError::new("text_color", format!("{text:?} is not a colour such as \"#ff0000\"")))?;
    Ok(rgb)
}
