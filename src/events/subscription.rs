//! A subscriber's stream of events. It can fall behind, but never blocks a watch.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::{Instant, timeout_at};

use super::{
    bus::Bus,
    event::{Event, Snapshot},
    inbox::Inbox,
    status::WatchError,
};
use crate::limits;

/// The longest time for which a subscriber hears nothing.
pub const HEARTBEAT: Duration = Duration::from_secs(5);
/// How many events a subscriber may be behind before it skips.
pub const BACKLOG: usize = 1024;

pub struct Subscription {
    bus: Arc<Bus>,
    inbox: Arc<Inbox>,
    heartbeat_at: Instant,
    /// The watches whose current answer this subscriber has had from its first token.
    streaming: HashSet<Arc<str>>,
}

impl Bus {
    /// Follows the named watches or, with no names, all that there are or will be. A snapshot comes first.
    pub fn subscribe(self: &Arc<Self>, names: &[String]) -> Result<Subscription, WatchError> {
        self.subscribe_with_backlog(names, BACKLOG)
    }

    /// A subscriber that sets the pace of the watches itself can ask for a backlog without end.
    pub fn subscribe_with_backlog(
        self: &Arc<Self>,
        names: &[String],
        backlog: usize,
    ) -> Result<Subscription, WatchError> {
        let subscription = Subscription::new(self, names, backlog)?;
        let inbox = &subscription.inbox;
        self.attach(inbox, |snapshot| inbox.begin(snapshot.events.into_iter().map(Arc::new)))?;
        Ok(subscription)
    }

    /// Like `subscribe`, but returns the snapshot and does not queue it.
    pub fn join(self: &Arc<Self>, names: &[String]) -> Result<(Snapshot, Subscription), WatchError> {
        let subscription = Subscription::new(self, names, BACKLOG)?;
        Ok((self.attach(&subscription.inbox, |snapshot| snapshot)?, subscription))
    }
}

impl Subscription {
    fn new(bus: &Arc<Bus>, names: &[String], backlog: usize) -> Result<Self, WatchError> {
        limits::WATCHES.check(names.len())?;
        let (inbox, heartbeat_at) = (Inbox::new(names, backlog), Instant::now() + HEARTBEAT);
        Ok(Self { bus: bus.clone(), inbox, heartbeat_at, streaming: HashSet::new() })
    }

    /// Whether the next event is `Skipped`.
    pub fn has_skipped(&self) -> bool {
        self.inbox.has_skipped()
    }

    /// `None` once the watches have shut down. Cancel-safe.
    pub async fn next(&mut self) -> Option<Arc<Event>> {
        loop {
            let closed = self.inbox.is_closed();
            let event = self.ready();
            if event.is_some() || closed {
                return event;
            }
            if self.heartbeat_at <= Instant::now()
                && let Some(watches) = self.bus.freshness(&self.inbox)
            {
                self.heartbeat_at = Instant::now() + HEARTBEAT;
                return Some(Arc::new(Event::Heartbeat { at: SystemTime::now(), watches }));
            }
            timeout_at(self.heartbeat_at, self.inbox.woken()).await.ok();
        }
    }

    /// The next event, if it has happened.
    pub fn ready(&mut self) -> Option<Arc<Event>> {
        loop {
            let event = self.inbox.pop()?;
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
