//! Frames in, readings out: the schedule, the change gate, and each watch's requests.
//!
//! ```text
//! scheduler ─► capture thread ─► change detector ─► read loop ─► read
//!                                  (the gate)           │
//!                                       └───────────────┴──► events
//! ```

mod capture_thread;
mod changes;
mod detector;
mod focus;
mod gate;
mod locator;
mod playback;
mod read_loop;
mod schedule;
mod scheduler;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::runtime::Handle;

pub use self::{
    capture_thread::CaptureThread,
    playback::{Pace, Playback},
};
use self::{detector::ChangeDetector, scheduler::Scheduler};
use crate::{
    capture::{Crop, Exclusions, Screen},
    events::{Bus, WatchError, WatchStatus},
    limits,
    read::{Memory, ValueReader},
    spec::{Target, WatchSpec},
};

/// All the watches of one screen. It is cheap to clone.
#[derive(Clone)]
pub struct Watches(Arc<Shared>);

struct Shared {
    screen: Arc<dyn Screen>,
    reader: Arc<dyn ValueReader>,
    runtime: Handle,
    bus: Arc<Bus>,
    /// Held for the whole of an operation, so that operations never interleave.
    running: Mutex<Running>,
}

struct Running {
    watches: BTreeMap<String, Entry>,
    scheduler: Scheduler,
    /// The watches as the config file last gave them, whatever clients have done since.
    applied: Vec<WatchSpec>,
}

struct Entry {
    spec: Arc<WatchSpec>,
    memory: Memory,
    /// `None` while the watch is paused.
    detector: Option<Arc<ChangeDetector>>,
}

impl Watches {
    /// Starts with no watches. It must be called inside a tokio runtime.
    pub fn start(screen: Arc<dyn Screen>, reader: impl ValueReader, bus: Arc<Bus>) -> Self {
        let runtime = Handle::current();
        runtime.spawn(bus.detect_suspends());
        let scheduler = Scheduler::new(screen.clone(), runtime.clone(), bus.resumes());
        let running = Mutex::new(Running { watches: BTreeMap::new(), scheduler, applied: Vec::new() });
        Self(Arc::new(Shared { screen, reader: Arc::new(reader), runtime, bus, running }))
    }

    /// Follows a config file's watches and `exclude`. Only what differs from the last config is
    /// touched, and nothing is if the result would be past the limit on watches.
    pub fn apply(&self, watches: &[WatchSpec], exclude: &Exclusions) -> Result<(), WatchError> {
        self.operate(|running| {
            let named: HashSet<_> = watches.iter().map(|watch| watch.name.as_str()).collect();
            let mut others = self.0.bus.status();
            others.retain(|watch| !named.contains(watch.spec.name.as_str()));
            let (dropped, kept): (Vec<_>, Vec<_>) = others.into_iter().partition(|watch| watch.from_file);
            limits::WATCHES.check(named.len() + kept.len())?;
            self.0.screen.exclude(exclude);
            for watch in dropped {
                running.watches.remove(&watch.spec.name);
                self.0.bus.remove(&watch.spec.name);
            }
            for watch in watches {
                if !running.applied.contains(watch) {
                    self.define(running, watch.clone(), true)?;
                }
            }
            running.applied = watches.to_vec();
            Ok(())
        })
    }

    pub fn add(&self, spec: WatchSpec) -> Result<WatchStatus, WatchError> {
        self.operate(|running| match self.0.bus.status_of(&spec.name) {
            Ok(_) => Err(WatchError::Exists(spec.name)),
            Err(_) => self.define(running, spec, false),
        })
    }

    /// Replaces every setting of the watch with the same name.
    pub fn change(&self, spec: WatchSpec) -> Result<WatchStatus, WatchError> {
        self.operate(|running| {
            let old = self.0.bus.status_of(&spec.name)?;
            let target = spec.target.unmasked_by(&old.spec.target);
            self.define(running, WatchSpec { name: old.spec.name.clone(), target, ..spec }, old.from_file)
        })
    }

    /// Pauses or resumes a watch.
    pub fn set_paused(&self, name: &str, paused: bool) -> Result<WatchStatus, WatchError> {
        self.operate(|running| {
            let old = self.0.bus.status_of(name)?;
            self.define(running, WatchSpec { paused, ..WatchSpec::clone(&old.spec) }, old.from_file)
        })
    }

    pub fn remove(&self, name: &str) -> Result<(), WatchError> {
        self.operate(|running| {
            let name = &self.0.bus.status_of(name)?.spec.name;
            running.watches.remove(name);
            self.0.bus.remove(name);
            Ok(())
        })
    }

    /// A watch's region as it is now, even between its ticks or while it is paused.
    pub async fn crop(&self, name: &str) -> Result<Crop, WatchError> {
        let spec = self.0.bus.status_of(name)?.spec;
        let found = self.detector(name).and_then(|detector| detector.found_rect());
        self.capture_thread(&spec.target)?.crop(spec.rect.or(found)).await
    }

    /// What reading has learnt about a watch.
    pub fn memory(&self, name: &str) -> Result<Memory, WatchError> {
        let running = self.0.running.lock();
        self.0.bus.status_of(name)?;
        running.watches.get(name).map(|entry| entry.memory.clone()).ok_or(WatchError::Stopped)
    }

    /// Has a watch read its region at the next look, even if it has not changed.
    pub fn read_again(&self, name: &str) {
        self.detector(name).inspect(|detector| detector.read_again());
    }

    fn detector(&self, name: &str) -> Option<Arc<ChangeDetector>> {
        self.0.running.lock().watches.get(name)?.detector.clone()
    }

    /// The thread that captures a target. Its source stays open for as long as the thread is held.
    pub fn capture_thread(&self, target: &Target) -> Result<CaptureThread, WatchError> {
        let mut running = self.0.running.lock();
        self.0.bus.check_open()?;
        Ok(running.scheduler.threads.get(target))
    }

    /// Stops all capture and requests. Subscriptions end after the events that they hold.
    pub fn shutdown(&self) {
        let mut running = self.0.running.lock();
        self.0.bus.close();
        running.watches.clear();
        running.scheduler.assign([]);
    }

    fn operate<T>(&self, work: impl FnOnce(&mut Running) -> Result<T, WatchError>) -> Result<T, WatchError> {
        let running = &mut *self.0.running.lock();
        self.0.bus.check_open()?;
        let outcome = work(running);
        running.scheduler.assign(running.watches.values().filter_map(|entry| entry.detector.clone()));
        outcome
    }

    fn define(
        &self,
        running: &mut Running,
        spec: WatchSpec,
        from_file: bool,
    ) -> Result<WatchStatus, WatchError> {
        let spec = Arc::new(spec);
        if let Some(publisher) = self.0.bus.define(spec.clone(), from_file)? {
            let old = running.watches.remove(&spec.name).filter(|old| old.spec.equals_but_for_pause(&spec));
            let memory = old.map_or_else(|| Memory::of_watch(&spec.name), |old| old.memory);
            let Shared { reader, runtime, .. } = &*self.0;
            let start =
                || ChangeDetector::start(spec.clone(), publisher, reader.clone(), memory.clone(), runtime);
            let detector = (!spec.paused).then(start);
            running.watches.insert(spec.name.clone(), Entry { spec: spec.clone(), memory, detector });
        }
        self.0.bus.status_of(&spec.name)
    }
}
