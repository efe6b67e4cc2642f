//! A model on an OpenAI-compatible server: the queue for it, retries, and the server's state.

mod base_url;
mod body;
mod confidence;
mod events;
mod fault;
mod form;
mod key;
mod reply;
mod semaphore;
mod server;

use std::{sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    task::spawn_blocking,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

pub use self::base_url::BaseUrl;
use self::{
    body::Body,
    fault::Fault,
    key::Key,
    semaphore::FairSemaphore,
    server::{Connection, Server},
};
use super::{
    Completion, InferError, ModelState, Query, RemoteError, RemoteSettings, Request, Tally, flight::Flight,
};

/// The pause before the first retry. Each later one is twice the last.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A request that would have to wait longer fails instead.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How often a server that is down is checked.
const POLL_EVERY: Duration = Duration::from_secs(2);

pub struct Remote {
    settings: RemoteSettings,
    server: Server,
    permits: FairSemaphore,
    /// `Retry-After` speaks for the server, and so holds for every request.
    not_before: Mutex<Instant>,
    /// Optional fields that this server turned out to refuse.
    unwanted: Mutex<Vec<&'static str>>,
    state: watch::Sender<ModelState>,
    tally: Tally,
    /// Cancelled when the settings change, after which nothing more may be sent.
    retired: CancellationToken,
}

impl Remote {
    /// Sends nothing yet.
    pub fn start(
        url: BaseUrl,
        settings: RemoteSettings,
        tally: Tally,
        stopping: &CancellationToken,
    ) -> Arc<Self> {
        let retired = stopping.child_token();
        let remote = Arc::new(Self {
            server: Server::new(url, settings.timeout),
            permits: FairSemaphore::new(settings.in_flight),
            not_before: Mutex::new(Instant::now()),
            unwanted: Mutex::default(),
            state: watch::Sender::new(ModelState::Unloaded),
            settings,
            tally,
            retired: retired.clone(),
        });
        tokio::spawn(retired.run_until_cancelled_owned(remote.clone().poll_while_down()));
        remote
    }

    /// Sends nothing from now on. Replies that the server has begun are still read.
    pub fn retire(&self) {
        self.retired.cancel();
    }

    pub fn state(&self) -> watch::Receiver<ModelState> {
        self.state.subscribe()
    }

    pub fn queued(&self) -> usize {
        self.permits.waiting()
    }

    /// Asks for the list of models, which costs the server nothing. A server that is down is a
    /// state and no error: it may only have started later than the daemon.
    pub async fn check(&self) -> Result<(), InferError> {
        let key = self.key().await?;
        let listed = self.server.models(&key).await;
        let model = &self.settings.model;
        if let Some(names) = listed.as_ref().ok().filter(|names| !names.is_empty() && !names.contains(model))
        {
            let names = fault::printable(&names.join(", "), &key);
            tracing::warn!("the server does not list the model {model:?}, but: {names}");
        }
        self.note(listed.err().map(|fault| fault.explain(self.server.url(), &key)).as_ref());
        Ok(())
    }

    /// Checks a server that is down until it is back. With a still screen no request would find out, nor would a client that waits for health.
    async fn poll_while_down(self: Arc<Self>) {
        let is_down = |state: &ModelState| {
            matches!(state, ModelState::Failed(InferError::Remote(RemoteError::Down(_))))
        };
        let mut state = self.state();
        while state.wait_for(is_down).await.is_ok() {
            sleep(POLL_EVERY).await;
            let not_before = *self.not_before.lock();
            sleep_until(not_before).await;
            if is_down(&state.borrow()) {
                // The state has the error.
                _ = self.check().await;
            }
        }
    }

    /// Dropping the future closes the connection. `None` if the server was retired before it began
    /// to reply, so that the request is for the next backend.
    pub async fn complete(
        &self,
        request: &Request,
        flight: &Flight,
    ) -> Option<Result<Completion, InferError>> {
        // The permit is held through the pauses too, so that a server in trouble gets fewer requests.
        let _permit = self.retired.run_until_cancelled(self.permits.acquire(request)).await?;
        let result = self.send_with_retries(&request.query, flight).await.transpose()?;
        match &result {
            Ok(answer) => self.count(answer),
            Err(error) => self.note(Some(error)),
        }
        Some(result)
    }

    async fn send_with_retries(
        &self,
        query: &Query,
        flight: &Flight,
    ) -> Result<Option<Completion>, InferError> {
        if !self.pause(Duration::ZERO).await? {
            return Ok(None);
        }
        flight.start();
        let key = self.key().await?;
        let (asked, settings) = (query.clone(), self.settings.clone());
        let mut body = blocking(move || Body::new(&asked, &settings)).await?;
        let mut unwanted = self.unwanted.lock().clone();
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(LONGEST_PAUSE / 4);
        // Jitter keeps requests that failed together from returning together.
        let mut backoff = backoff.with_jitter().with_max_times(self.settings.retries as usize).build();
        let mut connection = Connection::Pooled;
        loop {
            body.leave_out(&unwanted);
            let began = Instant::now();
            // Retirement is checked first, and also ends a connection that is still opening or sending.
            let begun = tokio::select! {
                biased;
                () = self.retired.cancelled() => return Ok(None),
                begun = self.server.request(&body, &key, connection) => begun,
            };
            let outcome = async { self.server.read(begun?, &body, flight).await }.await;
            self.tally.update(|counters| counters.model_micros += began.elapsed().as_micros() as u64);
            let fault = match outcome {
                Ok(reply) => {
                    *self.unwanted.lock() = unwanted;
                    let answer = reply.into_completion(query);
                    return answer.map(Some).map_err(|fault| fault.explain(self.server.url(), &key));
                }
                Err(fault) => fault,
            };
            if let Some(wait) = fault.retry_after() {
                let mut not_before = self.not_before.lock();
                *not_before = (Instant::now() + wait).max(*not_before);
            }
            let pause = match fault.complaint().and_then(|complaint| body.blamed_in(complaint)) {
                // What a client has received cannot be taken back, and another try may differ from it.
                _ if flight.has_streamed() => None,
                Some(field) => {
                    unwanted.push(field);
                    Some(Duration::ZERO)
                }
                // A server may close a kept connection just as it is used again, and llama-server
                // does so after every stream. That is no failure of the server, and costs no retry.
                None if matches!(fault, Fault::Unanswered(_)) && connection == Connection::Pooled => {
                    connection = Connection::New;
                    Some(Duration::ZERO)
                }
                None if fault.may_pass() => {
                    backoff.next().inspect(|_| self.tally.update(|counters| counters.retries += 1))
                }
                None => None,
            };
            let error = fault.explain(self.server.url(), &key);
            let Some(pause) = pause else { return Err(error) };
            tracing::info!("trying again: {error}");
            if !self.pause(pause).await? {
                return Ok(None);
            }
        }
    }

    /// Waits this long, and as long as the server has asked. False if the settings changed meanwhile.
    async fn pause(&self, least: Duration) -> Result<bool, InferError> {
        let own = Instant::now() + least;
        while !self.retired.is_cancelled() {
            let left = own.max(*self.not_before.lock()).saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Ok(true);
            }
            if left > LONGEST_PAUSE {
                let (url, seconds) = (self.server.url(), left.as_secs_f64().ceil());
                return Err(
                    RemoteError::Busy(format!("{url} asks for no request in the next {seconds} s")).into()
                );
            }
            self.retired.run_until_cancelled(sleep(left)).await;
        }
        Ok(false)
    }

    /// The API key. It is read for each request, so that a key in a file can be replaced.
    async fn key(&self) -> Result<Key, InferError> {
        let file = self.settings.key_file.clone();
        blocking(move || Key::find(file.as_deref())).await.inspect_err(|error| self.note(Some(error)))
    }

    fn count(&self, Completion { work, .. }: &Completion) {
        self.note(None);
        self.tally.update(|counters| {
            counters.tokens_prefilled += u64::from(work.prefilled_tokens);
            counters.tokens_restored += u64::from(work.prompt_tokens - work.prefilled_tokens);
            counters.tiles_encoded += u64::from(work.tiles_encoded);
            counters.answer_tokens += u64::from(work.answer_tokens);
            counters.steps += u64::from(work.steps);
        });
    }

    fn note(&self, error: Option<&InferError>) {
        let new = match error {
            None | Some(InferError::Remote(RemoteError::Unusable(_))) => ModelState::Remote,
            Some(error @ InferError::Remote(RemoteError::Down(_) | RemoteError::Refused(_))) => {
                ModelState::Failed(error.clone())
            }
            // A busy server is sound, and so is one that refuses a bad request.
            Some(_) => return,
        };
        self.state.send_if_modified(|state| {
            if let (ModelState::Failed(error), false) = (&new, matches!(state, ModelState::Failed(_))) {
                tracing::warn!("{error}");
            }
            std::mem::replace(state, new.clone()) != new
        });
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, InferError> + Send + 'static,
) -> Result<T, InferError> {
    spawn_blocking(work).await.map_err(|error| InferError::Engine(error.to_string()))?
}
