//! Where a back end that pushes frames leaves the latest one for its source's thread.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::{Condvar, Mutex};

use super::{changes::Changes, pixels::Pixels, unavailable::Unavailable};
use crate::picture::Rect;

/// `M` is what the back end knows of a frame beyond its pixels.
pub struct Feed<M> {
    latest: Mutex<Latest<M>>,
    arrived: Condvar,
}

#[derive(Clone)]
pub enum Latest<M> {
    /// There has been no frame yet, for this reason.
    Awaited(Unavailable),
    Frame(Snapshot<M>),
    /// The last frame is no longer what the source shows, and no other has taken its place.
    Suspended,
    Ended(End),
}

#[derive(Clone)]
pub struct Snapshot<M> {
    pub pixels: Arc<dyn Pixels>,
    pub meta: M,
    pub changes: Arc<Changes>,
    pub came_at: SystemTime,
    came: Instant,
    /// The time between the last frame and this one.
    pub gap: Duration,
}

/// Why a stream has stopped.
#[derive(Clone, Debug)]
pub enum End {
    /// Another try may work.
    Failed(Unavailable),
    /// The user has stopped or refused it, or it has played to its end. It must not start again by itself.
    Final(Unavailable),
}

impl<M> Snapshot<M> {
    /// One clock stands still while the machine sleeps, and the other can be set back.
    pub fn age(&self) -> Duration {
        self.came.elapsed().max(self.came_at.elapsed().unwrap_or_default())
    }
}

impl<M: Clone> Feed<M> {
    pub fn new(awaited: Unavailable) -> Self {
        Self { latest: Mutex::new(Latest::Awaited(awaited)), arrived: Condvar::new() }
    }

    /// `dirty` holds the pixels that changed since the last frame. If it is empty, all count as changed.
    pub fn frame(&self, pixels: Arc<dyn Pixels>, dirty: Vec<Rect>, meta: M) {
        self.replace(|old| {
            let old = if let Latest::Frame(old) = old { Some(old) } else { None };
            let gap = old.as_ref().map_or(Duration::ZERO, |old| old.came.elapsed());
            let changes = match old.filter(|_| !dirty.is_empty()) {
                Some(old) => {
                    Arc::make_mut(&mut old.changes).record(dirty);
                    old.changes.clone()
                }
                None => Arc::new(Changes::new()),
            };
            Latest::Frame(Snapshot {
                pixels,
                meta,
                changes,
                came_at: SystemTime::now(),
                came: Instant::now(),
                gap,
            })
        });
    }

    /// Gives another reason for which there is no frame yet.
    #[cfg(target_os = "linux")]
    pub fn await_frame(&self, why: Unavailable) {
        self.replace(|_| Latest::Awaited(why));
    }

    pub fn suspend(&self) {
        self.replace(|_| Latest::Suspended);
    }

    /// A final end counts, whatever else the back end says before or after it.
    pub fn end(&self, end: End) {
        let mut latest = self.latest.lock();
        if !matches!(*latest, Latest::Ended(End::Final(_))) {
            *latest = Latest::Ended(end);
        }
        self.arrived.notify_all();
    }

    /// Waits only for the first frame, and for no longer than `timeout`.
    pub fn latest(&self, timeout: Duration) -> Latest<M> {
        let mut latest = self.latest.lock();
        self.arrived.wait_while_for(&mut latest, |latest| matches!(latest, Latest::Awaited(_)), timeout);
        latest.clone()
    }

    fn replace(&self, next: impl FnOnce(&mut Latest<M>) -> Latest<M>) {
        let mut latest = self.latest.lock();
        if !matches!(*latest, Latest::Ended(_)) {
            *latest = next(&mut latest);
            self.arrived.notify_all();
        }
    }
}
