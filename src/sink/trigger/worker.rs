//! Carries out one trigger's firings, one at a time and in order.

use std::time::SystemTime;

use tokio::sync::{mpsc, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    config::{Action, TriggerConfig},
    program, webhook,
};
use crate::{sink::report::report, spec::Reading, value::Value};

/// How many firings may wait behind one that is slow.
const BACKLOG: usize = 256;

#[derive(Clone, Default)]
pub struct TriggerStatus {
    pub watch: String,
    pub condition: String,
    pub action: String,
    pub fired: u64,
    /// Firings whose program or request has yet to end.
    pub pending: u64,
    pub failures: u64,
    /// The times that it was too far behind to act.
    pub dropped: u64,
    pub last_fired_at: Option<SystemTime>,
    pub last_value: Value,
    pub last_failed_at: Option<SystemTime>,
    /// Why the last firing failed or was dropped, or else empty.
    pub error: String,
}

/// A handle to the task. Once dropped, it still finishes what it was sent, but starts no more retries.
pub(super) struct Worker {
    lines: mpsc::Sender<String>,
    status: watch::Sender<TriggerStatus>,
    _in_use: DropGuard,
}

impl Worker {
    pub fn start(config: TriggerConfig, stopping: CancellationToken) -> Self {
        let (lines, mut waiting) = mpsc::channel::<String>(BACKLOG);
        let status = watch::Sender::new(TriggerStatus {
            watch: config.watch,
            condition: config.condition.to_string(),
            action: config.action.to_string(),
            ..TriggerStatus::default()
        });
        if let Action::Post(webhook) = &config.action {
            // A missing variable shows now, and not only once the alarm has failed to sound.
            status.send_modify(|status| note(status, webhook.headers.expand().err()));
        }
        let dropped = CancellationToken::new();
        let worker = Self { lines, status: status.clone(), _in_use: dropped.clone().drop_guard() };
        let (action, limit) = (config.action, config.timeout);
        tokio::spawn(async move {
            let client = webhook::LazyClient::new();
            let may_retry = |why| {
                status.send_modify(|status| note(status, Some(why)));
                !dropped.is_cancelled()
            };
            while let Some(line) = waiting.recv().await {
                let perform = async {
                    match &action {
                        Action::Run { program, args, folder } => {
                            program::run(program, args, folder, &line, limit)
                                .await
                                .map_err(|it| it.to_string())
                        }
                        Action::Notify => Ok(()),
                        Action::Post(hook) => {
                            let delivered = webhook::deliver(&client, hook, &line, limit, &may_retry).await;
                            delivered.map_err(|it| it.to_string())
                        }
                    }
                };
                let outcome = stopping.run_until_cancelled(perform).await;
                let failure =
                    outcome.map_or_else(|| Some("the daemon stopped first".to_owned()), Result::err);
                status.send_modify(|status| {
                    status.pending -= 1;
                    status.failures += u64::from(failure.is_some());
                    note(status, failure);
                });
            }
        });
        worker
    }

    pub fn send(&self, reading: &Reading) {
        let Ok(permit) = self.lines.try_reserve() else {
            return self.count_dropped("it fires faster than its action ends; give it a cooldown");
        };
        self.status.send_modify(|status| {
            status.fired += 1;
            status.pending += 1;
            status.last_fired_at = Some(SystemTime::now());
            status.last_value = reading.value.clone();
        });
        permit.send(format!("{}\n", reading.to_json()));
    }

    pub fn count_dropped(&self, why: &str) {
        self.status.send_modify(|status| {
            status.dropped += 1;
            note(status, Some(why.to_owned()));
        });
    }

    pub fn idle(&self) -> impl Future<Output = ()> + use<> {
        let mut status = self.status.subscribe();
        async move {
            let _ = status.wait_for(|status| status.pending == 0).await;
        }
    }

    pub fn status(&self) -> TriggerStatus {
        self.status.borrow().clone()
    }
}

fn note(status: &mut TriggerStatus, problem: Option<String>) {
    status.last_failed_at = problem.as_ref().map(|_| SystemTime::now()).or(status.last_failed_at);
    let about = format!("the trigger on {} ({}) failed to {}", status.watch, status.condition, status.action);
    report(&mut status.error, about, problem);
}
