//! Threads that help the caller with the parts of a node, and sleep when there are none.
//!
//! A decoding step has hundreds of nodes of some microseconds each. Rayon's threads would yield between them, and
//! Linux charges a thread that yields for its whole time slice, so beside a game they would hardly run.

use std::{
    cell::Cell,
    hint,
    marker::PhantomData,
    mem,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex, PoisonError, RwLock,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crate::engine::EngineError;

/// How long a thread waits before it sleeps. It spans the gap between two nodes, and waking takes about as long.
const SPIN: Duration = Duration::from_micros(100);

type Job<'a> = &'a (dyn Fn() + Sync);

pub struct Pool {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
    /// The pool runs one job at a time, so it is not `Sync`, and a job cannot start another.
    _one_caller: PhantomData<Cell<()>>,
}

#[derive(Default)]
struct Shared {
    /// A helper holds the read lock while it works.
    job: RwLock<Option<Job<'static>>>,
    calls: AtomicU64,
    has_panicked: AtomicBool,
    is_stopping: AtomicBool,
}

impl Pool {
    /// The caller counts as one of the threads.
    pub fn start(threads: u32) -> Result<Self, EngineError> {
        let mut pool = Self { shared: Arc::default(), helpers: Vec::new(), _one_caller: PhantomData };
        for _ in 1..threads {
            let shared = pool.shared.clone();
            let helper = thread::Builder::new().name("model".to_owned()).spawn(move || shared.help());
            pool.helpers
                .push(helper.map_err(|cause| EngineError(format!("its threads did not start: {cause}")))?);
        }
        Ok(pool)
    }

    pub fn threads(&self) -> usize {
        self.helpers.len() + 1
    }

    /// Works on each item, on whichever threads are running. One that is not running holds nobody up.
    pub fn for_each<T>(&self, items: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
        let (shared, items) = (&*self.shared, Mutex::new(items));
        let next = || items.lock().ok()?.next();
        let job = || {
            let outcome = catch_unwind(AssertUnwindSafe(|| std::iter::from_fn(next).for_each(&work)));
            shared.has_panicked.fetch_or(outcome.is_err(), SeqCst);
        };
        // SAFETY: the job cannot unwind, and it is withdrawn below, under a lock that waits for every helper.
        shared.offer(Some(unsafe { mem::transmute::<Job<'_>, Job<'static>>(&job) }));
        self.call();
        job();
        shared.offer(None);
        assert!(!shared.has_panicked.swap(false, SeqCst), "a part of the job panicked");
    }

    fn call(&self) {
        self.shared.calls.fetch_add(1, SeqCst);
        self.helpers.iter().for_each(|helper| helper.thread().unpark());
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.is_stopping.store(true, SeqCst);
        self.call();
        self.helpers.drain(..).for_each(|helper| _ = helper.join());
    }
}

impl Shared {
    fn offer(&self, job: Option<Job<'static>>) {
        let lock = spin(|| self.job.try_write().ok());
        *lock.unwrap_or_else(|| self.job.write().unwrap_or_else(PoisonError::into_inner)) = job;
    }

    fn help(&self) {
        let mut seen = 0;
        while !self.is_stopping.load(SeqCst) {
            match spin(|| Some(self.calls.load(SeqCst)).filter(|&calls| calls != seen)) {
                None => thread::park(),
                Some(calls) => {
                    seen = calls;
                    // While the caller has the lock, this job is over, and another call will follow.
                    if let Ok(Some(job)) = self.job.try_read().as_deref() {
                        job();
                    }
                }
            }
        }
    }
}

fn spin<T>(attempt: impl Fn() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        let outcome = attempt();
        if outcome.is_some() || began.elapsed() > SPIN {
            return outcome;
        }
        hint::spin_loop();
    }
}

/// Cuts `0..count` into ranges of a length.
pub fn parts(count: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(length).map(move |start| start..count.min(start + length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_done_once_before_the_call_returns() {
        let pool = Pool::start(4).unwrap();
        for length in 0..300 {
            let mut counts = vec![0; length];
            pool.for_each(counts.iter_mut(), |count| *count += 1);
            assert_eq!(counts, vec![1; length]);
        }
    }

    #[test]
    fn sleeping_helpers_wake_and_their_panic_reaches_the_caller() {
        let (pool, all) = (Pool::start(3).unwrap(), std::sync::Barrier::new(3));
        let caller = thread::current().id();
        thread::sleep(100 * SPIN);
        let work = |_| {
            all.wait();
            assert_eq!(thread::current().id(), caller);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| pool.for_each(0..3, work))).is_err());
        pool.for_each(0..3, |_| _ = all.wait());
    }
}
