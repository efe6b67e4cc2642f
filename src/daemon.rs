//! The daemon: builds the parts, applies each config to them, and stops them.

mod error;
mod handle;
mod status;
mod supervisor;
mod viewer;

use std::{sync::Arc, time::Duration};

use futures::future::{BoxFuture, join_all};
use tokio::{sync::watch, time::timeout};

pub use self::{
    error::{Error, ErrorKind},
    handle::Handle,
    status::{Blocker, DaemonStatus},
    supervisor::{Host, Supervisor},
    viewer::View,
};
use crate::{
    capture::Screen,
    config::Config,
    events::{Bus, WatchError},
    infer::Infer,
    read::Reader,
    sink::{SinkTasks, Sinks},
    watch::Watches,
};

/// How long answers in flight get to finish when the daemon stops.
const DRAIN: Duration = Duration::from_secs(3);
/// How long the model then gets to reach a point where it can stop.
const MODEL_STOP: Duration = Duration::from_secs(5);
/// How long clients then get to hear why their answers ended.
const LAST_MESSAGES: Duration = Duration::from_millis(250);

/// A server in front of the daemon, which has settings in the config.
pub trait Frontend: Send {
    /// Follows a config. An error shows in the status, and stops nothing else.
    fn apply<'a>(&'a mut self, config: &'a Config) -> BoxFuture<'a, Result<(), String>>;

    /// Called once, when the first config is in force and the status is complete.
    fn open(&mut self) {}

    /// Takes no more clients from this call on. The future ends when the calls in flight have.
    fn close(&mut self) -> BoxFuture<'_, ()>;
}

pub struct Daemon {
    handle: Handle,
    status: watch::Sender<DaemonStatus>,
    sink_tasks: SinkTasks,
    frontends: Vec<Box<dyn Frontend>>,
}

impl Daemon {
    /// Starts the watches, and then the servers that `frontends` makes. The model is loaded when it is
    /// first needed.
    pub async fn start(
        config: &Config,
        blocker: Option<Blocker>,
        screen: Arc<dyn Screen>,
        frontends: impl FnOnce(&Handle) -> Vec<Box<dyn Frontend>>,
    ) -> Result<Self, WatchError> {
        let (bus, infer) = (Bus::new(), Infer::start(config.infer.clone()));
        let reader = Reader::new(infer.clone(), &config.ocr);
        let watches = Watches::start(screen.clone(), reader.clone(), bus.clone());
        let (sinks, sink_tasks) = Sinks::start(config.sinks(), &bus);
        let (status, updates) = watch::channel(DaemonStatus::default());
        let started_at = std::time::SystemTime::now();
        let handle = Handle {
            infer,
            reader,
            watches,
            bus,
            sinks,
            started_at,
            screen,
            status: updates,
            viewer: Arc::default(),
        };
        let mut daemon = Self { frontends: frontends(&handle), handle, status, sink_tasks };
        daemon.apply(config).await?;
        // The blocker is recorded before the socket opens, so that the first `status` shows it.
        daemon.set_blocker(blocker);
        daemon.frontends.iter_mut().for_each(|frontend| frontend.open());
        Ok(daemon)
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// The one place where a config takes effect, at the start and at each reload. Each part leaves
    /// alone what has not changed, and those that can refuse come first.
    async fn apply(&mut self, config: &Config) -> Result<(), WatchError> {
        let Handle { infer, reader, watches, sinks, .. } = &self.handle;
        // The watches and the model change as one step, so that no crop of a new watch can reach a
        // server that this config drops.
        let held = infer.hold_requests().await;
        watches.apply(&config.watches, &config.exclude)?;
        infer.reconfigure(config.infer.clone());
        reader.ocr.choose(&config.ocr);
        drop(held);
        sinks.apply(config.sinks());
        let outcomes = join_all(self.frontends.iter_mut().map(|frontend| frontend.apply(config))).await;
        let errors = outcomes.into_iter().filter_map(Result::err).inspect(|why| tracing::warn!("{why}"));
        let config_error = errors.reduce(|first, second| format!("{first}; {second}"));
        self.status.send_replace(DaemonStatus {
            config_path: config.path.clone(),
            config_error,
            blocker: None,
        });
        Ok(())
    }

    /// Tells clients why the file is not the config that runs.
    fn reject_config(&self, why: &str) {
        self.status.send_modify(|status| match &mut status.blocker {
            Some(Blocker::BadConfig(old)) => why.clone_into(old),
            _ => status.config_error = Some(why.to_owned()),
        });
    }

    fn set_blocker(&self, blocker: Option<Blocker>) {
        self.status.send_modify(|status| status.blocker = blocker);
    }

    /// Stops within a bounded time, whatever clients and the model do.
    pub async fn stop(mut self) {
        let mut drained = join_all(self.frontends.iter_mut().map(|frontend| frontend.close()));
        self.handle.watches.shutdown();
        let (served, ()) = tokio::join!(timeout(DRAIN, &mut drained), self.sink_tasks.finish());
        if timeout(MODEL_STOP, self.handle.infer.shutdown()).await.is_err() {
            tracing::warn!("the model did not stop in time");
        }
        if served.is_err() {
            let _ = timeout(LAST_MESSAGES, drained).await;
        }
    }
}
