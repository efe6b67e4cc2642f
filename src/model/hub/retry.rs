//! When to ask a busy or failing hub again.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::{
    StatusCode,
    header::{HeaderMap, RETRY_AFTER},
};

use crate::retry_after;

pub const MOST_RETRIES: u32 = 3;
/// The hub counts requests in windows of five minutes.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// How long to wait after this answer, which follows `retries` others. `None` if no wait would help.
pub fn pause(status: StatusCode, headers: &HeaderMap, retries: u32, now: Timestamp) -> Option<Duration> {
    let limited = status == StatusCode::TOO_MANY_REQUESTS;
    let asked = headers.get(RETRY_AFTER).and_then(|value| retry_after::parse(value.to_str().ok()?, now));
    let seconds = window_end(headers).filter(|_| limited).unwrap_or(1 << retries);
    (limited || status.is_server_error()).then(|| asked.unwrap_or(Duration::from_secs(seconds)))
}

/// Any answer from the hub may say when its count starts again, as in `RateLimit: "api";r=0;t=55`.
fn window_end(headers: &HeaderMap) -> Option<u64> {
    let value = headers.get("ratelimit")?.to_str().ok()?;
    value.split(';').find_map(|part| part.trim().strip_prefix("t=")?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_is_what_the_hub_asks_for_or_else_doubles() {
        let now = "2026-03-01T12:00:00Z".parse().unwrap();
        for (status, name, value, retries, seconds) in [
            (429, "retry-after", "17", 2, Some(17)),
            (503, "retry-after", "Sun, 01 Mar 2026 12:01:30 GMT", 0, Some(90)),
            (503, "retry-after", "Sun, 01 Mar 2026 11:00:00 GMT", 0, Some(0)),
            (429, "retry-after", "-5", 0, Some(1)),
            (429, "ratelimit", "\"api\";r=0;t=55", 0, Some(55)),
            (502, "ratelimit", "\"api\";r=499;t=55", 2, Some(4)),
            (400, "retry-after", "1", 0, None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            let found = pause(StatusCode::from_u16(status).unwrap(), &headers, retries, now);
            assert_eq!(found, seconds.map(Duration::from_secs), "{status}, {value}");
        }
    }
}
