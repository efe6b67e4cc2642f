//! The daemon's status as a message.

use super::model::model;
use crate::{
    daemon::{Blocker, Handle},
    proto::{self, daemon_status::State},
    sink::{HistoryStatus, MirrorStatus, TriggerStatus},
};

/// All of the status but `tcp`, which only the gRPC server knows.
impl From<&Handle> for proto::DaemonStatus {
    fn from(daemon: &Handle) -> Self {
        let (status, model_state) = (daemon.status().borrow().clone(), daemon.infer.state().borrow().clone());
        let blocker = status.blocker(&model_state);
        let state = match blocker {
            None => State::Running,
            Some(Blocker::BadConfig(_)) => State::BadConfig,
            Some(Blocker::PermissionDenied(_)) => State::PermissionDenied,
            Some(Blocker::ModelFailed(_)) => State::ModelFailed,
        };
        Self {
            state: state.into(),
            problem: blocker.map(|why| why.to_string()).unwrap_or_default(),
            config_error: status.config_error.unwrap_or_default(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            pid: std::process::id(),
            started_at: Some(daemon.started_at.into()),
            config_path: status.config_path.map(|path| path.display().to_string()).unwrap_or_default(),
            model: Some(model(daemon.infer.settings(), model_state)),
            watches: daemon.bus.status().into_iter().map(Into::into).collect(),
            counters: Some(daemon.infer.counters().into()),
            history: Some(daemon.sinks.history.status().into()),
            triggers: daemon.sinks.triggers.status().into_iter().map(Into::into).collect(),
            mirrors: daemon.sinks.mirrors.status().into_iter().map(Into::into).collect(),
            ocr: Some(daemon.reader.ocr.state().into()),
            tcp: None,
        }
    }
}

impl From<HistoryStatus> for proto::HistoryStatus {
    fn from(HistoryStatus { enabled, path, readings, lost, error }: HistoryStatus) -> Self {
        Self { enabled, path, readings, lost, error }
    }
}

impl From<MirrorStatus> for proto::MirrorStatus {
    fn from(MirrorStatus { watch, file, error }: MirrorStatus) -> Self {
        Self { watch, file, error }
    }
}

impl From<TriggerStatus> for proto::TriggerStatus {
    fn from(status: TriggerStatus) -> Self {
        let TriggerStatus { watch, condition, action, fired, pending, failures, dropped, error, .. } = status;
        let last_fired_at = status.last_fired_at.map(Into::into);
        Self { watch, condition, action, fired, pending, failures, dropped, last_fired_at, error }
    }
}
