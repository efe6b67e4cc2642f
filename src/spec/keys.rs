//! The keys of a watch as a user gave them, and the checks that turn them into a [`WatchSpec`].

use std::time::Duration;

use serde::Deserialize;

use super::{
    error::{KeyError, color, count, variant, within},
    kind::{TypeKeys, TypeName},
    question::Question,
    rect_key::{RectKey, checked_rect},
    task::Task,
    time,
    video::Video,
    watch::{Detail, EVERY, Focus, GateMode, Target, WatchSpec},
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
    pub video: Option<String>,
    pub rect: Option<RectKey>,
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
    #[serde(deserialize_with = "variant")]
    pub focus: Option<Focus>,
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
            focus: Some(Focus::Changes),
            tiles: Some(false),
            ..WatchKeys::default()
        };
        keys.resolve().expect("the built-in watch is valid")
    }
}

impl WatchKeys {
    /// Checks every key, and fills in the defaults.
    pub fn resolve(self) -> Result<WatchSpec, KeyError> {
        let rect = match &self.rect {
            Some(RectKey::Numbers(numbers)) => Some(checked_rect("rect", numbers)?),
            Some(RectKey::Auto) | None => None,
        };
        let spec = WatchSpec {
            name: self.name()?,
            target: self.target()?,
            rect,
            finds_rect: self.rect == Some(RectKey::Auto),
            every: time::check("every", self.every.unwrap_or(Duration::from_secs(1)), EVERY)?,
            question: self.question()?,
            named_task: self.task,
            text_color: self.text_color.as_deref().map(|text| color("text_color", text)).transpose()?,
            ignore: self.ignore(rect)?,
            gate: self.gate.unwrap_or(GateMode::Auto),
            focus: self.focus.unwrap_or(Focus::All),
            settle: time::check("settle", self.settle.unwrap_or_default(), Duration::ZERO..=*EVERY.end())?,
            max_tokens: count("max_tokens", self.max_tokens, limits::ANSWER_TOKENS.most)?,
            detail: Detail {
                image_tokens: count("image_tokens", self.image_tokens, limits::IMAGE_TOKENS.most)?,
                tiles: self.tiles.unwrap_or(Detail::default().tiles),
            },
            paused: self.paused,
        };
        check_combination(&spec).map(|()| spec)
    }

    fn question(&self) -> Result<Question, KeyError> {
        let (text, Self { kind, choices, min, max, decimal, direction, fill_color, pattern, schema, .. }) =
            (self.ask()?, self.clone());
        let kind =
            TypeKeys { name: kind, choices, min, max, decimal, direction, fill_color, pattern, schema }
                .resolve()?;
        let task = match self.task {
            Some(named) => named,
            None if self.rect == Some(RectKey::Auto) => Task::Read,
            None if self.focus == Some(Focus::Changes) => Task::Answer,
            None => Task::implied(&kind, &text, self.text_color.is_some()),
        };
        let mut question = Question { task, ..Question::new(text, kind) };
        question.is_about_all_text |= self.task == Some(Task::Read) && self.rect.is_none();
        question.with_min_confidence(self.min_confidence)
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
            (None, None) if let Some(video) = &self.video => Video::parse(video).map(Target::Video),
            _ if self.video.is_some() => {
                Err(KeyError::new("video", "a watch has one of `window`, `display` and `video`"))
            }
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
            let ignored = checked_rect("ignore", numbers)?;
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

/// Refuses keys that do not go together.
fn check_combination(spec: &WatchSpec) -> Result<(), KeyError> {
    let (key, problem) = if spec.finds_rect && !spec.question.suits_ocr() {
        ("rect", "\"auto\" finds only a written text, number, duration or choice; give [x, y, width, height]")
    } else if spec.finds_rect && !spec.ignore.is_empty() {
        ("ignore", "needs a fixed `rect`, from whose corner its boxes count")
    } else if spec.focus == Focus::Changes && spec.question.task != Task::Answer {
        ("focus", "\"changes\" goes only with task = \"answer\"")
    } else {
        return Ok(());
    };
    Err(KeyError::new(key, problem))
}
