//! The state of every watch, and who listens to it.
//!
//! One lock covers a change and the delivery of its events. That is why a subscription starts with
//! no gap or duplicate, and why reading ids reach everyone in order.

use std::{
    collections::BTreeMap,
    mem,
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::{Notify, watch},
    time::sleep,
};

use super::{
    event::{Event, Freshness, Snapshot},
    frame::FrameInfo,
    inbox::Inbox,
    sink_queue::SinkQueue,
    state::WatchState,
    status::{WatchError, WatchStatus},
};
use crate::{
    limits,
    spec::{WatchSpec, near_miss},
};

const AWAKE_CHECK: Duration = Duration::from_secs(1);
/// A longer time with no check means that the machine or the process was suspended.
const SUSPEND_GAP: Duration = Duration::from_millis(2500);

pub struct Bus {
    shared: Mutex<Shared>,
    flushed: Notify,
}

#[derive(Default)]
struct Shared {
    watches: BTreeMap<String, Entry>,
    inboxes: Vec<Weak<Inbox>>,
    /// The inboxes that were empty when they got events, and have not been woken since.
    to_wake: Vec<Weak<Inbox>>,
    sink_queues: Vec<Arc<SinkQueue>>,
    next_id: u64,
    runs: u64,
    closed: bool,
    /// When the daemon was last known to run. A recording has none, as it cannot move on unseen.
    awake_at: Option<SystemTime>,
    resumed: watch::Sender<()>,
}

struct Entry {
    state: WatchState,
    run: u64,
}

/// The handle through which a running watch reports. It does nothing once the watch has been changed,
/// paused or removed, so that a late answer cannot reach the watch's next run.
#[derive(Clone)]
pub struct Publisher {
    bus: Arc<Bus>,
    name: String,
    run: u64,
}

impl Bus {
    /// A bus with no watches. Reading ids count from 1.
    pub fn new() -> Arc<Self> {
        let shared = Mutex::new(Shared { next_id: 1, ..Shared::default() });
        Arc::new(Self { shared, flushed: Notify::new() })
    }

    /// From now on, notices when the machine or the process has been suspended. It ends with the bus.
    pub fn detect_suspends(self: &Arc<Self>) -> impl Future<Output = ()> + use<> {
        self.lock().awake_at = Some(SystemTime::now());
        let bus = Arc::downgrade(self);
        async move {
            while bus.upgrade().is_some_and(|bus| !bus.lock().closed) {
                sleep(AWAKE_CHECK).await;
            }
        }
    }

    /// Changes at the end of each suspend.
    pub fn resumes(&self) -> watch::Receiver<()> {
        self.lock().resumed.subscribe()
    }

    /// Takes the lock, and first checks for a suspend, so that nobody finds an old reading fresh after one.
    fn lock(&self) -> MutexGuard<'_, Shared> {
        let mut shared = self.shared.lock();
        if let Some(awake_at) = &mut shared.awake_at {
            // The time of day, because the monotonic clock stands still while a machine sleeps.
            let now = SystemTime::now();
            let gap = now.duration_since(mem::replace(awake_at, now)).unwrap_or_else(|back| back.duration());
            if gap > SUSPEND_GAP {
                shared.resume();
            }
        }
        shared
    }

    /// Adds or changes a watch, and returns the publisher of its new run. `None` if nothing has changed.
    pub fn define(
        self: &Arc<Self>,
        spec: Arc<WatchSpec>,
        from_file: bool,
    ) -> Result<Option<Publisher>, WatchError> {
        let shared = &mut *self.lock();
        shared.runs += 1;
        let (name, run) = (spec.name.clone(), shared.runs);
        let events = if let Some(entry) = shared.watches.get_mut(&name) {
            entry.state.from_file = from_file;
            if entry.state.spec == spec {
                return Ok(None);
            }
            entry.run = run;
            entry.state.redefine(spec);
            mem::take(&mut entry.state.outbox)
        } else {
            limits::WATCHES.check(shared.watches.len() + 1)?;
            let mut state = WatchState::new(spec, from_file);
            let events = mem::take(&mut state.outbox);
            shared.watches.insert(name.clone(), Entry { state, run });
            events
        };
        shared.deliver(&name, events);
        shared.wake();
        Ok(Some(Publisher { bus: self.clone(), name, run }))
    }

    pub fn remove(&self, name: &str) {
        let shared = &mut *self.lock();
        if let Some(Entry { mut state, .. }) = shared.watches.remove(name) {
            state.removed();
            shared.deliver(name, state.outbox);
            shared.wake();
        }
    }

    /// The status of every watch, in order of name.
    pub fn status(&self) -> Vec<WatchStatus> {
        self.lock().states().map(WatchState::status).collect()
    }

    pub fn status_of(&self, name: &str) -> Result<WatchStatus, WatchError> {
        self.lock().find(name).map(WatchState::status)
    }

    pub fn any_unanswered(&self) -> bool {
        self.lock().states().any(WatchState::is_unanswered)
    }

    /// Lets one task wait for [`Publisher::flush`], since an answer makes no event while its value settles.
    pub async fn flushed(&self) {
        self.flushed.notified().await;
    }

    /// The contents of a heartbeat. `None` while the inbox holds events, which must go out first.
    pub(super) fn freshness(&self, inbox: &Inbox) -> Option<Vec<Freshness>> {
        let shared = self.lock();
        inbox.is_empty().then(|| shared.followed_by(inbox).map(WatchState::freshness).collect())
    }

    /// Gives a snapshot to `begin`, and from then on fills the inbox with what happens.
    pub(super) fn attach<T>(
        &self,
        inbox: &Arc<Inbox>,
        begin: impl FnOnce(Snapshot) -> T,
    ) -> Result<T, WatchError> {
        let shared = &mut *self.lock();
        if shared.closed {
            return Err(WatchError::Stopped);
        }
        inbox.names().try_for_each(|name| shared.find(name).map(drop))?;
        shared.inboxes.retain(|inbox| inbox.strong_count() > 0);
        limits::SUBSCRIBERS.check(shared.inboxes.len() + 1)?;
        shared.inboxes.push(Arc::downgrade(inbox));
        let events = shared.followed_by(inbox).flat_map(WatchState::snapshot).collect();
        Ok(begin(Snapshot { events, next_id: shared.next_id }))
    }

    /// A queue of all that happens from now on.
    pub fn sink_queue(&self) -> Arc<SinkQueue> {
        let queue = Arc::<SinkQueue>::default();
        self.lock().sink_queues.push(queue.clone());
        queue
    }

    /// The id that the next reading will get.
    pub fn next_id(&self) -> u64 {
        self.lock().next_id
    }

    pub fn skip_ids_below(&self, id: u64) {
        let mut shared = self.lock();
        shared.next_id = shared.next_id.max(id);
    }

    pub fn check_open(&self) -> Result<(), WatchError> {
        if self.lock().closed { Err(WatchError::Stopped) } else { Ok(()) }
    }

    /// Ends all subscriptions and sink queues, after the events that they hold.
    pub fn close(&self) {
        let mut shared = self.lock();
        shared.closed = true;
        shared.sink_queues.drain(..).for_each(|queue| queue.close());
        shared.inboxes.drain(..).filter_map(|inbox| inbox.upgrade()).for_each(|inbox| inbox.close());
    }
}

impl Shared {
    fn resume(&mut self) {
        let suspend = |(name, entry): (&String, &mut Entry)| {
            entry.state.suspended();
            (name.clone(), mem::take(&mut entry.state.outbox))
        };
        for (name, events) in self.watches.iter_mut().map(suspend).collect::<Vec<_>>() {
            self.deliver(&name, events);
        }
        self.wake();
        self.resumed.send_replace(());
    }

    fn wake(&mut self) {
        self.to_wake.drain(..).filter_map(|inbox| inbox.upgrade()).for_each(|inbox| inbox.wake());
    }

    fn deliver(&mut self, name: &str, events: Vec<Event>) {
        if events.is_empty() {
            return;
        }
        let events: Vec<_> = events.into_iter().map(Arc::new).collect();
        self.sink_queues.iter().for_each(|queue| events.iter().for_each(|event| queue.push(event)));
        for inbox in self.inboxes.iter().filter_map(Weak::upgrade).filter(|inbox| inbox.follows(name)) {
            if inbox.push(&events) {
                self.to_wake.push(Arc::downgrade(&inbox));
            }
        }
    }

    fn states(&self) -> impl Iterator<Item = &WatchState> {
        self.watches.values().map(|entry| &entry.state)
    }

    fn followed_by(&self, inbox: &Inbox) -> impl Iterator<Item = &WatchState> {
        self.states().filter(|state| inbox.follows(&state.spec.name))
    }

    fn find(&self, name: &str) -> Result<&WatchState, WatchError> {
        self.watches.get(name).map(|entry| &entry.state).ok_or_else(|| WatchError::Unknown {
            name: name.chars().take(limits::NAME_BYTES.most).collect(),
            near_miss: near_miss(name, self.watches.keys().map(String::as_str)).map(str::to_owned),
        })
    }
}

impl Publisher {
    /// Changes the watch's state, and delivers the events that this makes. `None` if the run has ended.
    pub fn update<T>(&self, change: impl FnOnce(&mut WatchState) -> T) -> Option<T> {
        let shared = &mut *self.bus.lock();
        let (outcome, made_events) = self.apply(shared, change)?;
        if made_events {
            shared.wake();
        }
        Some(outcome)
    }

    /// Makes the last reading stale, but wakes no subscriber until `flush`. Waking hundreds takes
    /// milliseconds, so a change and the cached reading that follows it at once should share that.
    pub fn changed(&self, frame: &FrameInfo) {
        self.apply(&mut self.bus.lock(), |state| state.changed(frame));
    }

    /// Wakes whoever waits for the changes made so far.
    pub fn flush(&self) {
        self.bus.lock().wake();
        self.bus.flushed.notify_one();
    }

    fn apply<T>(&self, shared: &mut Shared, change: impl FnOnce(&mut WatchState) -> T) -> Option<(T, bool)> {
        let entry = shared.watches.get_mut(&self.name).filter(|entry| entry.run == self.run)?;
        let outcome = change(&mut entry.state);
        entry.state.publish(&mut shared.next_id);
        let events = mem::take(&mut entry.state.outbox);
        let made_events = !events.is_empty();
        shared.deliver(&self.name, events);
        Some((outcome, made_events))
    }
}
