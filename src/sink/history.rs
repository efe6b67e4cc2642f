//! Past readings, in SQLite.

mod query;
mod reader;
mod store;
mod writer;

#[cfg(test)]
mod tests;

use std::{io, path::PathBuf, time::Duration};

use tokio::{
    sync::watch,
    task::{JoinHandle, spawn_blocking},
    time::timeout,
};

use self::writer::{State, Writer};
pub use self::{query::Query, reader::Reader};
use crate::{
    config::Config,
    limits::OverLimit,
    proto::{HistoryStatus, Reading},
    watch::Watches,
};

/// How long a query waits for readings that are on their way to the disk.
const CATCH_UP: Duration = Duration::from_secs(10);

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
    #[error("cannot use {0}: {1}")]
    Io(PathBuf, io::Error),
    #[error("cannot use {0}: {1}")]
    Sqlite(PathBuf, rusqlite::Error),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
}

/// A daemon's history. Whatever goes wrong with it shows in its status, and stops nothing else.
#[derive(Clone)]
pub struct History {
    watches: Watches,
    state: watch::Receiver<State>,
}

impl History {
    pub(super) fn start(watches: &Watches, config: watch::Receiver<Config>) -> (Self, JoinHandle<()>) {
        let (writer, state) = Writer::open(watches.clone(), config.borrow().history.clone());
        (Self { watches: watches.clone(), state }, tokio::spawn(writer.run(config)))
    }

    pub fn status(&self) -> HistoryStatus {
        self.state.borrow().status.clone()
    }

    /// Includes every reading that a subscriber has had by now.
    pub async fn query(&self, query: Query) -> Result<Vec<Reading>, HistoryError> {
        let (next_id, mut state) = (self.watches.next_id(), self.state.clone());
        let _ = timeout(CATCH_UP, state.wait_for(|state| state.handled_below >= next_id)).await;
        let State { file, status, .. } = state.borrow().clone();
        let file = match file {
            Some(file) => file,
            None if status.enabled => return Err(HistoryError::Unavailable(status.error)),
            None => return Err(HistoryError::Off),
        };
        let search = move || Reader::search_file(&file, &query);
        spawn_blocking(search).await.map_err(|error| HistoryError::Unavailable(error.to_string()))?
    }
}
