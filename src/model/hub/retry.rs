//! Decides when to retry a request that the hub rate-limited or failed.

use std::time::Duration;

use backon::ExponentialBuilder;
use jiff::Timestamp;
use reqwest::{
    StatusCode,
    header::{HeaderMap, RETRY_AFTER},
};

use crate::retry_after;

/// Three retries, after 1, 2 and 4 seconds.
pub const BACKOFF: ExponentialBuilder = ExponentialBuilder::new().with_max_times(3);
/// The longest delay that is waited out. The hub's rate limit resets every five minutes.
pub const MAX_DELAY: Duration = Duration::from_secs(300);

/// Returns the delay that the hub asks for, or else `backoff`. Returns `None` if no retry would help.
pub fn delay(status: StatusCode, headers: &HeaderMap, backoff: Duration, now: Timestamp) -> Option<Duration> {
    let limited = status == StatusCode::TOO_MANY_REQUESTS;
    let asked = headers.get(RETRY_AFTER).and_then(|value| retry_after::parse(value.to_str().ok()?, now));
    let reset = window_end(headers).filter(|_| limited).map(Duration::from_secs);
    (limited || status.is_server_error()).then(|| asked.or(reset).unwrap_or(backoff))
}

/// Reads the seconds until the rate limit resets. Any response may have them: `RateLimit: "api";r=0;t=55`.
fn window_end(headers: &HeaderMap) -> Option<u64> {
    let value = headers.get("ratelimit")?.to_str().ok()?;
    value.split(';').find_map(|part| part.trim().strip_prefix("t=")?.parse().ok())
}

#[cfg(test)]
mod tests {
    use backon::BackoffBuilder;

    use super::*;

    #[test]
    fn the_delay_is_what_the_hub_asks_for_or_else_doubles() {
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
            let backoff = BACKOFF.build().nth(retries).unwrap();
            let found = delay(StatusCode::from_u16(status).unwrap(), &headers, backoff, now);
            assert_eq!(found, seconds.map(Duration::from_secs), "{status}, {value}");
        }
    }
}
