//! Where a request goes: to the model in this process or to a server, as the settings now say.

use std::sync::Arc;

use futures::future;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Answer, Hardware, InferError, InferSettings, ModelState, Request, Tally, answers::Answers,
    flight::Flight, local::Local, remote::Remote,
};

pub struct Backend {
    /// While a server answers, its thread holds no model and gets no request.
    local: Local,
    current: watch::Sender<Arc<Setup>>,
    answers: Arc<Answers>,
    tally: Tally,
    stopping: CancellationToken,
    _stop_on_drop: DropGuard,
}

/// Settings, and the server that they name.
pub struct Setup {
    pub settings: InferSettings,
    remote: Option<Arc<Remote>>,
    retired: CancellationToken,
}

impl Setup {
    fn new(settings: InferSettings, tally: &Tally, stopping: &CancellationToken) -> Arc<Self> {
        let retired = stopping.child_token();
        let start = |url| Remote::start(url, (*settings.remote).clone(), tally.clone(), retired.clone());
        Arc::new(Self { remote: settings.remote.url.clone().map(start), settings, retired })
    }
}

impl Backend {
    pub fn start(settings: InferSettings, answers: Arc<Answers>, tally: Tally) -> Self {
        let stopping = CancellationToken::new();
        Self {
            local: Local::start(settings.clone(), answers.clone(), tally.clone()),
            current: watch::Sender::new(Setup::new(settings, &tally, &stopping)),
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
    pub async fn complete(&self, request: Request, flight: Flight) -> Result<Answer, InferError> {
        while !self.stopping.is_cancelled() {
            let outcome = match &self.setup().remote {
                Some(remote) => {
                    self.stopping.run_until_cancelled(remote.complete(&request, &flight)).await.flatten()
                }
                None => tokio::select! {
                    result = self.local.complete(request.clone(), flight.clone()) => Some(result),
                    () = self.may_move_to_a_server(&flight) => None,
                },
            };
            if let Some(result) = outcome {
                return result;
            }
        }
        Err(InferError::Stopped)
    }

    /// A request left in the worker's queue would load the local model again.
    async fn may_move_to_a_server(&self, flight: &Flight) {
        _ = self.current.subscribe().wait_for(|setup| setup.remote.is_some()).await;
        if flight.has_spoken() {
            future::pending().await
        }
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
        let setup = self.setup();
        match setup.remote {
            Some(_) => self.answers.clear(),
            None => self.local.unload(setup.settings.clone()).await,
        }
    }

    pub async fn reconfigure(&self, settings: InferSettings) {
        let (old, new) = (self.setup(), Setup::new(settings, &self.tally, &self.stopping));
        let switch = async {
            self.current.send_replace(new.clone());
            old.retired.cancel();
            self.answers.clear();
        };
        // A server's name for a model must never reach the worker, which would try to download it.
        match [&new, &old].into_iter().find(|setup| setup.remote.is_none()) {
            // In this order, the worker has its settings before the first request that needs them.
            Some(local) => _ = future::join(self.local.unload(local.settings.clone()), switch).await,
            None => switch.await,
        }
    }

    pub async fn shutdown(&self) {
        self.stopping.cancel();
        self.local.shutdown().await;
    }
}
