//! The settings of a `[[trigger]]`.

use std::{fmt, path::PathBuf, time::Duration};

use reqwest::Url;

use super::header::Headers;
use crate::spec::Condition;

#[derive(Clone, Debug, PartialEq)]
pub struct TriggerConfig {
    pub watch: String,
    pub condition: Condition,
    pub hold: Duration,
    pub cooldown: Duration,
    pub action: Action,
    pub timeout: Duration,
}

#[derive(Clone, PartialEq)]
pub enum Action {
    Run {
        program: PathBuf,
        args: Vec<String>,
        folder: PathBuf,
    },
    Post(Webhook),
    /// An open page sees the firing in the status, and shows a notification.
    Notify,
}

#[derive(Clone, PartialEq)]
pub struct Webhook {
    pub url: Url,
    pub headers: Headers,
    /// How many more tries a firing gets after its first.
    pub retries: usize,
}

/// Leaves out the arguments, and all of a URL but its origin: they often hold a secret.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Run { program, .. } => write!(f, "run {}", program.display()),
            Self::Post(webhook) => write!(f, "post to {}", webhook.url.origin().ascii_serialization()),
            Self::Notify => write!(f, "notify in the browser"),
        }
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
