//! Why a history cannot be used.

use std::{
    io,
    path::{Path, PathBuf},
};

use rusqlite::ErrorCode;

use crate::limits::OverLimit;

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("the history is off: set `enabled = true` under [history] in the config file")]
    Off,
    #[error("{0}")]
    Unavailable(String),
    #[error("another daemon writes to {0}: give this one its own `file` under [history]")]
    InUse(PathBuf),
    #[error(
        "{0} has schema version {1}, from a newer glanced: upgrade, or name another `file` under [history]"
    )]
    Newer(PathBuf, i64),
    #[error("{0} is not a glanced history: name another `file` under [history]")]
    Foreign(PathBuf),
    #[error("{0} is read-only: make it writable, or name another `file` under [history]")]
    ReadOnly(PathBuf),
    #[error("{0} is damaged ({1}): move it away, and a new history is begun")]
    Damaged(PathBuf, String),
    #[error("cannot use {0}: {1}")]
    Io(PathBuf, io::Error),
    #[error("cannot use {0}: {1}")]
    Sqlite(PathBuf, rusqlite::Error),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
}

impl HistoryError {
    pub(super) fn sqlite(path: &Path, error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::Damaged(path.to_owned(), error.to_string())
            }
            _ => Self::Sqlite(path.to_owned(), error),
        }
    }
}
