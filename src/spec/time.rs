//! Times as users type and read them.

use std::{
    ops::RangeInclusive,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Deserializer, de::Error};

use super::error::KeyError;

/// Parses a time such as `500ms`. Letter case is ignored, so `5M` is five minutes.
pub fn parse_time(text: &str) -> Result<Duration, humantime::DurationError> {
    humantime::parse_duration(&text.trim().to_lowercase())
}

pub(super) fn check(
    key: &'static str,
    time: Duration,
    range: RangeInclusive<Duration>,
) -> Result<Duration, KeyError> {
    let (least, most) = (range.start().as_millis(), range.end().as_secs() / 3600);
    let found = humantime::format_duration(time);
    let refusal = || KeyError::new(key, format!("must be from {least}ms to {most}h, not \"{found}\""));
    range.contains(&time).then_some(time).ok_or_else(refusal)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(input)?;
    parse_time(&text).map(Some).map_err(|_| D::Error::custom(not_a_time(&text)))
}

fn not_a_time(text: &str) -> String {
    format!("{text:?} is not a time such as \"500ms\" or \"2s\"")
}

/// A duration in milliseconds, to the microsecond.
pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

/// A time in RFC 3339, to the millisecond. `None` outside the years -9999 to 9999.
pub fn timestamp(time: SystemTime) -> Option<String> {
    Some(format!("{:.3}", jiff::Timestamp::try_from(time).ok()?))
}
