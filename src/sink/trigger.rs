//! Runs a program or posts to a URL when a watch's value meets a condition.

mod action;
mod latch;
mod worker;

use std::{collections::HashMap, mem, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

pub use self::latch::Latch;
use self::worker::Worker;
use crate::{
    config::{Config, TriggerConfig},
    proto::{self, TriggerStatus, event::Kind},
    watch::{Event, Watches},
};

/// How long programs and requests get to end when the daemon stops.
const DRAIN: Duration = Duration::from_secs(2);

/// Times count from any one start: the daemon's, or a recording's.
#[derive(Clone, Default)]
pub struct Triggers(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    triggers: Vec<Trigger>,
    /// The readings that are fresh, by watch, for triggers that a reload adds.
    fresh: HashMap<String, proto::Reading>,
    stopping: CancellationToken,
}

struct Trigger {
    config: TriggerConfig,
    latch: Latch,
    worker: Worker,
}

impl Triggers {
    pub(super) fn start(watches: &Watches, mut config: watch::Receiver<Config>) -> (Self, JoinHandle<()>) {
        let (triggers, tap, start) = (Self::default(), watches.tap(), Instant::now());
        triggers.apply(&config.borrow_and_update().triggers, Duration::ZERO);
        let handle = triggers.clone();
        let task = tokio::spawn(async move {
            let mut reloaded = None::<Vec<TriggerConfig>>;
            while let Some(events) = tap.drain() {
                let now = start.elapsed();
                events.iter().for_each(|event| triggers.observe(event, now));
                // After the events, which say what the reload has made stale.
                if let Some(configs) = reloaded.take() {
                    triggers.apply(&configs, now);
                }
                triggers.advance(now);
                let wait = triggers.next_due().map(|due| due.saturating_sub(start.elapsed()));
                tokio::select! {
                    () = tap.arrived() => {}
                    Ok(()) = config.changed() => reloaded = Some(config.borrow().triggers.clone()),
                    () = sleep(wait.unwrap_or_default()), if wait.is_some() => {}
                }
            }
            let _ = timeout(DRAIN, triggers.idle()).await;
            triggers.0.lock().stopping.cancel();
            triggers.idle().await;
        });
        (handle, task)
    }

    /// A trigger that is unchanged keeps its state.
    pub fn apply(&self, configs: &[TriggerConfig], now: Duration) {
        let state = &mut *self.0.lock();
        let mut old = mem::take(&mut state.triggers);
        for config in configs {
            let kept = old.iter().position(|trigger| trigger.config == *config).map(|at| old.remove(at));
            let trigger = kept.unwrap_or_else(|| {
                let mut latch = Latch::new(config.condition.clone(), config.hold, config.cooldown);
                if let Some(reading) = state.fresh.get(&config.watch) {
                    latch.observe(&Kind::Reading(reading.clone()), now);
                }
                Trigger {
                    config: config.clone(),
                    latch,
                    worker: Worker::start(config.clone(), state.stopping.clone()),
                }
            });
            state.triggers.push(trigger);
        }
    }

    pub fn observe(&self, event: &Event, now: Duration) {
        let watch = event.watch().map(|watch| &**watch);
        let Some(kind) = proto::Event::from(event.clone()).kind else { return };
        let state = &mut *self.0.lock();
        match (&kind, watch) {
            (Kind::Reading(reading), _) if !reading.stale => {
                state.fresh.insert(reading.watch.clone(), reading.clone());
            }
            (Kind::Capture(change), _) if change.is_live() => {}
            (Kind::Changed(_) | Kind::Capture(_) | Kind::Removed(_), Some(watch)) => {
                state.fresh.remove(watch);
            }
            (Kind::Skipped(_), _) => state.fresh.clear(),
            _ => {}
        }
        for trigger in &mut state.triggers {
            if watch.is_none_or(|watch| watch == trigger.config.watch) {
                // What was due while the last value held comes first.
                trigger.advance(now);
                trigger.latch.observe(&kind, now);
                trigger.advance(now);
                if matches!(kind, Kind::Skipped(_)) {
                    trigger.worker.count_dropped("it fell behind the watches, and may have missed a reading");
                }
            }
        }
    }

    /// Fires those whose hold time or cooldown has ended.
    pub fn advance(&self, now: Duration) {
        self.0.lock().triggers.iter_mut().for_each(|trigger| trigger.advance(now));
    }

    /// Returns when every program and request has ended.
    pub async fn idle(&self) {
        let waits: Vec<_> = self.0.lock().triggers.iter().map(|trigger| trigger.worker.idle()).collect();
        for wait in waits {
            wait.await;
        }
    }

    pub fn status(&self) -> Vec<TriggerStatus> {
        self.0.lock().triggers.iter().map(|trigger| trigger.worker.status()).collect()
    }

    fn next_due(&self) -> Option<Duration> {
        self.0.lock().triggers.iter().filter_map(|trigger| trigger.latch.due()).min()
    }
}

impl Trigger {
    fn advance(&mut self, now: Duration) {
        if let Some(reading) = self.latch.fire(now) {
            self.worker.send(&reading);
        }
    }
}
