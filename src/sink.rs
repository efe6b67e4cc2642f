//! Where readings go apart from clients: the history, triggers and mirror files.
//!
//! Each has a task and a tap of its own, so none can hold up the watches or another.

mod history;
mod mirror;
mod trigger;

use std::time::Duration;

use futures::future::join_all;
use tokio::{sync::watch, task::JoinHandle, time::timeout};

pub use self::{
    history::{History, HistoryError, Query, Reader},
    mirror::Mirrors,
    trigger::{Latch, RECHECK, Triggers},
};
use crate::{config::Config, watch::Watches};

/// How long the sinks get to finish their work when the daemon stops.
const DRAIN: Duration = Duration::from_secs(3);

/// Cheap to clone.
#[derive(Clone)]
pub struct Sinks {
    pub history: History,
    pub triggers: Triggers,
    pub mirrors: Mirrors,
    config: watch::Sender<Config>,
}

/// The tasks end by themselves once the watches have shut down.
pub struct SinkTasks([JoinHandle<()>; 3]);

impl Sinks {
    /// Before the first watch is added, so that its readings get ids that are new to the history.
    pub fn start(config: &Config, watches: &Watches) -> (Self, SinkTasks) {
        let config = watch::Sender::new(config.clone());
        let (history, storing) = History::start(watches, config.subscribe());
        let (triggers, firing) = Triggers::start(watches, config.subscribe());
        let (mirrors, writing) = Mirrors::start(watches, config.subscribe());
        (Self { history, triggers, mirrors, config }, SinkTasks([storing, firing, writing]))
    }

    /// After the watches have taken the same config.
    pub fn apply(&self, config: &Config) {
        self.config.send_replace(config.clone());
    }
}

impl SinkTasks {
    pub async fn finish(mut self) {
        if timeout(DRAIN, join_all(&mut self.0)).await.is_err() {
            tracing::warn!("stopping before the triggers, history and mirrors have all finished");
        }
    }
}

/// Logs a problem unless it is the one last logged, and keeps it for the status.
fn report(last: &mut String, about: impl std::fmt::Display, problem: Option<String>) {
    let problem = problem.unwrap_or_default();
    if !problem.is_empty() && problem != *last {
        tracing::warn!("{about}: {problem}");
    }
    *last = problem;
}
