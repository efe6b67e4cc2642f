//! One subscriber's queue. When the subscriber falls behind, it keeps only the newest events.

use std::{
    collections::{HashSet, VecDeque},
    mem,
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::event::Event;
use crate::{limits, spec::Reading};

pub(super) struct Inbox {
    /// The watches that the subscriber follows. None means all of them.
    names: HashSet<String>,
    queue: Mutex<Queue>,
    arrived: Notify,
}

impl Inbox {
    pub fn new(names: &[String], backlog: usize) -> Arc<Self> {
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

    /// Adds events, and returns whether the queue was empty: only then can the subscriber need `wake`.
    pub fn push(&self, events: &[Arc<Event>]) -> bool {
        let mut queue = self.queue.lock();
        let was_empty = queue.events.is_empty();
        events.iter().for_each(|event| queue.push(event.clone()));
        was_empty
    }

    pub fn pop(&self) -> Option<Arc<Event>> {
        self.queue.lock().pop()
    }

    pub fn has_skipped(&self) -> bool {
        self.queue.lock().skipped > 0
    }

    pub fn is_closed(&self) -> bool {
        self.queue.lock().closed
    }

    pub async fn woken(&self) {
        self.arrived.notified().await;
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
    /// How many events at the front make up a snapshot, or were left by `keep_newest`. They do not
    /// count as backlog.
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
