//! Where a request goes: to the model in this process or to a server, as the settings now say.

use std::sync::Arc;

use tokio::sync::{RwLock, RwLockWriteGuard, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Completion, Hardware, InferError, InferSettings, ModelState, Request, Tally, cache::AnswerCache,
    flight::Flight, local::Local, remote::Remote,
};

pub struct Backend {
    /// While a server answers, its thread holds no model and gets no request.
    local: Local,
    current: watch::Sender<Arc<Setup>>,
    /// Each request passes it before it reads `current`. A reload holds it for writing.
    barrier: RwLock<()>,
    answers: Arc<AnswerCache>,
    tally: Tally,
    stopping: CancellationToken,
    _stop_on_drop: DropGuard,
}

/// Settings, and the server that they name.
pub struct Setup {
    pub settings: InferSettings,
    remote: Option<Arc<Remote>>,
}

impl Setup {
    fn new(settings: InferSettings, tally: &Tally, stopping: &CancellationToken) -> Arc<Self> {
        let start = |url| Remote::start(url, (*settings.remote).clone(), tally.clone(), stopping);
        Arc::new(Self { remote: settings.remote.url.clone().map(start), settings })
    }
}

impl Backend {
    pub fn start(settings: InferSettings, answers: Arc<AnswerCache>, tally: Tally) -> Self {
        let stopping = CancellationToken::new();
        Self {
            local: Local::start(settings.clone(), answers.clone(), tally.clone()),
            current: watch::Sender::new(Setup::new(settings, &tally, &stopping)),
            barrier: RwLock::default(),
            answers,
            tally,
            _stop_on_drop: stopping.clone().drop_guard(),
            stopping,
        }
    }

    pub fn setup(&self) -> Arc<Setup> {
        self.current.borrow().clone()
    }

    pub fn state(&self) -> watch::Receiver<ModelState> {
        self.setup().remote.as_ref().map_or_else(|| self.local.state(), |remote| remote.state())
    }

    /// Ends at the first change of settings after the call.
    pub fn reconfigured(&self) -> impl Future<Output = ()> + use<> {
        let mut current = self.current.subscribe();
        async move { _ = current.changed().await }
    }

    pub fn queued_for_server(&self) -> usize {
        self.setup().remote.as_ref().map_or(0, |remote| remote.queued())
    }

    /// Dropping the future cancels the work.
    pub async fn complete(&self, request: Request, flight: Flight) -> Result<Completion, InferError> {
        while !self.stopping.is_cancelled() {
            drop(self.barrier.read().await);
            let outcome = match &self.setup().remote {
                Some(remote) => {
                    self.stopping.run_until_cancelled(remote.complete(&request, &flight)).await.flatten()
                }
                None => self.local.complete(request.clone(), flight.clone()).await,
            };
            if let Some(result) = outcome {
                return result;
            }
        }
        Err(InferError::Stopped)
    }

    /// Schedules a flight that an ask has joined as an ask's, so that it does not wait for the time budget.
    pub fn promote(&self, flight: &Flight) {
        flight.note_ask();
        self.local.wake();
    }

    pub async fn hold_requests(&self) -> RwLockWriteGuard<'_, ()> {
        self.barrier.write().await
    }

    pub async fn load(&self) -> Result<(), InferError> {
        if let Some(remote) = &self.setup().remote {
            return remote.check().await;
        }
        self.local.load().await?;
        if let ModelState::Ready { hardware: Hardware { fallback: Some(why), .. }, .. } =
            &*self.state().borrow()
        {
            tracing::warn!("the model runs on the CPU: {why}");
        }
        Ok(())
    }

    pub async fn unload(&self) {
        self.local.unload().await;
    }

    pub fn reconfigure(&self, settings: InferSettings) {
        let old = self.setup();
        let new = if settings.remote == old.settings.remote {
            Arc::new(Setup { settings, remote: old.remote.clone() })
        } else {
            Setup::new(settings, &self.tally, &self.stopping)
        };
        // Under the channel's lock, so that a request sees either all of the change or none.
        self.current.send_modify(|current| {
            self.local.reconfigure(new.settings.clone());
            if let Some(remote) = old.remote.as_ref().filter(|_| new.settings.remote != old.settings.remote) {
                remote.retire();
            }
            if new.settings.answer_source() != old.settings.answer_source() {
                self.answers.clear();
            }
            self.answers.set_budget(new.settings.budgets.answers);
            *current = new;
        });
    }

    pub async fn shutdown(&self) {
        self.stopping.cancel();
        self.local.shutdown().await;
    }
}
