//! The keys of a watch as a user gave them, and the checks that turn them into a [`WatchSpec`].

use std::time::Duration;

use serde::Deserialize;

use super::{
    error::{KeyError, color, count, variant, within},
    kind::{TypeKeys, TypeName},
    question::Question,
    task::Task,
    time,
    watch::{Detail, EVERY, GateMode, Target, WatchSpec},
};
use crate::{
    limits,
    picture::Rect,
    value::{Direction, Value},
};

/// The keys of a `[[watch]]`, unchecked. `docs/config.md` says what each means.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that starts with [[watch]]")]
pub struct WatchKeys {
    pub name: String,
    pub window: Option<String>,
    pub display: Option<DisplayKey>,
    /// x, y, width and height.
    pub rect: Option<Vec<i64>>,
    #[serde(deserialize_with = "time::deserialize")]
    pub every: Option<Duration>,
    pub ask: String,
    #[serde(deserialize_with = "variant")]
    pub task: Option<Task>,
    #[serde(rename = "type", deserialize_with = "variant")]
    pub kind: Option<TypeName>,
    pub choices: Vec<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub decimal: Option<String>,
    #[serde(deserialize_with = "variant")]
    pub direction: Option<Direction>,
    pub fill_color: Option<String>,
    pub pattern: Option<String>,
    /// A table, or a string of JSON.
    pub schema: Option<Value>,
    pub min_confidence: Option<f64>,
    /// Such as "#ff0000".
    pub text_color: Option<String>,
    pub ignore: Vec<Vec<i64>>,
    #[serde(deserialize_with = "variant")]
    pub gate: Option<GateMode>,
    #[serde(deserialize_with = "time::deserialize")]
    pub settle: Option<Duration>,
    pub max_tokens: Option<u32>,
    pub image_tokens: Option<u32>,
    pub tiles: Option<bool>,
    pub paused: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a display's number, from 1, or its name")]
pub enum DisplayKey {
    Number(u32),
    Name(String),
}

impl WatchSpec {
    /// The built-in watch, which runs when there is no config file.
    pub fn whole_screen() -> Self {
        let keys = WatchKeys {
            name: "screen".to_owned(),
            every: Some(Duration::from_secs(10)),
            ask: "Describe what is on the screen.".to_owned(),
            tiles: Some(false),
            ..WatchKeys::default()
        };
        keys.resolve().expect("the built-in watch is valid")
    }
}

impl WatchKeys {
    /// Checks every key, and fills in the defaults.
    pub fn resolve(self) -> Result<WatchSpec, KeyError> {
        let rect = self.rect.as_deref().map(|numbers| rect("rect", numbers)).transpose()?;
        Ok(WatchSpec {
            name: self.name()?,
            target: self.target()?,
            rect,
            every: time::check("every", self.every.unwrap_or(Duration::from_secs(1)), EVERY)?,
            question: self.question()?,
            named_task: self.task,
            text_color: self.text_color.as_deref().map(|text| color("text_color", text)).transpose()?,
            ignore: self.ignore(rect)?,
            gate: self.gate.unwrap_or(GateMode::Auto),
            settle: time::check("settle", self.settle.unwrap_or_default(), Duration::ZERO..=*EVERY.end())?,
            max_tokens: count("max_tokens", self.max_tokens, limits::ANSWER_TOKENS.most)?,
            detail: Detail {
                image_tokens: count("image_tokens", self.image_tokens, limits::IMAGE_TOKENS.most)?,
                tiles: self.tiles.unwrap_or(Detail::default().tiles),
            },
            paused: self.paused,
        })
    }

    fn question(&self) -> Result<Question, KeyError> {
        let (text, Self { kind, choices, min, max, decimal, direction, fill_color, pattern, schema, .. }) =
            (self.ask()?, self.clone());
        let kind =
            TypeKeys { name: kind, choices, min, max, decimal, direction, fill_color, pattern, schema }
                .resolve()?;
        let task = self.task.unwrap_or_else(|| Task::implied(&kind, &text, self.text_color.is_some()));
        Question { task, ..Question::new(text, kind) }.with_min_confidence(self.min_confidence)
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
            (None, Some(DisplayKey::Number(number))) => numbered(*number),
            (None, Some(DisplayKey::Name(name))) => match name.trim().parse() {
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
