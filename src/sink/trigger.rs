//! Runs a program, posts to a URL or notifies when a watch's value meets a condition.

mod config;
mod header;
mod latch;
mod program;
mod webhook;
mod worker;

use std::{collections::HashMap, mem, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use self::worker::Worker;
pub use self::{
    config::{Action, TriggerConfig, Webhook},
    header::Headers,
    latch::{Latch, RECHECK},
    worker::TriggerStatus,
};
use crate::{
    events::{Bus, CaptureState, Event},
    spec::Reading,
};

/// How long programs and requests get to end when the daemon stops.
const DRAIN: Duration = Duration::from_secs(2);

/// All the triggers. The times that its methods take count from any one start: the daemon's, or a recording's.
#[derive(Clone, Default)]
pub struct Triggers(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    triggers: Vec<Trigger>,
    /// The readings that are fresh, by watch, for triggers that a reload adds.
    fresh: HashMap<Arc<str>, Reading>,
    stopping: CancellationToken,
}

struct Trigger {
    config: TriggerConfig,
    latch: Latch,
    worker: Worker,
}

impl Triggers {
    pub(super) fn start(
        bus: &Arc<Bus>,
        mut config: watch::Receiver<Vec<TriggerConfig>>,
    ) -> (Self, JoinHandle<()>) {
        let (triggers, queue, start) = (Self::default(), bus.sink_queue(), Instant::now());
        triggers.apply(&config.borrow_and_update(), Duration::ZERO);
        let (handle, bus) = (triggers.clone(), bus.clone());
        let task = tokio::spawn(async move {
            let mut reloaded = None::<Vec<TriggerConfig>>;
            while let Some(events) = queue.drain() {
                let now = start.elapsed();
                events.iter().for_each(|event| triggers.observe(event, now));
                // A reload is applied after the events, which say what the reload has made stale.
                if let Some(configs) = reloaded.take() {
                    triggers.apply(&configs, now);
                }
                let is_waiting = triggers.recheck(|watch| bus.status_of(watch).ok()?.reading, now);
                tokio::select! {
                    () = queue.arrived() => {}
                    Ok(()) = config.changed() => reloaded = Some(config.borrow().clone()),
                    () = sleep(RECHECK), if is_waiting => {}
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
                let mut trigger = Trigger {
                    config: config.clone(),
                    latch: Latch::new(config.condition.clone(), config.hold, config.cooldown),
                    worker: Worker::start(config.clone(), state.stopping.clone()),
                };
                if let Some(reading) = state.fresh.get(config.watch.as_str()) {
                    trigger.read(reading, now);
                }
                trigger
            });
            state.triggers.push(trigger);
        }
    }

    pub fn observe(&self, event: &Event, now: Duration) {
        let state = &mut *self.0.lock();
        match event {
            Event::Reading(reading) if !reading.stale => {
                state.fresh.insert(reading.watch.clone(), reading.clone());
            }
            Event::Capture { state: CaptureState::Live, .. } => return,
            Event::Changed { watch, .. } | Event::Capture { watch, .. } | Event::Removed { watch } => {
                state.fresh.remove(watch);
            }
            Event::Skipped { .. } => state.fresh.clear(),
            _ => {}
        }
        let is_concerned = |it: &&mut Trigger| event.watch().is_none_or(|watch| **watch == it.config.watch);
        for trigger in state.triggers.iter_mut().filter(is_concerned) {
            match event {
                Event::Reading(reading) => trigger.read(reading, now),
                Event::Changed { frame, .. } => trigger.latch.changed(*frame),
                Event::Capture { .. } | Event::Removed { .. } => trigger.latch.interrupt(),
                Event::Skipped { .. } => {
                    trigger.latch.interrupt();
                    trigger.worker.count_dropped("it fell behind the watches, and may have missed a reading");
                }
                _ => {}
            }
        }
    }

    /// Fires those whose hold or cooldown has ended by the last look, which `current` tells of.
    /// Returns whether any still waits.
    pub fn recheck(&self, current: impl Fn(&str) -> Option<Reading>, now: Duration) -> bool {
        let triggers = &mut self.0.lock().triggers;
        for trigger in triggers.iter_mut().filter(|trigger| trigger.latch.is_waiting()) {
            if let Some(fired) = current(&trigger.config.watch).and_then(|it| trigger.latch.recheck(&it, now))
            {
                trigger.worker.send(&fired);
            }
        }
        triggers.iter().any(|trigger| trigger.latch.is_waiting())
    }

    /// Returns when every program and request has ended.
    pub async fn idle(&self) {
        let waits: Vec<_> = self.0.lock().triggers.iter().map(|trigger| trigger.worker.idle()).collect();
        for wait in waits {
            wait.await;
        }
    }

    /// The status of the trigger that has these settings, if it runs.
    pub fn status_of(&self, config: &TriggerConfig) -> Option<TriggerStatus> {
        Some(self.0.lock().triggers.iter().find(|trigger| trigger.config == *config)?.worker.status())
    }

    /// Fires the trigger that has these settings, whatever its condition. Returns whether it runs.
    pub fn fire(&self, config: &TriggerConfig, reading: &Reading) -> bool {
        let state = self.0.lock();
        state
            .triggers
            .iter()
            .find(|trigger| trigger.config == *config)
            .map(|it| it.worker.send(reading))
            .is_some()
    }

    pub fn status(&self) -> Vec<TriggerStatus> {
        self.0.lock().triggers.iter().map(|trigger| trigger.worker.status()).collect()
    }
}

impl Trigger {
    fn read(&mut self, reading: &Reading, now: Duration) {
        for fired in self.latch.read(reading, now) {
            self.worker.send(&fired);
        }
    }
}
