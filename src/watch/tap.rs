//! The events of all watches, for a listener inside the daemon that needs every reading.
//!
//! Unlike a subscription, it never thins out what it holds. Like one, it holds nobody up.

use std::{mem, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Event;

/// Has no tokens or heartbeats. Where events did not fit, `Skipped` stands in their place.
#[derive(Default)]
pub struct Tap {
    queue: Mutex<Queue>,
    arrived: Notify,
}

#[derive(Default)]
struct Queue {
    events: Vec<Arc<Event>>,
    skipped: u64,
    lost_readings: u64,
    closed: bool,
}

impl Tap {
    pub const CAPACITY: usize = 16_384;

    /// Takes all that has happened since the last call. `None` once the watches have shut down
    /// and nothing is left.
    pub fn drain(&self) -> Option<Vec<Arc<Event>>> {
        let queue = &mut *self.queue.lock();
        let mut events = mem::take(&mut queue.events);
        if queue.skipped > 0 {
            events.push(Arc::new(Event::Skipped { events: mem::take(&mut queue.skipped) }));
        }
        (!events.is_empty() || !queue.closed).then_some(events)
    }

    /// Returns when there may be news for `drain`. Cancel-safe.
    pub async fn arrived(&self) {
        let closed = self.queue.lock().closed;
        if !closed {
            self.arrived.notified().await;
        }
    }

    /// How many readings did not fit, in all.
    pub fn lost_readings(&self) -> u64 {
        self.queue.lock().lost_readings
    }

    pub(super) fn push(&self, event: &Arc<Event>) {
        if matches!(**event, Event::Token { .. }) {
            return;
        }
        let queue = &mut *self.queue.lock();
        if queue.events.len() < Self::CAPACITY {
            queue.events.push(event.clone());
        } else {
            queue.skipped += 1;
            queue.lost_readings += u64::from(matches!(**event, Event::Reading(_)));
        }
        self.arrived.notify_one();
    }

    pub(super) fn close(&self) {
        self.queue.lock().closed = true;
        self.arrived.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_fits_is_kept_and_the_rest_is_counted() {
        let tap = Tap::default();
        let event = Arc::new(Event::Removed { watch: "a".into() });
        (0..Tap::CAPACITY + 3).for_each(|_| tap.push(&event));
        tap.close();
        let events = tap.drain().unwrap();
        assert_eq!(events.len(), Tap::CAPACITY + 1);
        assert_eq!(*events[Tap::CAPACITY], Event::Skipped { events: 3 });
        assert_eq!(tap.drain(), None);
    }
}
