//! Why one try failed, whether another may work, and what the user is told.

use std::{error::Error, iter, sync::LazyLock, time::Duration};

use jiff::Timestamp;
use regex::Regex;
use reqwest::StatusCode;
use serde_json::Value;

use super::{BaseUrl, Key, key};
use crate::{
    infer::{InferError, RemoteError},
    retry_after,
};

/// So that one wrong header cannot silence the daemon for days.
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);
const MESSAGE_CHARS: usize = 400;

/// Its texts are the server's, and may hold the key: they leave only through `explain`.
pub enum Fault {
    /// No answer, or only a part of one.
    Broken(String),
    /// The connection closed before any response, as one does that the server had just given up.
    Unanswered(String),
    /// An HTTP status, or an error within a stream that names one.
    Status { status: StatusCode, said: String, retry_after: Option<Duration> },
    /// What came is no chat completion.
    Foreign(String),
    /// A chat completion that holds no answer.
    Unusable(String),
}

impl Fault {
    pub fn broken(error: &(dyn Error + 'static)) -> Self {
        Self::Broken(root_cause(error))
    }

    /// For a request that got no response at all.
    pub fn of_request(error: &reqwest::Error) -> Self {
        if error.is_connect() { Self::broken(error) } else { Self::Unanswered(root_cause(error)) }
    }

    pub fn of_response(status: StatusCode, retry_after: Option<&str>, body: &[u8]) -> Self {
        let said = match serde_json::from_slice(body) {
            Ok(json) => message(&json),
            Err(_) => String::from_utf8_lossy(body).into_owned(),
        };
        Self::Status { status, said, retry_after: retry_after.and_then(wait) }
    }

    /// For an error that comes after the status 200.
    pub fn of_event(event: &Value) -> Self {
        let code = event["error"]["code"].as_u64().or(event["code"].as_u64());
        let status = code.and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        let status = status.filter(StatusCode::is_client_error).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        Self::Status { status, said: message(event), retry_after: None }
    }

    pub fn may_pass(&self) -> bool {
        match self {
            Self::Broken(_) | Self::Unanswered(_) => true,
            Self::Status { status, .. } => matches!(status.as_u16(), 408 | 429 | 500..),
            Self::Foreign(_) | Self::Unusable(_) => false,
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Status { retry_after, .. } if self.may_pass() => *retry_after,
            _ => None,
        }
    }

    /// What the server finds wrong with the request itself.
    pub fn complaint(&self) -> Option<&str> {
        match self {
            Self::Status { status, said, .. } if matches!(status.as_u16(), 400 | 422) => Some(said),
            _ => None,
        }
    }

    pub fn explain(&self, url: &BaseUrl, key: &Key) -> InferError {
        let (status, said) = match self {
            Self::Broken(why) | Self::Unanswered(why) => {
                return RemoteError::Down(format!("no whole answer from {url}: {}", printable(why, key)))
                    .into();
            }
            Self::Foreign(why) => {
                return RemoteError::Refused(format!("{url} cannot be used: {}", printable(why, key))).into();
            }
            Self::Unusable(why) => {
                return RemoteError::Unusable(format!(
                    "no usable answer from {url}: {}",
                    printable(why, key)
                ))
                .into();
            }
            Self::Status { status, said, .. } => (status, printable(said, key)),
        };
        let answered = format!("{url} answered {status}");
        let told = if said.is_empty() { answered.clone() } else { format!("{answered}: {said}") };
        let refused = |why| RemoteError::Refused(why).into();
        match status.as_u16() {
            300..400 => refused(format!("{answered}; redirects are not followed, so give the final URL")),
            // Its words are left out, as some servers quote a part of the key.
            401 => refused(format!("{answered}; put the server's key in {}", key::VARIABLE)),
            404 | 405 => {
                refused(format!("{told}; check the URL, and that `--model` is the server's name for it"))
            }
            400 | 413 | 422 => InferError::Invalid(told),
            429 => RemoteError::Busy(told).into(),
            408 | 500.. => RemoteError::Down(told).into(),
            _ => refused(told),
        }
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    iter::successors(Some(error), |&error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

/// One short line, with neither the key nor a picture that the server has echoed.
pub fn printable(said: &str, key: &Key) -> String {
    static PIXELS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"base64,[A-Za-z0-9+/=\\]+|[A-Za-z0-9+/]{80,}").expect("a valid pattern")
    });
    let said = key.hide_in(said);
    let said = PIXELS.replace_all(&said, "…");
    let words = said.split(|letter: char| letter.is_whitespace() || letter.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").chars().take(MESSAGE_CHARS).collect()
}

/// Servers put it in different places.
fn message(json: &Value) -> String {
    let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
    places.into_iter().find_map(Value::as_str).map_or_else(|| json.to_string(), str::to_owned)
}

fn wait(header: &str) -> Option<Duration> {
    retry_after::parse(header, Timestamp::now()).map(|wait| wait.min(LONGEST_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_and_has_a_bound() {
        assert_eq!(wait("2"), Some(Duration::from_secs(2)));
        assert_eq!(wait("99999999999"), Some(LONGEST_RETRY_AFTER));
        assert_eq!(wait("Tue, 31 Dec 2999 23:59:59 GMT"), Some(LONGEST_RETRY_AFTER));
        assert_eq!(wait("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        for useless in ["-1", "NaN", "soon", ""] {
            assert_eq!(wait(useless), None, "{useless}");
        }
    }

    #[test]
    fn an_echoed_picture_does_not_reach_a_log() {
        let said = "bad\n\u{1b}input: {'url': 'data:image/png;base64,iVBOR+w0/KGg=='}";
        assert_eq!(printable(said, &Key::default()), "bad input: {'url': 'data:image/png;…'}");
    }
}
