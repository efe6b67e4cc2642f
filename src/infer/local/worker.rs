//! The model's thread: it loads and unloads the model, and hands out turns.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::{
    job::Ticket,
    memory,
    pacing::Pacing,
    queue::{Eligible, Queue},
    runner::Runner,
};
use crate::{
    engine::EngineError,
    infer::{InferError, InferSettings, ModelState, Tally, answers::Answers},
    model::{self, LoadProgress},
};

/// How long the queue must stay empty before work is done in advance: a client that sends one
/// request after another should not wait behind it.
const IDLE_BEFORE_PREPARING: Duration = Duration::from_millis(100);
/// Where requests can run together and lately have, how long one waits for the next. Those of
/// watches that change together come about this far apart.
const GATHERING: Duration = Duration::from_micros(250);

pub enum Command {
    Answer(Box<Ticket>),
    Load(oneshot::Sender<Result<(), InferError>>),
    Unload(InferSettings, oneshot::Sender<()>),
    /// Only makes the worker look at its stop token.
    Wake,
}

pub struct Worker {
    settings: InferSettings,
    runner: Option<Runner>,
    queue: Queue,
    /// Those who wait for an unload. No job starts while there are any.
    unloads: Vec<oneshot::Sender<()>>,
    pacing: Pacing,
    /// Whether the last turn had several requests, or another came during it.
    had_company: bool,
    /// When the model was last needed, and the answer cache's hits up to then.
    last_use: (Instant, u64),
    answers: Arc<Answers>,
    tally: Tally,
    stopping: CancellationToken,
    /// Last, so that its closing tells `shutdown` that the engine is gone.
    state: watch::Sender<ModelState>,
}

impl Worker {
    pub fn new(
        settings: InferSettings,
        answers: Arc<Answers>,
        tally: Tally,
        state: watch::Sender<ModelState>,
        stopping: CancellationToken,
    ) -> Self {
        Self {
            settings,
            runner: None,
            queue: Queue::default(),
            unloads: Vec::new(),
            had_company: false,
            pacing: Pacing::new(Instant::now()),
            last_use: (Instant::now(), 0),
            answers,
            tally,
            stopping,
            state,
        }
    }

    pub fn run(mut self, inbox: &Receiver<Command>) {
        while !self.stopping.is_cancelled() {
            match inbox.recv_timeout(self.patience()) {
                Ok(command) => self.obey(command),
                Err(RecvTimeoutError::Timeout) => self.work(),
                Err(RecvTimeoutError::Disconnected) => break,
            }
            let (queued, over_budget) =
                (self.queue.len() as u64, self.queue.has_watches() && self.is_resting());
            self.tally.update(|counters| (counters.queued, counters.over_budget) = (queued, over_budget));
        }
    }

    /// How long to wait for a command before working.
    fn patience(&self) -> Duration {
        let rest = self.pacing.rest_left(Instant::now());
        let has_room = self.runner.as_ref().is_some_and(|runner| self.queue.len() < runner.batch());
        let gathering = if has_room && self.had_company && !self.queue.has_started_jobs() {
            GATHERING
        } else {
            Duration::ZERO
        };
        if !self.unloads.is_empty() {
            Duration::ZERO
        } else if self.queue.has_asks() {
            gathering
        } else if self.queue.has_watches() {
            rest.max(gathering)
        } else if self.runner.as_ref().is_some_and(Runner::can_prepare) {
            IDLE_BEFORE_PREPARING.max(rest)
        } else {
            let idle_limit = self.settings.unload_after.filter(|_| self.runner.is_some());
            idle_limit.map_or(Duration::MAX, |limit| limit.saturating_sub(self.last_use.0.elapsed()))
        }
    }

    fn is_resting(&self) -> bool {
        !self.pacing.rest_left(Instant::now()).is_zero()
    }

    fn note_use(&mut self) {
        self.last_use = (Instant::now(), self.tally.read().answer_hits);
    }

    fn unload_if_idle(&mut self) {
        // The worker never sees a hit, but unloading would empty the cache that is serving them.
        if self.tally.read().answer_hits != self.last_use.1 {
            self.note_use();
        } else if self.settings.unload_after.is_some_and(|limit| self.last_use.0.elapsed() >= limit) {
            self.unload(ModelState::Unloaded);
        }
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Answer(ticket) => {
                self.had_company |= ticket.request.waiting_since < self.last_use.0;
                self.queue.push(*ticket);
            }
            Command::Load(reply) => _ = reply.send(self.load()),
            Command::Unload(settings, reply) => {
                self.settings = settings;
                self.unloads.push(reply);
            }
            Command::Wake => {}
        }
    }

    fn work(&mut self) {
        self.queue.drop_abandoned();
        if !self.unloads.is_empty() && !self.queue.has_started_jobs() {
            self.unload(ModelState::Unloaded);
            self.unloads.drain(..).for_each(|reply| _ = reply.send(()));
            return;
        }
        // Those who ask during the load share the first turn.
        if !self.queue.is_empty() && self.runner.is_none() {
            return self.load().unwrap_or_else(|error| self.queue.fail_all(&error));
        }
        if self.queue.is_empty() && !self.runner.as_ref().is_some_and(Runner::can_prepare) {
            return self.unload_if_idle();
        }
        self.take_turn();
        self.note_use();
    }

    fn take_turn(&mut self) {
        // An unload waits for the started jobs, so they do not rest while one is awaited.
        let unloading = !self.unloads.is_empty();
        let eligible = Eligible { new_jobs: !unloading, watches: unloading || !self.is_resting() };
        let (Some(runner), queue) = (&mut self.runner, &mut self.queue) else { return };
        let began = Instant::now();
        let mut cohort = Vec::new();
        let outcome = guarded(|| {
            if queue.is_empty() {
                return runner.prepare_next_turn();
            }
            queue.choose(runner, eligible, &mut cohort)?;
            runner.take_turn(&mut cohort)
        });
        let worked = began.elapsed();
        self.had_company = cohort.len() > 1;
        self.pacing.charge(began, worked, self.settings.time_budget);
        self.tally.update(|counters| counters.model_micros += worked.as_micros() as u64);
        match outcome {
            Ok(()) => {
                cohort.into_iter().filter_map(|job| runner.settle(job)).for_each(|job| queue.resume(job))
            }
            Err(error) => {
                tracing::error!("the engine failed: {error}");
                let error = InferError::from(error);
                cohort.into_iter().for_each(|job| queue.resume(job));
                self.unload(ModelState::Failed(error.clone()));
                self.queue.fail_started(&error);
            }
        }
    }

    fn load(&mut self) -> Result<(), InferError> {
        if self.runner.is_some() {
            return Ok(());
        }
        let (state, stopping) = (&self.state, &self.stopping);
        let progress = |progress| _ = state.send_replace(ModelState::Loading(progress));
        let step =
            |step: &str| progress(LoadProgress { step: step.to_owned(), done_bytes: 0, total_bytes: 0 });
        let loaded = guarded(|| {
            step("finding the model");
            let files = model::resolve(&self.settings.model, &progress, &|| stopping.is_cancelled());
            Ok(files.and_then(|files| {
                step("loading the model");
                Ok((Runner::load(&files, &self.settings, self.tally.clone())?, files.weights.paths()))
            }))
        });
        match loaded.map_err(InferError::from).and_then(|loaded| Ok(loaded?)) {
            Ok((runner, files)) => {
                if runner.batch() > 1 {
                    memory::keep_freed();
                }
                self.state.send_replace(ModelState::Ready { hardware: runner.hardware(), files });
                self.runner = Some(runner);
                self.note_use();
                Ok(())
            }
            Err(error) => {
                self.state.send_replace(ModelState::Failed(error.clone()));
                Err(error)
            }
        }
    }

    fn unload(&mut self, state: ModelState) {
        self.runner = None;
        self.answers.clear();
        memory::return_freed();
        self.tally.update(|c| (c.prefix_bytes, c.attention_bytes, c.feature_bytes) = (0, 0, 0));
        self.state.send_replace(state);
    }
}

/// Turns a panic into a failed engine, which is then dropped, so that the daemon outlives it.
fn guarded<T>(work: impl FnOnce() -> Result<T, EngineError>) -> Result<T, EngineError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(EngineError("it panicked".to_owned())))
}
