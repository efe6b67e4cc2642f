//! Questions in, answers out: the answer cache, and behind it the model, here or on a server.

mod answer;
mod answers;
mod backend;
mod decode;
mod error;
mod flight;
mod local;
mod reading;
mod remote;
mod request;
mod settings;
mod status;

use std::sync::Arc;

use dashmap::{DashMap, Entry};
use tokio::sync::{RwLockWriteGuard, Semaphore, watch};

pub use self::{answer::*, error::*, flight::Answering, remote::BaseUrl, request::*, settings::*, status::*};
use self::{
    answers::Answers,
    backend::{Backend, Setup},
    flight::Flight,
    reading::Readings,
};
pub use crate::engine::Hardware;
use crate::{
    digest::Digest,
    limits::{self, OverLimit},
};

#[derive(Clone)]
pub struct Infer(Arc<Front>);

/// Everything ahead of the model's queue, so that a hit never waits for the worker.
struct Front {
    answers: Arc<Answers>,
    flights: DashMap<Digest, Flight>,
    ask_places: Arc<Semaphore>,
    tally: Tally,
    readings: Readings,
    backend: Backend,
}

impl Infer {
    /// Loads nothing yet.
    pub fn start(settings: InferSettings) -> Self {
        let (answers, tally) = (Arc::new(Answers::new(settings.budgets.answers)), Tally::default());
        Self(Arc::new(Front {
            backend: Backend::start(settings, answers.clone(), tally.clone()),
            answers,
            readings: Readings::new(tally.clone()),
            flights: DashMap::new(),
            ask_places: Arc::new(Semaphore::new(limits::QUEUED_ASKS.most)),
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

    /// Never waits, though it hashes any picture whose digest is not yet known.
    pub fn ask(&self, request: Request) -> Answering {
        self.admit(request).unwrap_or_else(|error| Answering::ready(Err(error)))
    }

    /// The answer, if it takes no work. Starts none.
    pub fn cached(&self, mut request: Request) -> Option<Answer> {
        reading::of_blank(&request.query).or_else(|| {
            let answer = self.0.answers.get(complete(&mut request, &self.0.backend.setup().settings)?)?;
            self.0.tally.update(|counters| counters.answer_hits += 1);
            Some(answer)
        })
    }

    fn admit(&self, mut request: Request) -> Result<Answering, InferError> {
        let front = &self.0;
        let setup = front.backend.setup();
        request.query.check()?;
        if let Some(answer) = reading::of_blank(&request.query) {
            return Ok(Answering::ready(Ok(answer)));
        }
        let Some(key) = complete(&mut request, &setup.settings) else {
            return Ok(self.launch(request, None, setup)?.1);
        };

        // A flight stores its answer before it leaves the table, so with its entry held, a request
        // finds one or the other.
        let entry = front.flights.entry(key);
        if let Some(answer) = front.answers.get(key) {
            front.tally.update(|counters| counters.answer_hits += 1);
            return Ok(Answering::ready(Ok(answer)));
        }
        match entry {
            Entry::Occupied(flight) => {
                front.tally.update(|counters| counters.answers_shared += 1);
                if request.origin == Origin::Ask {
                    front.backend.promote(flight.get());
                }
                Ok(flight.get().follow())
            }
            Entry::Vacant(place) => {
                let (flight, answering) = self.launch(request, Some(key), setup)?;
                place.insert(flight);
                Ok(answering)
            }
        }
    }

    fn launch(
        &self,
        request: Request,
        key: Option<Digest>,
        setup: Arc<Setup>,
    ) -> Result<(Flight, Answering), InferError> {
        // Watches need no places: each has at most two requests.
        let place = (request.origin == Origin::Ask).then(|| self.0.ask_places.clone().try_acquire_owned());
        let full = |_| OverLimit { limit: limits::QUEUED_ASKS, found: limits::QUEUED_ASKS.most + 1 };
        let place = place.transpose().map_err(full)?;
        let (flight, answering) = Flight::new();
        let (front, flown) = (self.0.clone(), flight.clone());
        front.tally.update(|counters| counters.answer_misses += 1);
        tokio::spawn(async move {
            let result = front.fly(request, key, &setup, &flown).await;
            drop(place);
            if let Some(result) = result {
                flown.land(result);
            }
        });
        Ok((flight, answering))
    }
}

/// Fills in the daemon's defaults, and gives the answer's key unless the caches are off.
fn complete(request: &mut Request, settings: &InferSettings) -> Option<Digest> {
    request.query.decoding.max_tokens.get_or_insert(settings.max_tokens);
    request.no_cache |= settings.no_cache;
    (!request.no_cache).then(|| Digest::of(&(settings.answer_source(), &request.query)))
}

impl Front {
    /// Runs a request for as long as anyone follows it.
    async fn fly(
        &self,
        request: Request,
        key: Option<Digest>,
        setup: &Arc<Setup>,
        flight: &Flight,
    ) -> Option<Result<Answer, InferError>> {
        let epoch = self.answers.epoch();
        let complete = |request, flight| self.backend.complete(request, flight);
        let result = tokio::select! {
            result = self.readings.answer(request, flight, complete) => result,
            () = self.abandoned(key, flight) => {
                self.tally.update(|counters| counters.cancelled += 1);
                return None;
            }
        };
        if let Some(key) = key {
            // After a change of settings, the answer may be another model's than the key says.
            if let Some((answer, true)) =
                result.as_ref().ok().filter(|_| Arc::ptr_eq(setup, &self.backend.setup()))
            {
                self.answers.insert(key, answer, epoch);
            }
            self.flights.remove(&key);
        }
        Some(result.map(|(answer, _)| answer))
    }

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

#[cfg(test)]
mod tests;
