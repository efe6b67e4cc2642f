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
    Event, Freshness, Present, Tap, WatchError, WatchStatus, reader::Sight, record::Record,
    subscription::Inbox,
};
use crate::{
    config::{WatchConfig, near_miss},
    infer::Answer,
    limits,
};

const AWAKE_CHECK: Duration = Duration::from_secs(1);
/// A longer time with no check means that the machine or the process was suspended.
const SUSPEND_GAP: Duration = Duration::from_millis(2500);

pub(super) struct Hub(Mutex<State>, Notify);

struct State {
    watches: BTreeMap<String, Entry>,
    inboxes: Vec<Weak<Inbox>>,
    /// The inboxes that were empty when they got events, and have not been told since.
    asleep: Vec<Weak<Inbox>>,
    taps: Vec<Arc<Tap>>,
    next_id: u64,
    runs: u64,
    closed: bool,
    /// When the daemon was last known to run. A recording has none, as it cannot move on unseen.
    awake_at: Option<SystemTime>,
    resumed: watch::Sender<()>,
}

struct Entry {
    record: Record,
    run: u64,
}

/// Reports on one run of a watch. Once the watch is changed, paused or removed, it does nothing.
#[derive(Clone)]
pub(super) struct Reporter {
    hub: Arc<Hub>,
    name: String,
    run: u64,
}

impl Hub {
    pub fn new(first_id: u64) -> Arc<Self> {
        let state = State {
            watches: BTreeMap::new(),
            inboxes: Vec::new(),
            asleep: Vec::new(),
            taps: Vec::new(),
            next_id: first_id,
            runs: 0,
            closed: false,
            awake_at: None,
            resumed: watch::Sender::default(),
        };
        Arc::new(Self(Mutex::new(state), Notify::new()))
    }

    /// From now on, notices when the machine or the process has been suspended. It ends with the hub.
    pub fn detect_suspends(self: &Arc<Self>) -> impl Future<Output = ()> + use<> {
        self.lock().awake_at = Some(SystemTime::now());
        let hub = Arc::downgrade(self);
        async move {
            while hub.upgrade().is_some_and(|hub| !hub.lock().closed) {
                sleep(AWAKE_CHECK).await;
            }
        }
    }

    /// Changes at the end of each suspend.
    pub fn resumes(&self) -> watch::Receiver<()> {
        self.lock().resumed.subscribe()
    }

    /// Every use of the state first checks for a suspend, so that none finds an old reading fresh.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock();
        if let Some(awake_at) = &mut state.awake_at {
            // The time of day, because the monotonic clock stands still while a machine sleeps.
            let now = SystemTime::now();
            let gap = now.duration_since(mem::replace(awake_at, now)).unwrap_or_else(|back| back.duration());
            if gap > SUSPEND_GAP {
                state.resume();
            }
        }
        state
    }

    /// Adds or changes a watch, and begins a new run of it, unless it is already just so.
    pub fn define(
        self: &Arc<Self>,
        config: Arc<WatchConfig>,
        from_file: bool,
    ) -> Result<Option<Reporter>, WatchError> {
        let state = &mut *self.lock();
        state.runs += 1;
        let (name, run) = (config.name.clone(), state.runs);
        let events = if let Some(entry) = state.watches.get_mut(&name) {
            entry.record.from_file = from_file;
            if entry.record.config == config {
                return Ok(None);
            }
            entry.run = run;
            entry.record.redefine(config);
            mem::take(&mut entry.record.outbox)
        } else {
            limits::WATCHES.check(state.watches.len() + 1)?;
            let mut record = Record::new(config, from_file);
            let events = mem::take(&mut record.outbox);
            state.watches.insert(name.clone(), Entry { record, run });
            events
        };
        state.deliver(&name, events);
        state.wake();
        Ok(Some(Reporter { hub: self.clone(), name, run }))
    }

    pub fn remove(&self, name: &str) {
        let state = &mut *self.lock();
        if let Some(Entry { mut record, .. }) = state.watches.remove(name) {
            record.removed();
            state.deliver(name, record.outbox);
            state.wake();
        }
    }

    pub fn status(&self) -> Vec<WatchStatus> {
        self.lock().records().map(Record::status).collect()
    }

    pub fn status_of(&self, name: &str) -> Result<WatchStatus, WatchError> {
        self.lock().find(name).map(Record::status)
    }

    pub fn any_unanswered(&self) -> bool {
        self.lock().records().any(Record::is_unanswered)
    }

    /// Waits for an answer, which makes no event while its value settles. For one waiter.
    pub async fn answered(&self) {
        self.1.notified().await;
    }

    /// `None` while the inbox holds events, which this would overtake.
    pub fn freshness(&self, inbox: &Inbox) -> Option<Vec<Freshness>> {
        let state = self.lock();
        inbox.is_empty().then(|| state.followed_by(inbox).map(Record::freshness).collect())
    }

    /// Gives the present to `begin`, and from then on fills the inbox with what happens.
    pub fn attach<T>(&self, inbox: &Arc<Inbox>, begin: impl FnOnce(Present) -> T) -> Result<T, WatchError> {
        let state = &mut *self.lock();
        if state.closed {
            return Err(WatchError::Stopped);
        }
        inbox.names().try_for_each(|name| state.find(name).map(drop))?;
        state.inboxes.retain(|inbox| inbox.strong_count() > 0);
        limits::SUBSCRIBERS.check(state.inboxes.len() + 1)?;
        state.inboxes.push(Arc::downgrade(inbox));
        let events = state.followed_by(inbox).flat_map(Record::snapshot).collect();
        Ok(begin(Present { events, next_id: state.next_id }))
    }

    pub fn tap(&self) -> Arc<Tap> {
        let tap = Arc::<Tap>::default();
        self.lock().taps.push(tap.clone());
        tap
    }

    pub fn next_id(&self) -> u64 {
        self.lock().next_id
    }

    pub fn skip_ids_below(&self, id: u64) {
        let mut state = self.lock();
        state.next_id = state.next_id.max(id);
    }

    pub fn check_open(&self) -> Result<(), WatchError> {
        if self.lock().closed { Err(WatchError::Stopped) } else { Ok(()) }
    }

    pub fn close(&self) {
        let mut state = self.lock();
        state.closed = true;
        state.taps.drain(..).for_each(|tap| tap.close());
        state.inboxes.drain(..).filter_map(|inbox| inbox.upgrade()).for_each(|inbox| inbox.close());
    }
}

impl State {
    fn resume(&mut self) {
        let suspend = |(name, entry): (&String, &mut Entry)| {
            entry.record.suspended();
            (name.clone(), mem::take(&mut entry.record.outbox))
        };
        for (name, events) in self.watches.iter_mut().map(suspend).collect::<Vec<_>>() {
            self.deliver(&name, events);
        }
        self.wake();
        self.resumed.send_replace(());
    }

    fn wake(&mut self) {
        self.asleep.drain(..).filter_map(|inbox| inbox.upgrade()).for_each(|inbox| inbox.wake());
    }

    fn deliver(&mut self, name: &str, events: Vec<Event>) {
        if events.is_empty() {
            return;
        }
        let events: Vec<_> = events.into_iter().map(Arc::new).collect();
        self.taps.iter().for_each(|tap| events.iter().for_each(|event| tap.push(event)));
        for inbox in self.inboxes.iter().filter_map(Weak::upgrade).filter(|inbox| inbox.follows(name)) {
            if inbox.push(&events) {
                self.asleep.push(Arc::downgrade(&inbox));
            }
        }
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        self.watches.values().map(|entry| &entry.record)
    }

    fn followed_by(&self, inbox: &Inbox) -> impl Iterator<Item = &Record> {
        self.records().filter(|record| inbox.follows(&record.config.name))
    }

    fn find(&self, name: &str) -> Result<&Record, WatchError> {
        self.watches.get(name).map(|entry| &entry.record).ok_or_else(|| WatchError::Unknown {
            name: name.chars().take(limits::NAME_BYTES.most).collect(),
            near_miss: near_miss(name, self.watches.keys().map(String::as_str)).map(str::to_owned),
        })
    }
}

impl Reporter {
    /// Like `note`, it wakes nobody.
    pub fn read(&self, sight: &Sight, answer: Answer, is_overtaken: bool) {
        sight.verdict.give(&answer);
        self.note(|record| record.read(sight, answer, is_overtaken));
        self.hub.1.notify_one();
    }

    pub fn report<T>(&self, change: impl FnOnce(&mut Record) -> T) -> Option<T> {
        let state = &mut *self.hub.lock();
        let (outcome, made_events) = self.apply(state, change)?;
        if made_events {
            state.wake();
        }
        Some(outcome)
    }

    /// Delivers the events, and leaves it to `wake` to say so. Waking hundreds of subscribers takes
    /// milliseconds, so events that follow each other at once should share that.
    pub fn note(&self, change: impl FnOnce(&mut Record)) {
        self.apply(&mut self.hub.lock(), change);
    }

    pub fn wake(&self) {
        self.hub.lock().wake();
    }

    fn apply<T>(&self, state: &mut State, change: impl FnOnce(&mut Record) -> T) -> Option<(T, bool)> {
        let entry = state.watches.get_mut(&self.name).filter(|entry| entry.run == self.run)?;
        let outcome = change(&mut entry.record);
        entry.record.publish(&mut state.next_id);
        let events = mem::take(&mut entry.record.outbox);
        let made_events = !events.is_empty();
        state.deliver(&self.name, events);
        Some((outcome, made_events))
    }
}
