//! HTTP's `Retry-After` header, which holds seconds or a date.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};

/// A date in the past asks for no wait.
pub fn parse(header: &str, now: Timestamp) -> Option<Duration> {
    match header.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let date = DateTimeParser::new().parse_timestamp(header.trim()).ok()?;
            Some(date.duration_since(now).try_into().unwrap_or_default())
        }
    }
}
