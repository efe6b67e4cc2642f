//! Past readings, in SQLite.

mod built_in;
mod clock;
mod config;
mod error;
mod files;
mod lines;
mod periods;
mod query;
mod reader;
mod retention;
mod schema;
mod series;
mod store;
mod writer;

#[cfg(test)]
mod tests;

use std::{path::PathBuf, sync::Arc, time::Duration};

use tokio::{
    sync::watch,
    task::{JoinHandle, spawn_blocking},
    time::timeout,
};

use self::writer::{State, Writer};
pub use self::{
    config::HistoryConfig,
    error::HistoryError,
    query::Query,
    reader::HistoryFile,
    series::{Point, Span, numbers},
    writer::HistoryStatus,
};
use crate::{events::Bus, spec::Reading};

/// How long a query waits for readings that are on their way to the disk.
const CATCH_UP: Duration = Duration::from_secs(10);

/// A daemon's history. Whatever goes wrong with it shows in its status, and stops nothing else.
#[derive(Clone)]
pub struct History {
    bus: Arc<Bus>,
    state: watch::Receiver<State>,
}

impl History {
    pub(super) fn start(bus: &Arc<Bus>, config: watch::Receiver<HistoryConfig>) -> (Self, JoinHandle<()>) {
        let (writer, state) = Writer::open(bus.clone(), config.borrow().clone());
        (Self { bus: bus.clone(), state }, tokio::spawn(writer.run(config)))
    }

    pub fn status(&self) -> HistoryStatus {
        self.state.borrow().status.clone()
    }

    /// Includes every reading that a subscriber has had by now.
    pub async fn query(&self, query: Query) -> Result<Vec<Reading>, HistoryError> {
        self.read(move |file| HistoryFile::search_file(&file, &query)).await
    }

    pub async fn series(&self, span: Span) -> Result<Vec<Point>, HistoryError> {
        self.read(move |file| HistoryFile::snapshot(&file, |history| series::read(&history.db, &span))).await
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(PathBuf) -> Result<T, HistoryError> + Send + 'static,
    ) -> Result<T, HistoryError> {
        let (next_id, mut state) = (self.bus.next_id(), self.state.clone());
        let _ = timeout(CATCH_UP, state.wait_for(|state| state.handled_below >= next_id)).await;
        let State { file, status, .. } = state.borrow().clone();
        let file = match file {
            Some(file) => file,
            None if status.enabled => return Err(HistoryError::Unavailable(status.error)),
            None => return Err(HistoryError::Off),
        };
        spawn_blocking(|| work(file)).await.map_err(|error| HistoryError::Unavailable(error.to_string()))?
    }
}
