//! Carries readings from the watches to the store.

use std::{path::PathBuf, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::{
    sync::watch,
    task::spawn_blocking,
    time::{Instant, sleep_until},
};

use super::{HistoryError, store::Store};
use crate::{
    config::{Config, HistoryConfig},
    proto::{HistoryStatus, Reading},
    sink::report,
    watch::{Event, Tap, Watches},
};

/// How often old readings are removed and overwritten, and a failed file is tried again.
const UPKEEP: Duration = Duration::from_secs(60);
/// Subscribers get a reading before the disk does. So that no id is given twice, a daemon that is
/// killed leaves the next one to start this far ahead.
const IDS_IN_FLIGHT: u64 = 2 * Tap::CAPACITY as u64;

#[derive(Clone, Default)]
pub(super) struct State {
    pub status: HistoryStatus,
    /// While this daemon has it open.
    pub file: Option<PathBuf>,
    /// Every reading with a lower id is stored, or never will be.
    pub handled_below: u64,
}

pub(super) struct Writer {
    watches: Watches,
    tap: Arc<Tap>,
    config: HistoryConfig,
    store: Option<Store>,
    /// Lower ids were given out before the file was opened, and may belong to others in it.
    first_id: u64,
    reopen_at: Option<Instant>,
    /// No stream of events puts it off.
    upkeep_at: Instant,
    lost: u64,
    state: State,
    published: watch::Sender<State>,
}

impl Writer {
    pub fn open(watches: Watches, config: HistoryConfig) -> (Self, watch::Receiver<State>) {
        let (published, state) = watch::channel(State::default());
        let mut writer = Self {
            tap: watches.tap(),
            watches,
            config,
            store: None,
            first_id: 0,
            reopen_at: None,
            upkeep_at: Instant::now(),
            lost: 0,
            state: State::default(),
            published,
        };
        writer.reopen();
        writer.publish();
        (writer, state)
    }

    pub async fn run(mut self, mut config: watch::Receiver<Config>) {
        let mut reloaded = None;
        loop {
            // In this order, so that every reading below the id is among the events.
            let next_id = self.watches.next_id();
            let Some(events) = self.tap.drain() else { break };
            let new_config = reloaded.take();
            let step = spawn_blocking(move || {
                self.step(&events, next_id, new_config);
                self
            });
            let Ok(writer) = step.await else { return };
            self = writer;
            tokio::select! {
                () = self.tap.arrived() => {}
                Ok(()) = config.changed() => reloaded = Some(config.borrow().history.clone()),
                () = sleep_until(self.upkeep_at) => {}
            }
        }
        let _ = spawn_blocking(move || self.close()).await;
    }

    fn step(&mut self, events: &[Arc<Event>], next_id: u64, new_config: Option<HistoryConfig>) {
        let now = Instant::now();
        let upkeep = self.upkeep_at <= now || new_config.is_some();
        let mut reopen = self.reopen_at.is_some_and(|at| at <= now);
        if let Some(config) = new_config {
            reopen |= self.store.is_none() || !config.enabled || config.file != self.config.file;
            self.config = config;
        }
        if reopen {
            self.reopen();
        }
        let readings = events.iter().filter_map(|event| match &**event {
            Event::Reading(reading) => Some(reading.clone().into()),
            _ => None,
        });
        let readings: Vec<Reading> = readings.collect();
        // Other events cost the disk nothing.
        let unfinished = (upkeep || !readings.is_empty()) && self.store(readings, upkeep);
        self.state.handled_below = next_id;
        self.publish();
        // Opening a file can move the ids on.
        if unfinished || reopen {
            self.upkeep_at = now;
        } else if upkeep {
            self.upkeep_at = Instant::now() + UPKEEP;
        }
    }

    /// Says whether there may be more to remove.
    fn store(&mut self, mut readings: Vec<Reading>, upkeep: bool) -> bool {
        let offered = readings.len();
        readings.retain(|reading| reading.id >= self.first_id);
        let Some(store) = &mut self.store else {
            self.lost += if self.config.enabled { offered as u64 } else { 0 };
            return false;
        };
        let appended =
            (!readings.is_empty()).then(|| store.append(&readings, self.watches.next_id() + IDS_IN_FLIGHT));
        let stored = if matches!(appended, Some(Ok(()))) { readings.len() } else { 0 };
        self.lost += (offered - stored) as u64;

        let cutoff = Timestamp::now().as_millisecond() - self.config.keep.as_millis() as i64;
        let pruned = store.prune(cutoff, self.config.max_readings);
        let unfinished = matches!(pruned, Ok(true));
        if upkeep && !unfinished {
            store.checkpoint();
        }
        match (appended, pruned) {
            (Some(Err(error)), _) | (_, Err(error)) => self.note(Some(error)),
            (Some(Ok(())), _) => self.note(None),
            // With nothing to write, there is no telling whether the disk has room again.
            (None, Ok(_)) => {}
        }
        unfinished
    }

    fn reopen(&mut self) {
        self.close();
        let path = self.config.path().map_err(|error| HistoryError::Unavailable(error.to_string()));
        self.state.status.enabled = self.config.enabled;
        self.state.status.path = path.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
        let open = || {
            let store = self.store.insert(Store::open(&path?)?);
            self.first_id = store.state()?.0;
            self.watches.skip_ids_below(self.first_id);
            store.append(&[], self.watches.next_id() + IDS_IN_FLIGHT)
        };
        let error = self.config.enabled.then(open).and_then(Result::err);
        // Taking over from another daemon would leave that one without its history at its next start.
        let may_pass = error.as_ref().is_some_and(|error| !matches!(error, HistoryError::InUse(_)));
        self.reopen_at = (may_pass && self.store.is_none()).then(|| Instant::now() + UPKEEP);
        self.note(error);
    }

    fn close(&mut self) {
        if let Some(mut store) = self.store.take()
            && let Err(error) = store.append(&[], self.watches.next_id())
        {
            self.note(Some(error));
        }
    }

    fn note(&mut self, error: Option<HistoryError>) {
        let problem = error.map(|error| error.to_string());
        report(&mut self.state.status.error, "readings are not being stored", problem);
    }

    fn publish(&mut self) {
        let stored = self.store.as_ref().and_then(|store| store.state().ok());
        self.state.status.readings = stored.map_or(0, |(_, readings)| readings);
        self.state.status.lost = self.lost + self.tap.lost_readings();
        self.state.file = self.store.as_ref().map(|store| store.path.clone());
        self.published.send_replace(self.state.clone());
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, time::SystemTime};

    use super::*;
    use crate::{
        capture::system_screen,
        infer::{Infer, InferSettings, ServedBy},
    };

    fn reading(id: u64, text: &str) -> Event {
        Event::Reading(crate::watch::Reading {
            id,
            watch: "a".into(),
            frame: 0,
            captured_at: SystemTime::now(),
            text: text.to_owned(),
            value: text.into(),
            confidence: None,
            served_by: ServedBy::Model,
            latency: Duration::ZERO,
            stale: false,
            truncated: false,
            overtaken: false,
        })
    }

    #[tokio::test(start_paused = true)]
    async fn a_removed_reading_leaves_the_open_files_whatever_else_happens() {
        for meanwhile in [None, Some(reading(3, "new")), Some(Event::Removed { watch: "b".into() })] {
            let folder = tempfile::tempdir().unwrap();
            let on_disk = || {
                let mut files = fs::read_dir(&folder).unwrap().map(|file| fs::read(file.unwrap().path()));
                files.any(|bytes| String::from_utf8_lossy(&bytes.unwrap()).contains("password"))
            };
            let watches = Watches::start(system_screen(), Infer::start(InferSettings::default()), 1);
            let file = Some(folder.path().join("history.db"));
            let config = HistoryConfig { file, max_readings: 1, ..HistoryConfig::default() };
            let (mut writer, _) = Writer::open(watches, config);
            writer.step(&[reading(1, "password").into()], 2, None);
            assert!(on_disk());
            writer.step(&[reading(2, "other").into()], 3, None);

            tokio::time::advance(UPKEEP).await;
            writer.step(meanwhile.clone().map(Arc::new).as_slice(), 4, None);
            assert!(!on_disk(), "{meanwhile:?}");
        }
    }
}
