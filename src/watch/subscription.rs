//! One listener's share of the events. It can fall behind, but never hold anyone up.

use std::{
    collections::{HashSet, VecDeque},
    mem,
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use super::{Event, Reading, WatchError, hub::Hub};
use crate::limits;

pub const HEARTBEAT: Duration = Duration::from_secs(5);
/// How many events a subscriber may be behind before it skips.
pub(super) const BACKLOG: usize = 1024;

/// The events that bring a listener up to date.
pub struct Present {
    pub events: Vec<Event>,
    /// Every reading to come has at least this id.
    pub next_id: u64,
}

pub struct Subscription {
    hub: Arc<Hub>,
    inbox: Arc<Inbox>,
    heartbeat_at: Instant,
    /// The watches whose current answer this subscriber has had from its first token.
    streaming: HashSet<Arc<str>>,
}

impl Subscription {
    pub(super) fn new(hub: &Arc<Hub>, names: &[String]) -> Result<Self, WatchError> {
        limits::WATCHES.check(names.len())?;
        Self::attach(hub, Inbox::new(names, BACKLOG))
    }

    /// For a listener that sets the pace of the watches itself.
    pub(super) fn lossless(hub: &Arc<Hub>) -> Result<Self, WatchError> {
        Self::attach(hub, Inbox::new(&[], usize::MAX))
    }

    pub(super) fn join(hub: &Arc<Hub>, names: &[String]) -> Result<(Present, Self), WatchError> {
        limits::WATCHES.check(names.len())?;
        let inbox = Inbox::new(names, BACKLOG);
        Ok((hub.attach(&inbox, |present| present)?, Self::of(hub, inbox)))
    }

    fn attach(hub: &Arc<Hub>, inbox: Arc<Inbox>) -> Result<Self, WatchError> {
        hub.attach(&inbox, |present| inbox.begin(present.events.into_iter().map(Arc::new)))?;
        Ok(Self::of(hub, inbox))
    }

    fn of(hub: &Arc<Hub>, inbox: Arc<Inbox>) -> Self {
        Self { hub: hub.clone(), inbox, heartbeat_at: Instant::now() + HEARTBEAT, streaming: HashSet::new() }
    }

    /// Whether the next event is `Skipped`.
    pub fn has_skipped(&self) -> bool {
        self.inbox.queue.lock().skipped > 0
    }

    /// `None` once the watches have shut down. Cancel-safe.
    pub async fn next(&mut self) -> Option<Arc<Event>> {
        loop {
            let closed = self.inbox.queue.lock().closed;
            let event = self.ready();
            if event.is_some() || closed {
                return event;
            }
            if self.heartbeat_at <= Instant::now()
                && let Some(watches) = self.hub.freshness(&self.inbox)
            {
                self.heartbeat_at = Instant::now() + HEARTBEAT;
                return Some(Arc::new(Event::Heartbeat { at: SystemTime::now(), watches }));
            }
            timeout_at(self.heartbeat_at, self.inbox.arrived.notified()).await.ok();
        }
    }

    /// The next event, if it has happened.
    pub(super) fn ready(&mut self) -> Option<Arc<Event>> {
        loop {
            let event = self.inbox.queue.lock().pop()?;
            match &*event {
                Event::Token { watch, offset: 0, .. } => drop(self.streaming.insert(watch.clone())),
                Event::Token { watch, .. } if !self.streaming.contains(watch) => continue,
                Event::Removed { watch } => drop(self.streaming.remove(watch)),
                Event::Skipped { .. } => self.streaming.clear(),
                _ => {}
            }
            return Some(event);
        }
    }
}

pub(super) struct Inbox {
    /// Empty for all watches.
    names: HashSet<String>,
    queue: Mutex<Queue>,
    arrived: Notify,
}

impl Inbox {
    fn new(names: &[String], backlog: usize) -> Arc<Self> {
        let queue = Mutex::new(Queue { backlog, ..Queue::default() });
        Arc::new(Self { names: names.iter().cloned().collect(), queue, arrived: Notify::new() })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub fn follows(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.contains(name)
    }

    pub fn is_empty(&self) -> bool {
        self.queue.lock().events.is_empty()
    }

    pub fn begin(&self, snapshot: impl Iterator<Item = Arc<Event>>) {
        let mut queue = self.queue.lock();
        queue.events.extend(snapshot);
        queue.essential = queue.events.len();
    }

    /// Returns whether it was empty. Only then can its listener be waiting for `wake`.
    pub fn push(&self, events: &[Arc<Event>]) -> bool {
        let mut queue = self.queue.lock();
        let was_empty = queue.events.is_empty();
        events.iter().for_each(|event| queue.push(event.clone()));
        was_empty
    }

    pub fn wake(&self) {
        self.arrived.notify_one();
    }

    pub fn close(&self) {
        self.queue.lock().closed = true;
        self.arrived.notify_one();
    }
}

#[derive(Default)]
struct Queue {
    events: VecDeque<Arc<Event>>,
    backlog: usize,
    /// How many events at the front were the newest of their kind when last sorted out. They do
    /// not count as backlog.
    essential: usize,
    skipped: u64,
    closed: bool,
}

impl Queue {
    fn push(&mut self, event: Arc<Event>) {
        self.events.push_back(event);
        if self.events.len() - self.essential > self.backlog {
            self.keep_newest();
        }
    }

    fn pop(&mut self) -> Option<Arc<Event>> {
        if self.skipped > 0 {
            self.keep_newest();
            return Some(Arc::new(Event::Skipped { events: mem::take(&mut self.skipped) }));
        }
        self.essential = self.essential.saturating_sub(1);
        self.events.pop_front()
    }

    /// Keeps each watch's last event of each kind, in order, and no tokens or overtaken readings.
    fn keep_newest(&mut self) {
        let (mut seen, mut removed) = (HashSet::new(), HashSet::new());
        let mut kept = VecDeque::new();
        for event in self.events.iter().rev() {
            let keep = match &**event {
                Event::Token { .. } | Event::Reading(Reading { overtaken: true, .. }) => false,
                // Bounded, because names can come and go without end while nobody reads.
                Event::Removed { .. } => {
                    removed.insert(event.watch()) && removed.len() <= limits::WATCHES.most
                }
                other => {
                    !removed.contains(&other.watch())
                        && seen.insert((other.watch(), mem::discriminant(other)))
                }
            };
            if keep {
                kept.push_front(event.clone());
            }
        }
        self.skipped += (self.events.len() - kept.len()) as u64;
        self.essential = kept.len();
        self.events = kept;
    }
}
