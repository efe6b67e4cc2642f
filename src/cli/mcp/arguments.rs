//! The tools' arguments. Agents read these comments, as the descriptions in each tool's schema.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadWatch {
    /// The watch's name.
    pub watch: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// One short question.
    pub question: String,
    /// The watch whose region the model is shown.
    #[schemars(required)]
    pub watch: Option<String>,
    /// Reads the answer as a `value` of this type: text, integer, number, duration (in seconds), bar (0 to 100), boolean or choice.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The possible answers, which imply the type choice.
    #[serde(default)]
    pub choices: Vec<String>,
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
    /// The watch's name.
    pub watch: String,
    /// The value is greater than this. For watches whose value is a number.
    pub above: Option<f64>,
    /// The value is less than this. For watches whose value is a number.
    pub below: Option<f64>,
    /// The value is this, in any letter case.
    pub equals: Option<Scalar>,
    /// The value, as text, contains this regular expression.
    pub matches: Option<String>,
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
