//! The gRPC server, on the Unix socket and, if the config asks for it, on TCP.

mod ask;
mod codec;
mod error;
mod health;
mod history;
mod images;
mod service;
mod tcp;
mod text;

use std::time::Duration;

use futures::{FutureExt, future::BoxFuture};
use tokio::{net::UnixListener, task::JoinHandle};
use tokio_stream::{StreamExt, wrappers::UnixListenerStream};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic_health::{
    pb::health_server::HealthServer,
    server::{HealthReporter, HealthService},
};
use tonic_reflection::server::Builder as Reflection;

use self::{
    service::{GlancedServer, Service},
    tcp::{Tcp, builder},
};
use crate::{
    config::Config,
    daemon::{Error, Frontend, Handle},
    limits,
    os::socket::Claim,
    proto,
};

const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Dropping it removes the socket.
pub struct Server {
    /// The socket's server, until it is spawned.
    unopened: Option<BoxFuture<'static, ()>>,
    serving: Option<JoinHandle<()>>,
    tcp: Tcp,
    stopping: CancellationToken,
    _socket: Claim,
}

impl Server {
    /// `open_page` serves the call of that name, as the page belongs to another server.
    pub fn new(
        daemon: &Handle,
        (listener, claim): (UnixListener, Claim),
        open_page: impl Fn() -> Result<proto::Page, Error> + Send + Sync + 'static,
    ) -> Self {
        let (stopping, health) = (CancellationToken::new(), HealthReporter::new());
        let (tcp_status, tcp) = tokio::sync::watch::channel(None);
        let routes =
            routes(Service { daemon: daemon.clone(), tcp, open_page: Box::new(open_page) }, health.clone());
        let tcp = Tcp::new(routes.clone(), tcp_status, stopping.clone());
        let unopened = Some(serve(listener, routes, health, daemon.clone(), stopping.clone()).boxed());
        Self { unopened, serving: None, tcp, stopping, _socket: claim }
    }
}

impl Frontend for Server {
    fn apply<'a>(&'a mut self, config: &'a Config) -> BoxFuture<'a, Result<(), String>> {
        async { self.tcp.apply(config.tcp.as_ref()).await.map_err(|error| error.to_string()) }.boxed()
    }

    fn open(&mut self) {
        self.serving = self.unopened.take().map(tokio::spawn);
    }

    fn close(&mut self) -> BoxFuture<'_, ()> {
        self.stopping.cancel();
        let socket = futures::future::OptionFuture::from(self.serving.as_mut());
        futures::future::join(socket, self.tcp.drained()).map(drop).boxed()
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

async fn serve(
    listener: UnixListener,
    routes: Routes,
    reporter: HealthReporter,
    daemon: Handle,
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
        stopping.run_until_cancelled(health::follow(&reporter, &daemon)).await;
        health::close(reporter).await;
    };
    let served = builder().add_routes(routes).serve_with_incoming_shutdown(connections, until_stopped);
    if let Err(error) = served.await {
        tracing::error!("the gRPC server failed: {error}");
    }
}
