//! Keeps a source open for each target that is watched, and has it look when watches are due.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::{
    runtime::Handle,
    sync::watch,
    task::AbortHandle,
    time::{Instant, sleep_until, timeout},
};

use super::{
    capture_thread::{self, CaptureThread, CaptureThreads},
    detector::ChangeDetector,
    schedule::Schedule,
};
use crate::{capture::Screen, events::CaptureState, spec::Target};

/// How long a look may take before its source counts as stalled, and its readings as stale.
const LATE: Duration = Duration::from_secs(2);

pub(super) struct Scheduler {
    pub threads: CaptureThreads,
    runtime: Handle,
    /// Changes when a suspend ends, which makes every watch due.
    resumes: watch::Receiver<()>,
    open: HashMap<Target, OpenSource>,
}

struct OpenSource {
    thread: CaptureThread,
    detectors: watch::Sender<Vec<Arc<ChangeDetector>>>,
    ticker: AbortHandle,
}

impl Drop for OpenSource {
    fn drop(&mut self) {
        self.ticker.abort();
        self.thread.pace(None);
    }
}

impl Scheduler {
    pub fn new(screen: Arc<dyn Screen>, runtime: Handle, resumes: watch::Receiver<()>) -> Self {
        Self { threads: CaptureThreads::new(screen), runtime, resumes, open: HashMap::new() }
    }

    /// From now on serves these watches, and no others.
    pub fn assign(&mut self, detectors: impl IntoIterator<Item = Arc<ChangeDetector>>) {
        let mut wanted: HashMap<Target, Vec<Arc<ChangeDetector>>> = HashMap::new();
        for detector in detectors {
            wanted.entry(detector.spec.target.clone()).or_default().push(detector);
        }
        self.open.retain(|target, _| wanted.contains_key(target));
        for (target, detectors) in wanted {
            if let Some(open) = self.open.get(&target) {
                open.detectors.send_replace(detectors);
            } else {
                let thread = self.threads.get(&target);
                let (detectors, assigned) = watch::channel(detectors);
                let ticker =
                    self.runtime.spawn(tick(thread.clone(), assigned, self.resumes.clone())).abort_handle();
                self.open.insert(target, OpenSource { thread, detectors, ticker });
            }
        }
    }
}

/// When one watch is next due. The reference is weak, so that its requests end as soon as the watch does.
struct Turn {
    detector: Weak<ChangeDetector>,
    every: Duration,
    due: Instant,
}

async fn tick(
    thread: CaptureThread,
    mut assigned: watch::Receiver<Vec<Arc<ChangeDetector>>>,
    mut resumes: watch::Receiver<()>,
) {
    let schedule = Schedule::new();
    let mut turns = Vec::new();
    assigned.mark_changed();
    loop {
        let next = turns.iter().map(|turn: &Turn| turn.due).min().unwrap_or_else(Instant::now);
        tokio::select! {
            biased;
            changed = assigned.changed() => {
                if changed.is_err() {
                    return;
                }
                turns = reassign(&turns, &assigned.borrow_and_update());
                thread.pace(turns.iter().map(|turn| turn.every).min());
            }
            Ok(()) = resumes.changed() => turns = reassign(&[], &assigned.borrow()),
            () = sleep_until(next) => {
                let now = Instant::now();
                let mut due: Vec<_> = turns.iter_mut().filter(|turn| turn.due <= now).collect();
                look(&thread, due.iter().map(|turn| turn.detector.clone()).collect(), &assigned).await;
                let now = Instant::now();
                for turn in &mut due {
                    let is_starting = turn.detector.upgrade().is_some_and(|detector| detector.is_starting());
                    let every = if is_starting { turn.every.min(capture_thread::WHILE_STARTING) } else { turn.every };
                    turn.due = schedule.next(now, every);
                }
            }
        }
    }
}

/// A new watch is due at once, and the others keep their turns.
fn reassign(turns: &[Turn], detectors: &[Arc<ChangeDetector>]) -> Vec<Turn> {
    let due: HashMap<_, _> = turns.iter().map(|turn| (turn.detector.as_ptr(), turn.due)).collect();
    let now = Instant::now();
    let turn = |detector| {
        let due = due.get(&Arc::as_ptr(detector)).copied().unwrap_or(now);
        Turn { detector: Arc::downgrade(detector), every: detector.spec.every, due }
    };
    detectors.iter().map(turn).collect()
}

/// Has the due watches look. If the source stalls, all of its watches are marked unavailable.
async fn look(
    thread: &CaptureThread,
    due: Vec<Weak<ChangeDetector>>,
    assigned: &watch::Receiver<Vec<Arc<ChangeDetector>>>,
) {
    let mut looked = thread.look(due);
    loop {
        let outcome = timeout(LATE, &mut looked).await;
        if !matches!(outcome, Ok(Ok(()))) {
            let stalled = CaptureState::Unavailable(capture_thread::stalled());
            assigned.borrow().iter().for_each(|detector| detector.mark_unavailable(stalled.clone()));
        }
        if outcome.is_ok() {
            return;
        }
    }
}
