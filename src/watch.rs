//! A watch's life: schedule, crop, gate, typed value, events.
//!
//! ```text
//! sources ──► camera ──► eye ──► reader ──► infer
//! (ticks)     (grabs)    (gate)  (requests)
//!                         └───────┴──► hub ──► subscriptions
//! ```

mod answerer;
mod camera;
mod event;
mod eye;
mod gate;
mod hub;
mod playback;
mod reader;
mod record;
mod schedule;
mod settle;
mod sources;
mod status;
mod subscription;
mod tap;

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::runtime::Handle;

pub use self::{
    answerer::Answerer,
    camera::Camera,
    event::{Event, Freshness, Reading},
    playback::{Pace, Playback},
    reader::query,
    status::{CaptureState, WatchCounters, WatchError, WatchStatus},
    subscription::{HEARTBEAT, Present, Subscription},
    tap::Tap,
};
use self::{eye::Eye, hub::Hub, sources::Sources};
use crate::{
    capture::{Screen, Target},
    config::{Config, WatchConfig},
    limits,
    picture::Picture,
};

/// All the watches of one screen.
#[derive(Clone)]
pub struct Watches(Arc<Shared>);

struct Shared {
    screen: Arc<dyn Screen>,
    answerer: Arc<dyn Answerer>,
    runtime: Handle,
    hub: Arc<Hub>,
    /// Held for the whole of an operation, so that operations never interleave.
    running: Mutex<Running>,
}

struct Running {
    /// Of the watches that are not paused.
    eyes: BTreeMap<String, Arc<Eye>>,
    sources: Sources,
    /// The watches as the config file last gave them, whatever clients have done since.
    applied: Vec<WatchConfig>,
}

impl Watches {
    /// Starts with no watches, inside a tokio runtime. The first reading gets `first_id`.
    pub fn start(screen: Arc<dyn Screen>, answerer: impl Answerer, first_id: u64) -> Self {
        let runtime = Handle::current();
        let hub = Hub::new(first_id);
        runtime.spawn(hub.detect_suspends());
        let sources = Sources::new(screen.clone(), runtime.clone(), hub.resumes());
        let running = Mutex::new(Running { eyes: BTreeMap::new(), sources, applied: Vec::new() });
        Self(Arc::new(Shared { screen, answerer: Arc::new(answerer), runtime, hub, running }))
    }

    /// Follows a config file's `exclude` and watches. Only what differs from the last config is
    /// touched. Past the limit on watches, nothing is.
    pub fn apply(&self, config: &Config) -> Result<(), WatchError> {
        self.operate(|running| {
            let named: HashSet<_> = config.watches.iter().map(|watch| watch.name.as_str()).collect();
            let mut others = self.status();
            others.retain(|watch| !named.contains(watch.config.name.as_str()));
            let (dropped, kept): (Vec<_>, Vec<_>) = others.into_iter().partition(|watch| watch.from_file);
            limits::WATCHES.check(named.len() + kept.len())?;

            self.0.screen.exclude(&config.exclude);
            for watch in dropped {
                running.eyes.remove(&watch.config.name);
                self.0.hub.remove(&watch.config.name);
            }
            for watch in &config.watches {
                if !running.applied.contains(watch) {
                    self.define(running, watch.clone(), true)?;
                }
            }
            running.applied.clone_from(&config.watches);
            Ok(())
        })
    }

    pub fn add(&self, config: WatchConfig) -> Result<WatchStatus, WatchError> {
        self.operate(|running| match self.0.hub.status_of(&config.name) {
            Ok(_) => Err(WatchError::Exists(config.name)),
            Err(_) => self.define(running, config, false),
        })
    }

    /// Replaces every setting of the watch with the same name.
    pub fn change(&self, config: WatchConfig) -> Result<WatchStatus, WatchError> {
        self.operate(|running| {
            let old = self.0.hub.status_of(&config.name)?;
            self.define(running, WatchConfig { name: old.config.name.clone(), ..config }, old.from_file)
        })
    }

    /// Pauses or resumes a watch.
    pub fn set_paused(&self, name: &str, paused: bool) -> Result<WatchStatus, WatchError> {
        self.operate(|running| {
            let old = self.0.hub.status_of(name)?;
            self.define(running, WatchConfig { paused, ..WatchConfig::clone(&old.config) }, old.from_file)
        })
    }

    pub fn remove(&self, name: &str) -> Result<(), WatchError> {
        self.operate(|running| {
            let name = &self.0.hub.status_of(name)?.config.name;
            running.eyes.remove(name);
            self.0.hub.remove(name);
            Ok(())
        })
    }

    /// In order of name.
    pub fn status(&self) -> Vec<WatchStatus> {
        self.0.hub.status()
    }

    pub fn status_of(&self, name: &str) -> Result<WatchStatus, WatchError> {
        self.0.hub.status_of(name)
    }

    /// Follows the named watches or, with no names, all that there are or will be.
    pub fn subscribe(&self, names: &[String]) -> Result<Subscription, WatchError> {
        Subscription::new(&self.0.hub, names)
    }

    /// Subscribes, but hands over the present and does not queue it.
    pub fn join(&self, names: &[String]) -> Result<(Present, Subscription), WatchError> {
        Subscription::join(&self.0.hub, names)
    }

    /// All that happens from now on.
    pub fn tap(&self) -> Arc<Tap> {
        self.0.hub.tap()
    }

    /// The id that the next reading will get.
    pub fn next_id(&self) -> u64 {
        self.0.hub.next_id()
    }

    pub fn skip_ids_below(&self, id: u64) {
        self.0.hub.skip_ids_below(id);
    }

    /// A watch's region as it is now, even between its ticks or while it is paused.
    pub async fn crop(&self, name: &str) -> Result<Picture, WatchError> {
        let config = self.0.hub.status_of(name)?.config;
        self.camera(&config.target)?.picture(config.rect).await
    }

    /// Keeps the target's source open for as long as it is held.
    pub fn camera(&self, target: &Target) -> Result<Camera, WatchError> {
        let running = self.0.running.lock();
        self.0.hub.check_open()?;
        Ok(running.sources.camera(target))
    }

    /// Stops all capture and requests. Subscriptions end after the events that they hold.
    pub fn shutdown(&self) {
        let mut running = self.0.running.lock();
        self.0.hub.close();
        running.eyes.clear();
        running.sources.assign([]);
    }

    fn operate<T>(&self, work: impl FnOnce(&mut Running) -> Result<T, WatchError>) -> Result<T, WatchError> {
        let running = &mut *self.0.running.lock();
        self.0.hub.check_open()?;
        let outcome = work(running);
        running.sources.assign(running.eyes.values().cloned());
        outcome
    }

    fn define(
        &self,
        running: &mut Running,
        config: WatchConfig,
        from_file: bool,
    ) -> Result<WatchStatus, WatchError> {
        let config = Arc::new(config);
        if let Some(reporter) = self.0.hub.define(config.clone(), from_file)? {
            running.eyes.remove(&config.name);
            if !config.paused {
                let eye = Eye::start(config.clone(), reporter, self.0.answerer.clone(), &self.0.runtime);
                running.eyes.insert(config.name.clone(), eye);
            }
        }
        self.0.hub.status_of(&config.name)
    }
}
