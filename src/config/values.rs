//! Checks on kinds of value that several tables have.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    os::paths,
    spec::{KeyError, WatchSpec, near_miss, parse_time},
};

const CENTURY: Duration = Duration::from_secs(100 * 366 * 24 * 60 * 60);

pub(super) fn time(key: &'static str, text: Option<&str>, default: Duration) -> Result<Duration, KeyError> {
    let Some(text) = text else { return Ok(default) };
    match parse_time(text) {
        Ok(time) if time > CENTURY => Err(KeyError::new(key, "must be at most 100 years")),
        Ok(time) => Ok(time),
        Err(_) => {
            Err(KeyError::new(key, format!("{text:?} is not a time such as \"2s\", \"5m\" or \"30d\"")))
        }
    }
}

pub(super) fn nonzero(key: &'static str, time: Duration) -> Result<Duration, KeyError> {
    if time.is_zero() { Err(KeyError::new(key, "must be more than zero")) } else { Ok(time) }
}

/// A relative path counts from the config file's folder, and `~` is the home folder.
pub(super) fn file(key: &'static str, typed: &str, config: &Path) -> Result<PathBuf, KeyError> {
    if typed.trim().is_empty() {
        return Err(KeyError::new(key, "needs the name of a file"));
    }
    let path = under_home(key, typed)?.unwrap_or_else(|| config.with_file_name(typed).components().collect());
    if path == config { Err(KeyError::new(key, "names this config file")) } else { Ok(path) }
}

pub(super) fn under_home(key: &'static str, typed: &str) -> Result<Option<PathBuf>, KeyError> {
    paths::under_home(typed).map_err(|_| KeyError::new(key, "`~` needs a home folder: set HOME"))
}

/// The watch that a `watch` key names.
pub(super) fn watch<'w>(typed: &str, watches: &'w [WatchSpec]) -> Result<&'w WatchSpec, KeyError> {
    watches.iter().find(|watch| watch.name == typed.trim()).ok_or_else(|| {
        let problem = match near_miss(typed, watches.iter().map(|watch| watch.name.as_str())) {
            Some(near) => format!("no [[watch]] is named {typed:?}; did you mean {near:?}?"),
            None => format!("needs the name of a [[watch]] in this file, not {typed:?}"),
        };
        KeyError::new("watch", problem)
    })
}
