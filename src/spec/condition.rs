//! A test of a watch's value, for a trigger or for a client that waits.

use std::fmt;

use regex::Regex;

use super::error::KeyError;
use crate::{
    limits,
    value::{Kind, Value, plain, says_nothing},
};

/// The keys of a condition, unchecked.
#[derive(Default)]
pub struct ConditionKeys {
    pub above: Option<f64>,
    pub below: Option<f64>,
    pub equals: Option<Value>,
    pub matches: Option<String>,
}

/// Tests that a value must all pass. With none, any change of the value meets the condition.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition(Vec<Test>);

#[derive(Clone, Debug, PartialEq)]
enum Test {
    Above(f64),
    Below(f64),
    Equals(Value),
    Matches(Pattern),
}

#[derive(Clone, Debug)]
struct Pattern(Regex);

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl ConditionKeys {
    /// Refuses a test that no value of this kind could pass.
    pub fn resolve(self, kind: &Kind) -> Result<Condition, KeyError> {
        if self.above.zip(self.below).is_some_and(|(above, below)| above >= below) {
            let problem = "no value is both above the one and below the other; use two triggers";
            return Err(KeyError::new("below", problem));
        }
        let tests = [
            self.above.map(|limit| bound("above", limit, kind).map(Test::Above)),
            self.below.map(|limit| bound("below", limit, kind).map(Test::Below)),
            self.equals.map(|value| equal(&value, kind).map(Test::Equals)),
            self.matches.map(|text| pattern(&text).map(Test::Matches)),
        ];
        tests.into_iter().flatten().collect::<Result<_, _>>().map(Condition)
    }
}

fn bound(key: &'static str, limit: f64, kind: &Kind) -> Result<f64, KeyError> {
    match kind {
        _ if !limit.is_finite() => Err(KeyError::new(key, "must be a finite number")),
        Kind::Integer(_) | Kind::Number(_) | Kind::Duration(_) | Kind::Bar(_) => Ok(limit),
        _ => Err(KeyError::new(
            key,
            "needs a watch with type = \"integer\", \"number\", \"duration\" or \"bar\"",
        )),
    }
}

/// The value as a watch of this kind would give it, with or without the user's quotes.
fn equal(value: &Value, kind: &Kind) -> Result<Value, KeyError> {
    let text = plain(value).trim().to_owned();
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
    let (found, needs) = match kind {
        Kind::Integer(_) => {
            (number.filter(|n| n.fract() == 0.0).map(Value::from), "a whole number".to_owned())
        }
        Kind::Duration(_) => (number.map(Value::from), "a number of seconds".to_owned()),
        Kind::Number(_) | Kind::Bar(_) => (number.map(Value::from), "a number".to_owned()),
        Kind::Boolean => (text.to_lowercase().parse().ok().map(Value::Bool), "true or false".to_owned()),
        Kind::Choice(choices) => (
            choices.iter().find(|choice| same_text(choice, &text)).map(|choice| choice.as_str().into()),
            format!("one of {choices:?}"),
        ),
        _ => ((!text.is_empty()).then(|| text.into()), "some text".to_owned()),
    };
    found.ok_or_else(|| KeyError::new("equals", format!("the watch's type needs {needs}, not {value}")))
}

fn pattern(text: &str) -> Result<Pattern, KeyError> {
    limits::PATTERN_BYTES.check(text.len()).map_err(|over| KeyError::new("matches", over))?;
    Regex::new(text).map(Pattern).map_err(|error| KeyError::new("matches", error))
}

fn same_text(a: &str, b: &str) -> bool {
    caseless::default_caseless_match_str(a.trim(), b.trim())
}

impl Condition {
    pub fn is_any_change(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a reading meets the condition, or `None` if its null leaves that open. A number that
    /// cannot be read may still be low, and doubtful text may still match, but absent text does not.
    pub fn is_met_by(&self, value: &Value, text: &str) -> Option<bool> {
        if value.is_null() {
            let on_text = |test: &Test| matches!(test, Test::Matches(_) | Test::Equals(Value::String(_)));
            return (says_nothing(text) && self.0.iter().any(on_text)).then_some(false);
        }
        Some(self.0.iter().all(|test| match test {
            Test::Above(limit) => value.as_f64().is_some_and(|number| number > *limit),
            Test::Below(limit) => value.as_f64().is_some_and(|number| number < *limit),
            Test::Equals(Value::Number(number)) => value.as_f64() == number.as_f64(),
            Test::Equals(other) => same_text(&plain(other), &plain(value)),
            Test::Matches(Pattern(regex)) => regex.is_match(&plain(value)),
        }))
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let words = self.0.iter().map(|test| match test {
            Test::Above(limit) => format!("above {limit}"),
            Test::Below(limit) => format!("below {limit}"),
            Test::Equals(value) => {
                format!("equals {}", value.as_f64().map_or_else(|| value.to_string(), |n| n.to_string()))
            }
            Test::Matches(Pattern(regex)) => format!("matches {regex}"),
        });
        if self.is_any_change() {
            f.write_str("any change")
        } else {
            f.write_str(&words.collect::<Vec<_>>().join(" and "))
        }
    }
}
