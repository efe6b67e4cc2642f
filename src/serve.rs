//! The daemon: the model and the watches, behind a socket.

mod ask;
mod codec;
mod convert;
mod error;
mod health;
mod history;
mod secret;
mod service;
mod socket;
mod standing;
mod tcp;
mod web;

tonic::include_proto!("server/glanced.v1");

use std::{path::Path, pin::pin, sync::Arc, time::Duration};

use futures::future::join;
use tokio::{net::UnixListener, sync::watch, task::JoinHandle, time::timeout};
use tokio_stream::{StreamExt, wrappers::UnixListenerStream};
use tokio_util::sync::CancellationToken;
use tonic::{service::Routes, transport::Server};
use tonic_health::{
    pb::health_server::HealthServer,
    server::{HealthReporter, HealthService},
};
use tonic_reflection::server::Builder as Reflection;

pub use self::{convert::kind, standing::Obstacle};
use self::{
    glanced_server::GlancedServer,
    service::Service,
    socket::{Claim, SocketError},
    standing::Standing,
    tcp::Tcp,
};
use crate::{
    capture::Screen,
    config::Config,
    infer::Infer,
    limits, proto,
    sink::{SinkTasks, Sinks},
    watch::{WatchError, Watches},
};

/// How long answers in flight get to finish when the daemon stops.
const DRAIN: Duration = Duration::from_secs(3);
/// How long the model then gets to reach a point where it can stop.
const MODEL_STOP: Duration = Duration::from_secs(5);
/// How long clients then get to hear why their answers ended.
const FAREWELL: Duration = Duration::from_millis(250);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
const FIRST_READING_ID: u64 = 1;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Socket(#[from] SocketError),
    #[error(transparent)]
    Watch(#[from] WatchError),
}

pub struct Daemon {
    parts: Parts,
    sink_tasks: SinkTasks,
    stopping: CancellationToken,
    server: JoinHandle<()>,
    _socket: Claim,
}

/// All that a config governs.
struct Parts {
    infer: Infer,
    watches: Watches,
    sinks: Sinks,
    service: Service,
    tcp: Tcp,
    standing: watch::Sender<Standing>,
}

impl Parts {
    /// The one place where a config takes effect, at the start and at each reload. Each part leaves
    /// alone what has not changed, and those that can refuse come first.
    async fn apply(&mut self, config: &Config) -> Result<(), StartError> {
        // The watches and the model change as one step, so that no crop of a new watch can reach a
        // server that this config drops.
        let held = self.infer.hold_requests().await;
        self.watches.apply(config)?;
        self.infer.reconfigure(config.infer.clone());
        drop(held);
        self.sinks.apply(config);
        // A port that is taken is no reason to hold up the watches.
        let web = self.service.web.apply(&config.web, &self.service).err().map(|error| error.to_string());
        let tcp = self.tcp.apply(config.tcp.as_ref()).await.err().map(|error| error.to_string());
        let refused = web.into_iter().chain(tcp).inspect(|why| tracing::warn!("{why}"));
        let config_error = refused.reduce(|first, second| format!("{first}; {second}"));
        self.standing.send_replace(Standing {
            config_path: config.path.clone(),
            config_error,
            obstacle: None,
            tcp: self.tcp.status(),
        });
        Ok(())
    }
}

impl Daemon {
    /// The socket answers from now on. The model is loaded when it is first needed.
    pub async fn start(config: Config, screen: Arc<dyn Screen>, socket: &Path) -> Result<Self, StartError> {
        Self::start_with(None, config, screen, socket).await
    }

    /// No client finds the daemon without its obstacle.
    pub async fn start_with(
        obstacle: Option<Obstacle>,
        config: Config,
        screen: Arc<dyn Screen>,
        socket: &Path,
    ) -> Result<Self, StartError> {
        let (listener, claim) = socket::listen(socket)?;
        let infer = Infer::start(config.infer.clone());
        let watches = Watches::start(screen.clone(), infer.clone(), FIRST_READING_ID);
        let (sinks, sink_tasks) = Sinks::start(&config, &watches);
        let (standing, told) = watch::channel(Standing::default());
        let service = Service::new(infer.clone(), watches.clone(), sinks.clone(), screen, told.clone());
        let (stopping, health) = (CancellationToken::new(), HealthReporter::new());
        let routes = routes(service.clone(), health.clone());
        let tcp = Tcp::new(routes.clone(), stopping.clone());
        let mut parts = Parts { infer: infer.clone(), watches, sinks, service, tcp, standing };
        parts.apply(&config).await?;
        parts.standing.send_modify(|standing| standing.obstacle = obstacle);
        let server = tokio::spawn(serve(listener, routes, health, infer, told, stopping.clone()));
        Ok(Self { parts, sink_tasks, stopping, server, _socket: claim })
    }

    /// Also clears the last config's error and obstacle.
    pub async fn apply(&mut self, config: &Config) -> Result<(), StartError> {
        self.parts.apply(config).await
    }

    /// Tells clients why the file is not the config that runs.
    pub fn reject_config(&self, why: &str) {
        self.parts.standing.send_modify(|standing| match &mut standing.obstacle {
            Some(Obstacle::BadConfig(old)) => why.clone_into(old),
            _ => standing.config_error = Some(why.to_owned()),
        });
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        self.parts.standing.borrow().obstacle.clone()
    }

    pub fn set_obstacle(&self, obstacle: Option<Obstacle>) {
        self.parts.standing.send_modify(|standing| standing.obstacle = obstacle);
    }

    pub fn infer(&self) -> &Infer {
        &self.parts.infer
    }

    /// Takes a bounded time, whatever clients and the model do, and removes the socket.
    pub async fn stop(mut self) {
        self.stopping.cancel();
        self.parts.service.web.close();
        self.parts.watches.shutdown();
        let mut drained = pin!(join(&mut self.server, self.parts.tcp.drained()));
        let (served, ()) = tokio::join!(timeout(DRAIN, &mut drained), self.sink_tasks.finish());
        if timeout(MODEL_STOP, self.parts.infer.shutdown()).await.is_err() {
            tracing::warn!("the model did not stop in time");
        }
        if served.is_err() {
            let _ = timeout(FAREWELL, drained).await;
        }
    }
}

fn routes(service: Service, health: HealthReporter) -> Routes {
    let reflection = || {
        Reflection::configure()
            .register_encoded_file_descriptor_set(proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };

    Routes::new(GlancedServer::new(service).max_decoding_message_size(limits::REQUEST_BYTES.most))
        .add_service(HealthServer::new(HealthService::from_health_reporter(health)))
        .add_service(reflection().build_v1().expect("the built-in descriptors are valid"))
        .add_service(reflection().build_v1alpha().expect("the built-in descriptors are valid"))
}

fn server() -> Server {
    // By default h2 drops a connection, subscriptions and all, when 20 calls are cancelled in a burst.
    Server::builder().http2_max_pending_accept_reset_streams(Some(limits::SUBSCRIBERS.most))
}

async fn serve(
    listener: UnixListener,
    routes: Routes,
    reporter: HealthReporter,
    infer: Infer,
    standing: watch::Receiver<Standing>,
    stopping: CancellationToken,
) {
    // tonic tries again at once, which would spin while the process is out of file descriptors.
    let connections = UnixListenerStream::new(listener).then(|accepted| async {
        if let Err(error) = &accepted {
            tracing::warn!("cannot accept a client: {error}");
            tokio::time::sleep(ACCEPT_RETRY).await;
        }
        accepted
    });
    let until_stopped = async {
        stopping.run_until_cancelled(health::follow(&reporter, &infer, standing)).await;
        health::close(reporter).await;
    };
    let served = server().add_routes(routes).serve_with_incoming_shutdown(connections, until_stopped);
    if let Err(error) = served.await {
        tracing::error!("the gRPC server failed: {error}");
    }
}
