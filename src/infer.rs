//! Prompt in, text out: the answer cache, and behind it the model, here or on a server.

mod backend;
mod cache;
mod completion;
mod decode;
mod error;
mod flight;
mod local;
mod remote;
mod request;
mod settings;
mod status;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use dashmap::{DashMap, Entry};
use tokio::sync::{RwLockWriteGuard, Semaphore, watch};

use self::{
    backend::{Backend, Setup},
    cache::AnswerCache,
    flight::Flight,
    status::Tally,
};
pub use self::{
    completion::{Completion, Progress, Stop, Work},
    error::{InferError, RemoteError},
    flight::Completing,
    remote::BaseUrl,
    request::{Attempt, Decoding, Message, Origin, Part, Query, Request, Role, Sampling},
    settings::{CacheBudgets, InferSettings, RemoteSettings},
    status::{Counters, ModelState},
};
pub use crate::engine::Hardware;
use crate::{
    digest::Digest,
    limits::{self, OverLimit},
};

/// The handle to the model. It is cheap to clone.
#[derive(Clone)]
pub struct Infer(Arc<Shared>);

/// Everything ahead of the model's queue, so that a cache hit never waits for the worker.
struct Shared {
    answers: Arc<AnswerCache>,
    flights: DashMap<Digest, Flight>,
    queued_asks: Arc<Semaphore>,
    tally: Tally,
    backend: Backend,
}

impl Infer {
    /// Starts the worker. The model is loaded when it is first needed.
    pub fn start(settings: InferSettings) -> Self {
        let (answers, tally) = (Arc::new(AnswerCache::new(settings.budgets.answers)), Tally::default());
        Self(Arc::new(Shared {
            backend: Backend::start(settings, answers.clone(), tally.clone()),
            answers,
            flights: DashMap::new(),
            queued_asks: Arc::new(Semaphore::new(limits::QUEUED_ASKS.most)),
            tally,
        }))
    }

    pub async fn load(&self) -> Result<(), InferError> {
        self.0.backend.load().await
    }

    /// Lets the requests that have started finish, then frees the model and empties every cache.
    pub async fn unload(&self) {
        self.0.backend.unload().await;
    }

    /// Every later request follows these settings. Only those that need it unload the model or empty
    /// the answer cache.
    pub fn reconfigure(&self, settings: InferSettings) {
        if settings != self.settings() {
            self.0.backend.reconfigure(settings);
        }
    }

    /// Until the guard is dropped, new requests wait and are given to no model or server.
    pub async fn hold_requests(&self) -> RwLockWriteGuard<'_, ()> {
        self.0.backend.hold_requests().await
    }

    /// Ends at the first change of settings after the call, when `state` must be asked for again.
    pub fn reconfigured(&self) -> impl Future<Output = ()> + use<> {
        self.0.backend.reconfigured()
    }

    /// Fails every request, and returns once the model is freed.
    pub async fn shutdown(&self) {
        self.0.backend.shutdown().await;
    }

    pub fn settings(&self) -> InferSettings {
        self.0.backend.setup().settings.clone()
    }

    pub fn state(&self) -> watch::Receiver<ModelState> {
        self.0.backend.state()
    }

    pub fn counters(&self) -> Counters {
        let counters = self.0.tally.read();
        let queued = counters.queued + self.0.backend.queued_for_server() as u64;
        Counters { answer_bytes: self.0.answers.bytes(), queued, ..counters }
    }

    /// Starts a request. It never waits, though it hashes any picture whose digest is not yet known.
    pub fn complete(&self, request: Request) -> Completing {
        self.admit(request).unwrap_or_else(|error| Completing::ready(Err(error)))
    }

    /// Looks the request up in the answer cache, and starts no work.
    pub fn cached(&self, mut request: Request) -> Option<Completion> {
        self.0.look_up(cache_key(&mut request, &self.0.backend.setup().settings)?, request.query.attempt)
    }

    fn admit(&self, mut request: Request) -> Result<Completing, InferError> {
        let shared = &self.0;
        let setup = shared.backend.setup();
        request.query.check()?;
        let Some(key) = cache_key(&mut request, &setup.settings) else {
            return Ok(self.launch(request, None, setup)?.1);
        };

        // A flight stores its completion before it leaves the table, so with its entry held, a request
        // finds one or the other.
        let entry = shared.flights.entry(key);
        if let Some(completion) = shared.look_up(key, request.query.attempt) {
            return Ok(Completing::ready(Ok(completion)));
        }
        match entry {
            Entry::Occupied(flight) => {
                shared.tally.update(|counters| counters.answers_shared += 1);
                if request.origin == Origin::Ask {
                    shared.backend.promote(flight.get());
                }
                Ok(flight.get().follow())
            }
            Entry::Vacant(vacant) => {
                let (flight, completing) = self.launch(request, Some(key), setup)?;
                vacant.insert(flight);
                Ok(completing)
            }
        }
    }

    fn launch(
        &self,
        request: Request,
        key: Option<Digest>,
        setup: Arc<Setup>,
    ) -> Result<(Flight, Completing), InferError> {
        // Only asks count against the queue limit, since a watch has at most two requests in flight. An
        // ask's second look was admitted with its first.
        let attempt = request.query.attempt;
        let is_limited = request.origin == Origin::Ask && attempt == Attempt::First;
        let full = |_| OverLimit { limit: limits::QUEUED_ASKS, found: limits::QUEUED_ASKS.most + 1 };
        let permit =
            is_limited.then(|| self.0.queued_asks.clone().try_acquire_owned()).transpose().map_err(full)?;
        let (flight, completing) = Flight::new();
        let (shared, running) = (self.0.clone(), flight.clone());
        shared.tally.update(|counters| match attempt {
            Attempt::First => counters.answer_misses += 1,
            Attempt::SecondLook => counters.second_looks += 1,
        });
        tokio::spawn(async move {
            let result = shared.run(request, key, &setup, &running).await;
            drop(permit);
            if let Some(result) = result {
                running.finish(result);
            }
        });
        Ok((flight, completing))
    }
}

/// Fills in the daemon's defaults, and returns the request's key unless the caches are off.
fn cache_key(request: &mut Request, settings: &InferSettings) -> Option<Digest> {
    request.query.decoding.max_tokens.get_or_insert(settings.max_tokens);
    request.no_cache |= settings.no_cache;
    (!request.no_cache).then(|| Digest::of(&(settings.answer_source(), &request.query)))
}

impl Shared {
    /// Counts a hit once for each question, however many looks its answer took.
    fn look_up(&self, key: Digest, attempt: Attempt) -> Option<Completion> {
        let completion = self.answers.get(key)?;
        self.tally.update(|counters| counters.answer_hits += u64::from(attempt == Attempt::First));
        Some(completion)
    }

    /// Runs a request for as long as anyone follows it.
    async fn run(
        &self,
        request: Request,
        key: Option<Digest>,
        setup: &Arc<Setup>,
        flight: &Flight,
    ) -> Option<Result<Completion, InferError>> {
        let epoch = self.answers.epoch();
        // The text of a value is not final until it ends, so only free text is streamed.
        let streamed = if request.query.wants_value() { flight.without_text() } else { flight.clone() };
        let result = tokio::select! {
            result = self.backend.complete(request, streamed) => result,
            () = self.abandoned(key, flight) => {
                self.tally.update(|counters| counters.cancelled += 1);
                return None;
            }
        };
        if let Some(key) = key {
            // After a change of settings, the completion may be another model's than the key says.
            if let Some(completion) =
                result.as_ref().ok().filter(|_| Arc::ptr_eq(setup, &self.backend.setup()))
            {
                self.answers.insert(key, completion, epoch);
            }
            self.flights.remove(&key);
        }
        Some(result)
    }

    /// Returns once nobody follows the flight, and it has left the table.
    async fn abandoned(&self, key: Option<Digest>, flight: &Flight) {
        loop {
            flight.unfollowed().await;
            // Someone may join up to the moment at which the flight leaves the table.
            if key.is_none_or(|key| self.flights.remove_if(&key, |_, flight| !flight.is_followed()).is_some())
            {
                return;
            }
        }
    }
}
