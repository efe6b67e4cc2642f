//! Where readings go apart from clients: the history, triggers and mirror files.
//!
//! Each has a task and a queue of its own, so none can hold up the watches or another.

mod history;
mod mirror;
mod report;
mod trigger;

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use tokio::{sync::watch, task::JoinHandle, time::timeout};

pub use self::{
    history::{
        History, HistoryConfig, HistoryError, HistoryFile, HistoryStatus, Point, Query, Span, numbers,
    },
    mirror::{MirrorConfig, MirrorStatus, Mirrors},
    trigger::{Action, Headers, Latch, RECHECK, TriggerConfig, TriggerStatus, Triggers, Webhook},
};
use crate::events::Bus;

/// How long the sinks get to finish their work when the daemon stops.
const DRAIN: Duration = Duration::from_secs(3);

/// The part of a config that the sinks follow.
pub struct SinkSettings {
    pub history: HistoryConfig,
    pub triggers: Vec<TriggerConfig>,
    pub mirrors: Vec<MirrorConfig>,
}

/// Handles to the sinks. It is cheap to clone.
#[derive(Clone)]
pub struct Sinks {
    pub history: History,
    pub triggers: Triggers,
    pub mirrors: Mirrors,
    history_config: watch::Sender<HistoryConfig>,
    trigger_configs: watch::Sender<Vec<TriggerConfig>>,
    mirror_configs: watch::Sender<Vec<MirrorConfig>>,
}

/// The sinks' tasks, which end by themselves once the bus has closed.
pub struct SinkTasks([JoinHandle<()>; 3]);

impl Sinks {
    /// Call this before the first watch is added, so that its readings get ids that are new to the history.
    pub fn start(settings: SinkSettings, bus: &Arc<Bus>) -> (Self, SinkTasks) {
        let (history_config, trigger_configs, mirror_configs) = (
            watch::Sender::new(settings.history),
            watch::Sender::new(settings.triggers),
            watch::Sender::new(settings.mirrors),
        );
        let (history, storing) = History::start(bus, history_config.subscribe());
        let (triggers, firing) = Triggers::start(bus, trigger_configs.subscribe());
        let (mirrors, writing) = Mirrors::start(bus, mirror_configs.subscribe());
        let sinks = Self { history, triggers, mirrors, history_config, trigger_configs, mirror_configs };
        (sinks, SinkTasks([storing, firing, writing]))
    }

    /// Call this after the watches have taken the same config.
    pub fn apply(&self, settings: SinkSettings) {
        self.history_config.send_replace(settings.history);
        self.trigger_configs.send_replace(settings.triggers);
        self.mirror_configs.send_replace(settings.mirrors);
    }
}

impl SinkTasks {
    pub async fn finish(mut self) {
        if timeout(DRAIN, join_all(&mut self.0)).await.is_err() {
            tracing::warn!("stopping before the triggers, history and mirrors have all finished");
        }
    }
}
