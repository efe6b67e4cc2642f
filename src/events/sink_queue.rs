//! The events of all watches, for a sink that must not miss a reading.
//!
//! Unlike a subscription, it never drops an event that it has accepted. Like one, it never blocks a watch.

use std::{mem, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::event::Event;

/// A bounded queue without tokens or heartbeats. Where events did not fit, `Skipped` takes their place.
#[derive(Default)]
pub struct SinkQueue {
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

impl SinkQueue {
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
        let queue = SinkQueue::default();
        let event = Arc::new(Event::Removed { watch: "a".into() });
        (0..SinkQueue::CAPACITY + 3).for_each(|_| queue.push(&event));
        queue.close();
        let events = queue.drain().unwrap();
        assert_eq!(events.len(), SinkQueue::CAPACITY + 1);
        assert_eq!(*events[SinkQueue::CAPACITY], Event::Skipped { events: 3 });
        assert_eq!(queue.drain(), None);
    }
}
