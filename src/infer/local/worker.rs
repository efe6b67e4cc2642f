//! The model's thread: it loads and unloads the model, and hands out turns.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::{
    job::Submission,
    memory,
    pacing::Pacing,
    queue::{Eligible, Queue},
    runner::Runner,
};
use crate::{
    digest::Digest,
    engine::EngineError,
    infer::{InferError, InferSettings, ModelState, Tally, cache::AnswerCache},
    model::{self, LoadProgress, ModelChoice},
};

/// How long the queue must stay empty before work is done in advance: a client that sends one
/// request after another should not wait behind it.
const IDLE_BEFORE_PREPARING: Duration = Duration::from_millis(100);
/// Where requests can run together and lately have, how long one waits for the next. Those of
/// watches that change together come about this far apart.
const BATCH_WINDOW: Duration = Duration::from_micros(250);
/// The same while fewer have come than the last turn had. A batch that is split takes a third longer.
const STRAGGLER_WINDOW: Duration = Duration::from_millis(3);

pub enum Command {
    Complete(Box<Submission>),
    Load(oneshot::Sender<Result<(), InferError>>),
    Unload(oneshot::Sender<()>),
    /// Makes the worker look at its stop token, its settings, and the flights that an ask has joined.
    Wake,
}

pub struct Worker {
    settings: InferSettings,
    latest_settings: watch::Receiver<InferSettings>,
    runner: Option<Runner>,
    /// The last model that loaded, and the identity of its files then.
    last_loaded: Option<(ModelChoice, Digest)>,
    queue: Queue,
    /// Whether the model is to be unloaded once the started jobs end. No job starts meanwhile.
    unloading: bool,
    /// Those who wait for a load, and for an unload.
    loads: Vec<oneshot::Sender<Result<(), InferError>>>,
    unloads: Vec<oneshot::Sender<()>>,
    pacing: Pacing,
    /// Whether the last turn had several requests, or another came during it.
    was_batched: bool,
    last_batch: usize,
    /// When the model last worked. A hit in the answer cache does not need it, and does not count.
    last_use: Instant,
    answers: Arc<AnswerCache>,
    tally: Tally,
    stopping: CancellationToken,
    /// This field drops last, so that its closing tells `shutdown` that the engine is gone.
    state: watch::Sender<ModelState>,
}

impl Worker {
    pub fn new(
        mut latest_settings: watch::Receiver<InferSettings>,
        answers: Arc<AnswerCache>,
        tally: Tally,
        state: watch::Sender<ModelState>,
        stopping: CancellationToken,
    ) -> Self {
        let settings = latest_settings.borrow_and_update().clone();
        Self {
            settings,
            latest_settings,
            runner: None,
            last_loaded: None,
            queue: Queue::default(),
            unloading: false,
            loads: Vec::new(),
            unloads: Vec::new(),
            was_batched: false,
            last_batch: 0,
            pacing: Pacing::new(Instant::now()),
            last_use: Instant::now(),
            answers,
            tally,
            stopping,
            state,
        }
    }

    pub fn run(mut self, inbox: &Receiver<Command>) {
        while !self.stopping.is_cancelled() {
            let received = inbox.recv_timeout(self.timeout());
            self.take_settings();
            match received {
                Ok(command) => self.handle(command),
                Err(RecvTimeoutError::Timeout) => self.work(),
                Err(RecvTimeoutError::Disconnected) => break,
            }
            let (queued, over_budget) =
                (self.queue.len() as u64, self.queue.has_watches() && self.is_throttled());
            self.tally.update(|counters| (counters.queued, counters.over_budget) = (queued, over_budget));
        }
    }

    /// How long to wait for a command before working.
    fn timeout(&self) -> Duration {
        let delay = self.pacing.delay(Instant::now());
        let has_room = self.runner.as_ref().is_some_and(|runner| self.queue.len() < runner.batch_size());
        let batch_window = if has_room && self.was_batched && !self.queue.has_started_jobs() {
            if self.queue.len() < self.last_batch { STRAGGLER_WINDOW } else { BATCH_WINDOW }
        } else {
            Duration::ZERO
        };
        let must_hand_back = self.settings.local_model().is_none() && !self.queue.is_empty();
        if self.unloading || !self.loads.is_empty() || must_hand_back {
            Duration::ZERO
        } else if self.queue.has_asks() {
            batch_window
        } else if self.queue.has_watches() {
            delay.max(batch_window)
        } else if self.runner.as_ref().is_some_and(Runner::can_prepare) {
            IDLE_BEFORE_PREPARING.max(delay)
        } else {
            let idle_limit = self.settings.unload_after.filter(|_| self.runner.is_some());
            idle_limit.map_or(Duration::MAX, |limit| limit.saturating_sub(self.last_use.elapsed()))
        }
    }

    fn is_throttled(&self) -> bool {
        !self.pacing.delay(Instant::now()).is_zero()
    }

    fn take_settings(&mut self) {
        if !self.latest_settings.has_changed().unwrap_or(false) {
            return;
        }
        let new = self.latest_settings.borrow_and_update().clone();
        self.unloading |= !new.loads_like(&self.settings);
        if new.time_budget != self.settings.time_budget {
            self.pacing = Pacing::new(Instant::now());
        }
        if let Some(runner) = &mut self.runner {
            runner.set_budgets(new.budgets);
        }
        self.settings = new;
    }

    fn handle(&mut self, command: Command) {
        match command {
            Command::Complete(submission) => {
                self.was_batched |= submission.request.waiting_since < self.last_use;
                self.queue.push(*submission);
            }
            Command::Load(reply) => self.loads.push(reply),
            Command::Unload(reply) => {
                self.unloading = true;
                self.unloads.push(reply);
            }
            Command::Wake => self.queue.promote_joined(),
        }
    }

    fn work(&mut self) {
        self.queue.drop_abandoned();
        self.loads.retain(|reply| !reply.is_closed());
        // The model's name is now the server's, and must not be downloaded.
        if self.settings.local_model().is_none() {
            self.queue.hand_back_new();
            self.finish_loads(&Ok(()));
        }
        if self.unloading && !self.queue.has_started_jobs() {
            self.unloading = false;
            if !self.unloads.is_empty() {
                self.last_loaded = None;
                self.answers.clear();
            }
            self.unload(ModelState::Unloaded);
            self.unloads.drain(..).for_each(|reply| _ = reply.send(()));
        } else if self.runner.is_none() {
            // Those who ask during the load share the first turn.
            if !(self.queue.is_empty() && self.loads.is_empty()) {
                self.load();
            }
        } else if !self.unloading && !self.loads.is_empty() {
            self.finish_loads(&Ok(()));
        } else if !self.queue.is_empty() || self.runner.as_ref().is_some_and(Runner::can_prepare) {
            self.take_turn();
            self.last_use = Instant::now();
        } else if self.settings.unload_after.is_some_and(|limit| self.last_use.elapsed() >= limit) {
            self.unload(ModelState::Unloaded);
        }
    }

    fn finish_loads(&mut self, outcome: &Result<(), InferError>) {
        self.loads.drain(..).for_each(|reply| _ = reply.send(outcome.clone()));
    }

    fn take_turn(&mut self) {
        // An unload waits for the started jobs, so they are not throttled while one is awaited.
        let eligible =
            Eligible { new_jobs: !self.unloading, watches: self.unloading || !self.is_throttled() };
        let (Some(runner), queue) = (&mut self.runner, &mut self.queue) else { return };
        let began = Instant::now();
        let mut batch = Vec::new();
        let outcome = guarded(|| {
            if queue.is_empty() {
                return runner.prepare_next_turn();
            }
            queue.choose(runner, eligible, &mut batch)?;
            runner.take_turn(&mut batch)
        });
        let worked = began.elapsed();
        (self.was_batched, self.last_batch) = (batch.len() > 1, batch.len());
        self.pacing.charge(began, worked, self.settings.time_budget);
        self.tally.update(|counters| counters.model_micros += worked.as_micros() as u64);
        match outcome {
            Ok(()) => {
                batch.into_iter().filter_map(|job| runner.finish(job)).for_each(|job| queue.resume(job))
            }
            Err(error) => {
                tracing::error!("the engine failed: {error}");
                let error = InferError::from(error);
                batch.into_iter().for_each(|job| queue.resume(job));
                self.answers.clear();
                self.unload(ModelState::Failed(error.clone()));
                self.queue.fail_started(&error);
            }
        }
    }

    /// Loads the model. If the settings come to name another model meanwhile, it gives up, and all wait for that one.
    fn load(&mut self) {
        let (state, stopping, latest) = (&self.state, &self.stopping, &self.latest_settings);
        let (model, superseded) = (&self.settings.model, AtomicBool::new(false));
        let is_superseded = || {
            superseded.fetch_or(latest.borrow().local_model() != Some(model), Relaxed);
            superseded.load(Relaxed)
        };
        let progress = |progress| _ = state.send_replace(ModelState::Loading(progress));
        let step =
            |step: &str| progress(LoadProgress { step: step.to_owned(), done_bytes: 0, total_bytes: 0 });
        let loaded = guarded(|| {
            step("finding the model");
            let files = model::resolve(model, &progress, &|| stopping.is_cancelled() || is_superseded());
            Ok(files.and_then(|files| {
                step("loading the model");
                Ok((Runner::load(&files, &self.settings, self.tally.clone())?, files))
            }))
        });
        if is_superseded() {
            drop(loaded);
            return self.unload(ModelState::Unloaded);
        }
        match loaded.map_err(InferError::from).and_then(|loaded| Ok(loaded?)) {
            Ok((runner, files)) => {
                if runner.batch_size() > 1 {
                    memory::keep_freed();
                }
                // The answers outlive an unload, and the files may have been replaced since.
                let last = self.last_loaded.replace((model.clone(), files.facts.identity));
                if last.is_some_and(|(last, identity)| last == *model && identity != files.facts.identity) {
                    self.answers.clear();
                }
                let ready = ModelState::Ready { hardware: runner.hardware(), files: files.weights.paths() };
                self.state.send_replace(ready);
                (self.runner, self.last_use) = (Some(runner), Instant::now());
                self.finish_loads(&Ok(()));
            }
            Err(error) => {
                self.state.send_replace(ModelState::Failed(error.clone()));
                self.queue.fail_all(&error);
                self.finish_loads(&Err(error));
            }
        }
    }

    fn unload(&mut self, state: ModelState) {
        self.runner = None;
        memory::return_freed();
        self.tally.update(|c| (c.prefix_bytes, c.attention_bytes, c.feature_bytes) = (0, 0, 0));
        self.state.send_replace(state);
    }
}

/// Turns a panic into a failed engine, which is then dropped, so that the daemon outlives it.
fn guarded<T>(work: impl FnOnce() -> Result<T, EngineError>) -> Result<T, EngineError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(EngineError("it panicked".to_owned())))
}
