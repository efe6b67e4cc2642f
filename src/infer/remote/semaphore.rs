//! Limits the requests in flight. As with a local model, the request that has waited longest
//! goes first, and asks and watches alternate.

use std::{future::pending, sync::Arc, time::Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::infer::{Origin, Request};

#[derive(Clone)]
pub struct FairSemaphore(Arc<Mutex<WaitList>>);

struct WaitList {
    free: u32,
    waiting: Vec<Waiter>,
    last_served: Option<Origin>,
}

struct Waiter {
    origin: Origin,
    since: Instant,
    turn: oneshot::Sender<Permit>,
}

/// Passes to the next waiter when it is dropped.
pub struct Permit(FairSemaphore);

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.0.lock().free += 1;
        self.0.grant_next();
    }
}

impl FairSemaphore {
    pub fn new(free: u32) -> Self {
        Self(Arc::new(Mutex::new(WaitList { free, waiting: Vec::new(), last_served: None })))
    }

    /// Dropping the future gives up the wait.
    pub async fn acquire(&self, request: &Request) -> Permit {
        let (turn, granted) = oneshot::channel();
        self.0.lock().waiting.push(Waiter { origin: request.origin, since: request.waiting_since, turn });
        self.grant_next();
        match granted.await {
            Ok(permit) => permit,
            // The list drops no waiter that still listens.
            Err(_) => pending().await,
        }
    }

    pub fn waiting(&self) -> usize {
        self.0.lock().waiting.iter().filter(|waiter| !waiter.turn.is_closed()).count()
    }

    fn grant_next(&self) {
        let next = self.0.lock().next();
        if let Some(next) = next {
            // If it has just left, the permit is dropped and so moves on.
            _ = next.turn.send(Permit(self.clone()));
        }
    }
}

impl WaitList {
    fn next(&mut self) -> Option<Waiter> {
        self.waiting.retain(|waiter| !waiter.turn.is_closed());
        let rank = |&index: &usize| {
            let waiter = &self.waiting[index];
            (Some(waiter.origin) == self.last_served, waiter.since)
        };
        let index = (0..self.waiting.len()).min_by_key(rank)?;
        self.free = self.free.checked_sub(1)?;
        self.last_served = Some(self.waiting[index].origin);
        Some(self.waiting.remove(index))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::{FutureExt, poll};

    use super::*;
    use crate::infer::Query;

    #[tokio::test]
    async fn the_oldest_goes_first_and_asks_and_watches_alternate() {
        let began = Instant::now();
        let requests =
            [(Origin::Watch, 3), (Origin::Watch, 2), (Origin::Watch, 1), (Origin::Ask, 5), (Origin::Ask, 4)]
                .map(|(origin, second)| Request {
                    waiting_since: began + Duration::from_secs(second),
                    ..Request::new(Query::about([], "?"), origin)
                });
        let semaphore = FairSemaphore::new(1);
        let mut held = semaphore.acquire(&requests[0]).await;
        let mut line: Vec<_> =
            requests.iter().map(|request| Some(semaphore.acquire(request).boxed())).collect();
        for waiter in line.iter_mut().flatten() {
            assert!(poll!(waiter).is_pending());
        }
        line[2] = None;
        assert_eq!(semaphore.waiting(), 4);
        for next in [4, 1, 3, 0] {
            drop(held);
            held = line[next].take().unwrap().now_or_never().expect("it is another's turn");
        }
    }
}
