//! Carries out one trigger's firings, one at a time and in order.

use std::time::SystemTime;

use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::action::Performer;
use crate::{
    config::TriggerConfig,
    json,
    proto::{Reading, TriggerStatus},
    sink::report,
};

/// How many firings may wait behind one that is slow.
const BACKLOG: usize = 256;

/// Once dropped, it still finishes what it was sent.
pub(super) struct Worker {
    lines: mpsc::Sender<String>,
    status: watch::Sender<TriggerStatus>,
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
        let worker = Self { lines, status: status.clone() };
        let mut performer = Performer::new(config.action, config.timeout);
        tokio::spawn(async move {
            while let Some(line) = waiting.recv().await {
                let failure =
                    stopping.run_until_cancelled(performer.perform(line)).await.and_then(Result::err);
                status.send_modify(|status| {
                    status.pending -= 1;
                    status.failures += u64::from(failure.is_some());
                    note(status, failure.map(|failure| failure.to_string()));
                });
            }
        });
        worker
    }

    pub fn send(&self, reading: &Reading) {
        let Ok(place) = self.lines.try_reserve() else {
            return self.count_dropped("it fires faster than its action ends; give it a cooldown");
        };
        self.status.send_modify(|status| {
            status.fired += 1;
            status.pending += 1;
            status.last_fired_at = Some(SystemTime::now().into());
        });
        place.send(format!("{}\n", json::reading(reading)));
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
    let about = format!("the trigger on {} ({}) failed to {}", status.watch, status.condition, status.action);
    report(&mut status.error, about, problem);
}
