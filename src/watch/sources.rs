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
    CaptureState,
    camera::{self, Camera},
    eye::Eye,
    schedule::Schedule,
};
use crate::capture::{Screen, Target};

/// How long a look may take before its source counts as stalled, and its readings as stale.
const LATE: Duration = Duration::from_secs(2);

pub(super) struct Sources {
    screen: Arc<dyn Screen>,
    runtime: Handle,
    /// Changes when a suspend ends, which makes every watch due.
    resumes: watch::Receiver<()>,
    open: HashMap<Target, Open>,
}

struct Open {
    camera: Camera,
    eyes: watch::Sender<Vec<Arc<Eye>>>,
    ticker: AbortHandle,
}

impl Drop for Open {
    fn drop(&mut self) {
        self.ticker.abort();
    }
}

impl Sources {
    pub fn new(screen: Arc<dyn Screen>, runtime: Handle, resumes: watch::Receiver<()>) -> Self {
        Self { screen, runtime, resumes, open: HashMap::new() }
    }

    /// From now on serves these eyes, and no others.
    pub fn assign(&mut self, eyes: impl IntoIterator<Item = Arc<Eye>>) {
        let mut wanted: HashMap<Target, Vec<Arc<Eye>>> = HashMap::new();
        for eye in eyes {
            wanted.entry(eye.config.target.clone()).or_default().push(eye);
        }
        self.open.retain(|target, _| wanted.contains_key(target));
        for (target, eyes) in wanted {
            if let Some(open) = self.open.get(&target) {
                open.eyes.send_replace(eyes);
            } else {
                let camera = self.camera(&target);
                let (eyes, assigned) = watch::channel(eyes);
                let ticker =
                    self.runtime.spawn(tick(camera.clone(), assigned, self.resumes.clone())).abort_handle();
                self.open.insert(target, Open { camera, eyes, ticker });
            }
        }
    }

    /// The target's own camera if it is watched, or else one that lasts as long as it is held.
    pub fn camera(&self, target: &Target) -> Camera {
        match self.open.get(target) {
            Some(open) => open.camera.clone(),
            None => Camera::open(self.screen.clone(), target.clone()),
        }
    }
}

/// Weak, so that a watch's requests end as soon as the watch does.
struct Turn {
    eye: Weak<Eye>,
    every: Duration,
    due: Instant,
}

async fn tick(
    camera: Camera,
    mut assigned: watch::Receiver<Vec<Arc<Eye>>>,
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
                camera.pace(turns.iter().map(|turn| turn.every).min());
            }
            Ok(()) = resumes.changed() => turns = reassign(&[], &assigned.borrow()),
            () = sleep_until(next) => {
                let now = Instant::now();
                let mut due: Vec<_> = turns.iter_mut().filter(|turn| turn.due <= now).collect();
                look(&camera, due.iter().map(|turn| turn.eye.clone()).collect(), &assigned).await;
                let now = Instant::now();
                for turn in &mut due {
                    turn.due = schedule.next(now, turn.every);
                }
            }
        }
    }
}

/// A new eye is due at once, and the others keep their turns.
fn reassign(turns: &[Turn], eyes: &[Arc<Eye>]) -> Vec<Turn> {
    let due: HashMap<_, _> = turns.iter().map(|turn| (turn.eye.as_ptr(), turn.due)).collect();
    let now = Instant::now();
    let turn = |eye| {
        let due = due.get(&Arc::as_ptr(eye)).copied().unwrap_or(now);
        Turn { eye: Arc::downgrade(eye), every: eye.config.every, due }
    };
    eyes.iter().map(turn).collect()
}

/// A stall is news to all of the source's watches, due or not.
async fn look(camera: &Camera, due: Vec<Weak<Eye>>, assigned: &watch::Receiver<Vec<Arc<Eye>>>) {
    let mut looked = camera.look(due);
    loop {
        let outcome = timeout(LATE, &mut looked).await;
        if !matches!(outcome, Ok(Ok(()))) {
            let stalled = CaptureState::Unavailable(camera::stalled());
            assigned.borrow().iter().for_each(|eye| eye.lose_sight(stalled.clone()));
        }
        if outcome.is_ok() {
            return;
        }
    }
}
