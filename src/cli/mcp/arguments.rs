//! The tools' arguments. Agents read these comments, as the descriptions in each tool's schema.

use std::time::Duration;

use anyhow::{Result, ensure};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use crate::{
    proto,
    spec::{KeyError, TypeKeys, parse_variant},
};

const LONGEST_WAIT_SECONDS: f64 = 24.0 * 60.0 * 60.0;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadWatch {
    /// The watch's name.
    pub watch: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    #[serde(flatten)]
    pub subject: Subject,
    /// Also gives each line with its rect.
    #[serde(default)]
    pub lines: bool,
}

/// What is looked at. Name a watch, a window or a display.
#[derive(Deserialize, JsonSchema)]
pub struct Subject {
    /// A watch's name.
    pub watch: Option<String>,
    /// A part of a window's title or app name.
    pub window: Option<String>,
    /// A display's number or name.
    pub display: Option<Scalar>,
    /// A part of the window or display, as [x, y, width, height].
    pub rect: Option<(i32, i32, u32, u32)>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ValueType {
    /// Reads the answer as a `value` of this type: text, integer, number, duration (in seconds), bar (0 to 100), boolean or choice.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The possible answers, which imply the type choice.
    #[serde(default)]
    pub choices: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Find {
    /// One short question, in the words of the value's label.
    pub question: String,
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(flatten)]
    pub kind: ValueType,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// One short question.
    pub question: String,
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(flatten)]
    pub kind: ValueType,
    /// The most tokens in the answer.
    pub max_tokens: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchHistory {
    /// Only this watch's readings. It need not exist any more.
    pub watch: Option<String>,
    /// Whole words that the text must all have, in any letter case. There are no operators.
    pub words: Option<String>,
    /// From this time on: a span before now such as 10m or 2d, a local date, or an RFC 3339 time.
    pub since: Option<String>,
    /// Before this time, in the same forms.
    pub until: Option<String>,
    /// For the next page: the lowest id so far.
    pub before_id: Option<u64>,
    /// The most readings to give, from 1 to 1000. The default is 20.
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitFor {
    #[serde(flatten)]
    pub subject: Subject,
    /// The value is greater than this. For watches whose value is a number.
    pub above: Option<f64>,
    /// The value is less than this. For watches whose value is a number.
    pub below: Option<f64>,
    /// The value is this, in any letter case.
    pub equals: Option<Scalar>,
    /// The watch's value, or the window's text, contains this regular expression.
    pub matches: Option<String>,
    /// The model answers yes to this question about the window. Each change costs a call of the model.
    pub question: Option<String>,
    /// The window has not changed for this long, apart from a caret. The default is 2 if there is no other condition.
    pub still_seconds: Option<f64>,
    /// How long the condition must be true. The default is 0.
    pub hold_seconds: Option<f64>,
    /// How long to wait, up to a day. The default is 30.
    pub timeout_seconds: Option<f64>,
}

#[derive(Deserialize, serde::Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Scalar {
    Boolean(bool),
    Number(serde_json::Number),
    Text(String),
}

impl ValueType {
    pub fn resolve(self) -> Result<Option<proto::ValueType>> {
        let Self { kind, choices } = self;
        let Some(name) = kind.or_else(|| (!choices.is_empty()).then(|| "choice".to_owned())) else {
            return Ok(None);
        };
        let name = parse_variant(&name).map_err(|why| KeyError::new("type", why))?;
        Ok(Some(TypeKeys { name: Some(name), choices, ..TypeKeys::default() }.resolve()?.into()))
    }
}

impl WaitFor {
    /// How long the condition must hold, and how long to wait for that.
    pub fn times(&self) -> Result<(Duration, Duration)> {
        let hold = seconds("hold_seconds", self.hold_seconds.unwrap_or(0.0))?;
        Ok((hold, seconds("timeout_seconds", self.timeout_seconds.unwrap_or(30.0))?))
    }
}

pub fn seconds(name: &str, seconds: f64) -> Result<Duration> {
    ensure!(
        (0.0..=LONGEST_WAIT_SECONDS).contains(&seconds),
        "`{name}` must be from 0 to {LONGEST_WAIT_SECONDS}"
    );
    Ok(Duration::from_secs_f64(seconds))
}
