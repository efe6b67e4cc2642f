//! Carries readings from the watches to the store.

use std::{mem, path::PathBuf, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::{
    sync::watch,
    task::spawn_blocking,
    time::{Instant, sleep_until},
};

use super::{built_in::BuiltIn, config::HistoryConfig, error::HistoryError, store::Store};
use crate::{
    events::{Bus, Event, SinkQueue},
    sink::report::report,
    spec::Reading,
};

/// How often old readings are removed and overwritten, and a failed file is tried again.
const UPKEEP: Duration = Duration::from_secs(60);
/// How soon a file is tried again after a failure that is cheap to check for, such as being read-only.
const QUICK_RETRY: Duration = Duration::from_secs(2);
/// Subscribers get a reading before the disk does. So that no id is given twice, a daemon that is
/// killed leaves the next one to start this far ahead.
const IDS_IN_FLIGHT: u64 = 2 * SinkQueue::CAPACITY as u64;

#[derive(Clone, Default)]
pub struct HistoryStatus {
    pub enabled: bool,
    pub path: String,
    pub readings: u64,
    /// Readings that could not be stored.
    pub lost: u64,
    /// Why readings are not being stored, or else empty.
    pub error: String,
}

#[derive(Clone, Default)]
pub(super) struct State {
    pub status: HistoryStatus,
    /// The file, while this daemon has it open.
    pub file: Option<PathBuf>,
    /// Every reading with a lower id is stored, or never will be.
    pub handled_below: u64,
}

pub(super) struct Writer {
    bus: Arc<Bus>,
    queue: Arc<SinkQueue>,
    config: HistoryConfig,
    /// Until then, `config` may be a half-written file's, such as one that ends in the middle of a
    /// number. It may lengthen the retention, but not shorten it.
    settled_at: Instant,
    built_in: BuiltIn,
    store: Option<Store>,
    /// Lower ids were given out before the file was opened, and may belong to others in it.
    first_id: u64,
    /// The `next_id` that this writer last left in a file. If the file still has it, no other daemon has written.
    reserved_id: Option<u64>,
    ticked_at: Instant,
    reopen_at: Option<Instant>,
    /// A deadline and not an interval, so that a steady stream of events cannot postpone the upkeep.
    upkeep_at: Instant,
    lost: u64,
    state: State,
    published: watch::Sender<State>,
}

impl Writer {
    pub fn open(bus: Arc<Bus>, config: HistoryConfig) -> (Self, watch::Receiver<State>) {
        let (published, state) = watch::channel(State::default());
        let mut writer = Self {
            queue: bus.sink_queue(),
            bus,
            settled_at: Instant::now(),
            built_in: BuiltIn::of(&config),
            config,
            store: None,
            first_id: 0,
            reserved_id: None,
            ticked_at: Instant::now(),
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

    pub async fn run(mut self, mut config: watch::Receiver<HistoryConfig>) {
        let mut reloaded = None;
        loop {
            // The id is read first, so that every reading below the id is among the events.
            let next_id = self.bus.next_id();
            let Some(events) = self.queue.drain() else { break };
            let new_config = reloaded.take();
            let step = spawn_blocking(move || {
                self.step(&events, next_id, new_config);
                self
            });
            let Ok(writer) = step.await else { return };
            self = writer;
            let wake_at = self.reopen_at.map_or(self.upkeep_at, |at| at.min(self.upkeep_at));
            tokio::select! {
                biased;
                Ok(()) = config.changed() => {
                    let config = config.borrow_and_update();
                    self.built_in.reloaded(&config, self.bus.next_id());
                    reloaded = Some(config.clone());
                }
                () = self.queue.arrived() => {}
                () = sleep_until(wake_at) => {}
            }
        }
        let _ = spawn_blocking(move || self.close()).await;
    }

    fn step(&mut self, events: &[Arc<Event>], next_id: u64, new_config: Option<HistoryConfig>) {
        let now = Instant::now();
        let upkeep = self.upkeep_at <= now || new_config.is_some();
        // Other events cost the disk nothing.
        let has_readings = events.iter().any(|event| matches!(**event, Event::Reading(_)));
        let mut reopen = self.reopen_at.is_some_and(|at| at <= now);
        if let Some(config) = new_config {
            reopen |= self.store.is_none() || !config.enabled || config.file != self.config.file;
            if config != self.config {
                self.settled_at = now + UPKEEP;
            }
            self.config = config;
        }
        if let Some(store) = self.store.as_ref().filter(|_| upkeep || has_readings) {
            let has_moved = store.has_moved();
            if has_moved {
                tracing::warn!(
                    "{} or a file beside it was deleted or replaced: opening it anew",
                    store.path.display()
                );
            }
            reopen |= has_moved || store.was_modified();
        }
        if reopen {
            self.reopen();
        }
        let readings = events.iter().filter_map(|event| self.built_in.filter(event));
        let mut readings: Vec<Reading> = readings.cloned().collect();
        let unfinished = (upkeep || has_readings) && self.store(&mut readings, has_readings, upkeep);
        self.follow_periods(events, &readings);
        self.state.handled_below = next_id;
        self.publish();
        // Opening a file can move the ids on.
        if unfinished || reopen {
            self.upkeep_at = now;
        } else if upkeep {
            self.upkeep_at = Instant::now() + UPKEEP;
        }
    }

    /// Returns whether there may be more to remove. Readings that are not stored use up ids too.
    fn store(&mut self, readings: &mut Vec<Reading>, ids_were_used: bool, upkeep: bool) -> bool {
        let offered = readings.len();
        readings.retain(|reading| reading.id >= self.first_id);
        self.tick();
        let appended = if ids_were_used { self.append(readings) } else { Ok(false) };
        let stored = if matches!(appended, Ok(true)) { readings.len() } else { 0 };
        self.lost += if self.config.enabled { (offered - stored) as u64 } else { 0 };
        match appended {
            Ok(true) => self.note(None),
            // With nothing to write, there is no telling whether the disk has room again.
            Ok(false) => {}
            Err(error) => self.fail(error),
        }

        let Some(store) = &mut self.store else { return false };
        let pruned = store.prune(&self.config, self.settled_at <= Instant::now());
        let update = |store: &mut Store| store.update_periods(|periods, db| periods.upkeep(db, &self.bus));
        match pruned.and_then(
            |has_more| if upkeep && !has_more { update(store).map(|()| false) } else { Ok(has_more) },
        ) {
            Ok(true) => return true,
            Ok(false) if upkeep => store.checkpoint(),
            Ok(false) => {}
            Err(error) => self.fail(error),
        }
        false
    }

    fn follow_periods(&mut self, events: &[Arc<Event>], stored: &[Reading]) {
        let Some(store) = &mut self.store else { return };
        if events.iter().any(|event| store.periods.may_change_at(event))
            && !store.was_modified()
            && let Err(error) =
                store.update_periods(|periods, db| periods.follow(db, &self.bus, events, stored))
        {
            self.fail(error);
        }
    }

    /// Returns whether there was a file to write to.
    fn append(&mut self, readings: &[Reading]) -> Result<bool, HistoryError> {
        let Some(store) = &mut self.store else { return Ok(false) };
        let reserved_id = self.bus.next_id() + IDS_IN_FLIGHT;
        store.append(readings, reserved_id)?;
        self.reserved_id = Some(reserved_id);
        Ok(true)
    }

    fn tick(&mut self) {
        let now = Instant::now();
        let elapsed = now - mem::replace(&mut self.ticked_at, now);
        if let Some(store) = &mut self.store {
            store.tick(elapsed, Timestamp::now());
        }
    }

    fn reopen(&mut self) {
        self.close();
        self.reopen_at = None;
        let path = self.config.path().map_err(|error| HistoryError::Unavailable(error.to_string()));
        self.state.status.enabled = self.config.enabled;
        self.state.status.path = path.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
        let (enabled, open) = (self.config.enabled, || {
            let next_id = self.store.insert(Store::open(&path?)?).state()?.0;
            self.ticked_at = Instant::now();
            // The ids that this writer reserved are still its own.
            if self.reserved_id != Some(next_id) {
                self.first_id = next_id;
                self.bus.skip_ids_below(next_id);
            }
            self.append(&[])
        });
        match enabled.then(open) {
            Some(Err(error)) => self.fail(error),
            _ => self.note(None),
        }
    }

    fn close(&mut self) {
        self.tick();
        let Some(mut store) = self.store.take() else { return };
        if store.was_modified() {
            return store.abandon();
        }
        let next_id = self.bus.next_id();
        let written = store.append(&[], next_id);
        self.reserved_id = written.is_ok().then_some(next_id);
        let written =
            written.and_then(|()| store.update_periods(|periods, db| periods.upkeep(db, &self.bus)));
        match written {
            Err(HistoryError::Damaged(..)) => store.abandon(),
            // SQLite skips this for a file that has moved, which would leave its last readings behind.
            _ if store.has_moved() => store.checkpoint(),
            _ => {}
        }
        if written.is_err() {
            self.note(written.err());
        }
    }

    /// Reports an error, lets go of a damaged file, and plans the next try at one that is not open.
    fn fail(&mut self, error: HistoryError) {
        if let Some(store) = self.store.take_if(|_| matches!(error, HistoryError::Damaged(..))) {
            store.abandon();
        }
        self.reopen_at = match error {
            _ if self.store.is_some() => None,
            // Taking over from another daemon would leave that one without its history at its next start.
            HistoryError::InUse(_) => None,
            HistoryError::ReadOnly(_) | HistoryError::Io(..) => Some(Instant::now() + QUICK_RETRY),
            _ => Some(Instant::now() + UPKEEP),
        };
        self.note(Some(error));
    }

    fn note(&mut self, error: Option<HistoryError>) {
        let problem = error.map(|error| error.to_string());
        report(&mut self.state.status.error, "readings are not being stored", problem);
    }

    fn publish(&mut self) {
        let stored = self.store.as_ref().and_then(|store| store.state().ok());
        self.state.status.readings = stored.map_or(0, |(_, readings)| readings);
        self.state.status.lost = self.lost + self.queue.lost_readings();
        self.state.file = self.store.as_ref().map(|store| store.path.clone());
        self.published.send_replace(self.state.clone());
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, time::SystemTime};

    use super::*;
    use crate::spec::ServedBy;

    fn reading(id: u64, text: &str) -> Event {
        Event::Reading(Reading {
            id,
            watch: "a".into(),
            frame: 0,
            captured_at: SystemTime::now(),
            checked_at: SystemTime::now(),
            text: text.to_owned(),
            value: text.into(),
            confidence: None,
            served_by: ServedBy::Model,
            latency: Duration::ZERO,
            stale: false,
            truncated: false,
            overtaken: false,
            place: Default::default(),
            added: None,
        })
    }

    fn writer(history: HistoryConfig) -> Writer {
        Writer::open(Bus::new(), history).0
    }

    #[tokio::test(start_paused = true)]
    async fn a_reload_shortens_the_history_only_once_it_has_stood() {
        let folder = tempfile::tempdir().unwrap();
        let file = Some(folder.path().join("history.db"));
        let config =
            |most| HistoryConfig { file: file.clone(), max_readings: Some(most), ..HistoryConfig::default() };
        let mut writer = writer(config(100));
        writer.step(&[1, 2, 3].map(|id| reading(id, "text").into()), 4, None);
        let (moment, long) = (Duration::from_secs(1), UPKEEP);
        for (most, stands_for, left) in [(1, moment, 3), (100, long, 3), (2, long, 2)] {
            writer.step(&[], 4, Some(config(most)));
            tokio::time::advance(stands_for).await;
            writer.step(&[], 4, None);
            assert_eq!(writer.state.status.readings, left, "{most}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_removed_reading_leaves_the_open_files_whatever_else_happens() {
        for meanwhile in [None, Some(reading(3, "new")), Some(Event::Removed { watch: "b".into() })] {
            let folder = tempfile::tempdir().unwrap();
            let on_disk = || {
                let mut files = fs::read_dir(&folder).unwrap().map(|file| fs::read(file.unwrap().path()));
                files.any(|bytes| String::from_utf8_lossy(&bytes.unwrap()).contains("password"))
            };
            let file = Some(folder.path().join("history.db"));
            let mut writer =
                writer(HistoryConfig { file, max_readings: Some(1), ..HistoryConfig::default() });
            writer.step(&[reading(1, "password").into()], 2, None);
            assert!(on_disk());
            writer.step(&[reading(2, "other").into()], 3, None);

            tokio::time::advance(UPKEEP).await;
            writer.step(meanwhile.clone().map(Arc::new).as_slice(), 4, None);
            assert!(!on_disk(), "{meanwhile:?}");
        }
    }
}
