//! A model in this process: the handle on the one thread that owns its engine.

mod features;
mod job;
mod memory;
mod pacing;
mod prefixes;
mod queue;
mod runner;
mod worker;

use std::{
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use self::{
    job::Submission,
    worker::{Command, Worker},
};
use super::{
    Completion, InferError, InferSettings, ModelState, Request, Tally, cache::AnswerCache, flight::Flight,
};

/// llama.cpp's tokenizer recurses through `std::regex` once for each character of a long word.
const WORKER_STACK_BYTES: usize = 256 << 20;
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Local {
    /// The senders bound this channel: asks need a permit, and a watch has at most two requests.
    commands: mpsc::Sender<Command>,
    settings: watch::Sender<InferSettings>,
    state: watch::Receiver<ModelState>,
    stopping: CancellationToken,
    worker: Option<JoinHandle<()>>,
}

impl Local {
    pub fn start(settings: InferSettings, answers: Arc<AnswerCache>, tally: Tally) -> Self {
        let (commands, inbox) = mpsc::channel();
        let (announce, state) = watch::channel(ModelState::Unloaded);
        let (settings, latest) = watch::channel(settings);
        let stopping = CancellationToken::new();
        let stop = stopping.clone();
        let worker = thread::Builder::new()
            .name("model".to_owned())
            .stack_size(WORKER_STACK_BYTES)
            .spawn(move || Worker::new(latest, answers, tally, announce, stop).run(&inbox))
            .expect("a process that has just started can start a thread");
        Self { commands, settings, state, stopping, worker: Some(worker) }
    }

    /// Dropping the future cancels the work. `None` if the settings came to name a server before the
    /// request began.
    pub async fn complete(&self, request: Request, flight: Flight) -> Option<Result<Completion, InferError>> {
        let cancel = self.stopping.child_token();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let command = |reply| Command::Complete(Box::new(Submission { request, flight, cancel, reply }));
        self.call(command).await.unwrap_or_else(|error| Some(Err(error)))
    }

    pub async fn load(&self) -> Result<(), InferError> {
        self.call(Command::Load).await?
    }

    /// Frees the model, and empties the answer cache.
    pub async fn unload(&self) {
        // A worker that has stopped has unloaded too.
        _ = self.call(Command::Unload).await;
    }

    /// The worker takes the settings before any later command, and gives up fetching another model.
    pub fn reconfigure(&self, settings: InferSettings) {
        self.settings.send_replace(settings);
        self.wake();
    }

    pub fn wake(&self) {
        _ = self.commands.send(Command::Wake);
    }

    pub async fn shutdown(&self) {
        self.stopping.cancel();
        self.wake();
        let mut state = self.state();
        while state.changed().await.is_ok() {}
    }

    pub fn state(&self) -> watch::Receiver<ModelState> {
        self.state.clone()
    }

    async fn call<T>(&self, command: impl FnOnce(oneshot::Sender<T>) -> Command) -> Result<T, InferError> {
        let (reply, replied) = oneshot::channel();
        self.commands.send(command(reply)).map_err(|_| InferError::Stopped)?;
        // While the worker runs, only a panic drops a command without a reply.
        replied.await.map_err(|_| match self.stopping.is_cancelled() {
            true => InferError::Stopped,
            false => InferError::Engine("it panicked".to_owned()),
        })
    }
}

impl Drop for Local {
    /// Waits for the thread to end. An exit destroys the engines' C++ globals, and corrupts the
    /// heap if the thread is still freeing a model with them.
    fn drop(&mut self) {
        self.stopping.cancel();
        self.wake();
        let deadline = Instant::now() + EXIT_TIMEOUT;
        while self.worker.is_some() && Instant::now() < deadline {
            match self.worker.take_if(|worker| worker.is_finished()) {
                Some(finished) => _ = finished.join(),
                None => thread::sleep(Duration::from_millis(1)),
            }
        }
    }
}
