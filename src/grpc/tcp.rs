//! gRPC over TCP, for clients on another machine. It is off unless the config asks for it.

mod connection;
mod guard;

use std::{
    error::Error,
    fs::File,
    io::{self, Read},
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{net::TcpListener, sync::watch, task::JoinHandle};
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::{
    service::Routes,
    transport::{Identity, Server, ServerTlsConfig},
};

use crate::{config::TcpSettings, digest::Digest, limits, os::paths, proto, secret::Secret};

/// How often a client is pinged. One that has lost its network would otherwise hold its connection for good.
const PING_EVERY: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum TcpError {
    #[error("cannot listen on {0}: {1}; choose another `listen` under [tcp]")]
    Listen(SocketAddr, io::Error),
    #[error("cannot find a place for the token of [tcp]: {0}")]
    NoPlace(io::Error),
    #[error("cannot use {0} for [tcp]: {1}")]
    File(PathBuf, io::Error),
    #[error("`cert` and `key` under [tcp] must be a certificate and its private key, in PEM: {0}")]
    Tls(String),
}

pub struct Tcp {
    routes: Routes,
    status: watch::Sender<Option<proto::Tcp>>,
    stopping: CancellationToken,
    serving: Option<Serving>,
}

struct Serving {
    /// A hash of the settings, and of what their files held.
    fingerprint: Digest,
    server: JoinHandle<()>,
    _hang_up: DropGuard,
}

/// What the files of the settings hold.
struct Credentials {
    token_file: PathBuf,
    token: Secret,
    cert_and_key: Option<(Vec<u8>, Vec<u8>)>,
}

/// The settings that the servers on TCP and on the socket share.
pub fn builder() -> Server {
    // By default h2 drops a connection, subscriptions and all, when 20 calls are cancelled in a burst.
    Server::builder().http2_max_pending_accept_reset_streams(Some(limits::SUBSCRIBERS.most))
}

impl Tcp {
    pub fn new(
        routes: Routes,
        status: watch::Sender<Option<proto::Tcp>>,
        stopping: CancellationToken,
    ) -> Self {
        Self { routes, status, stopping, serving: None }
    }

    /// Any change ends all connections, and a failure leaves the port closed: the edit may have
    /// been meant to lock someone out.
    pub async fn apply(&mut self, settings: Option<&TcpSettings>) -> Result<(), TcpError> {
        let wanted =
            settings.map(|settings| Credentials::read(settings).map(|found| (settings, found))).transpose();
        if let (Ok(Some((settings, found))), Some(serving)) = (&wanted, &self.serving)
            && serving.fingerprint == found.fingerprint(settings)
        {
            return Ok(());
        }
        if let Some(old) = self.serving.take() {
            self.status.send_replace(None);
            old.server.abort();
            // The port is free once its task has ended.
            _ = old.server.await;
        }
        if let Some((settings, credentials)) = wanted? {
            self.serving = Some(self.open(settings, credentials).await?);
        }
        Ok(())
    }

    /// Once the daemon is stopping, waits for the calls in flight.
    pub async fn drained(&mut self) {
        if let Some(serving) = &mut self.serving {
            _ = (&mut serving.server).await;
        }
    }

    async fn open(&self, settings: &TcpSettings, credentials: Credentials) -> Result<Serving, TcpError> {
        let fingerprint = credentials.fingerprint(settings);
        let mut server = builder().http2_keepalive_interval(Some(PING_EVERY));
        if let Some((cert, key)) = credentials.cert_and_key {
            let tls = ServerTlsConfig::new().identity(Identity::from_pem(cert, key));
            server = server
                .tls_config(tls)
                .map_err(|error| TcpError::Tls(error.source().unwrap_or(&error).to_string()))?;
        }
        let refused = |cause| TcpError::Listen(settings.listen, cause);
        let listener = TcpListener::bind(settings.listen).await.map_err(refused)?;
        let status = proto::Tcp {
            address: listener.local_addr().map_err(refused)?.to_string(),
            tls: settings.tls.is_some(),
            access: settings.access.name().to_owned(),
            token_file: credentials.token_file.display().to_string(),
        };
        let hanging_up = CancellationToken::new();
        let served = server
            .add_routes(guard::wrap(self.routes.clone(), credentials.token, settings.access))
            .serve_with_incoming_shutdown(
                connection::accept(listener, hanging_up.clone()),
                self.stopping.clone().cancelled_owned(),
            );
        let server = tokio::spawn(async {
            if let Err(error) = served.await {
                tracing::error!("the gRPC server on TCP failed: {error}");
            }
        });
        self.status.send_replace(Some(status));
        Ok(Serving { fingerprint, server, _hang_up: hanging_up.drop_guard() })
    }
}

impl Credentials {
    fn read(settings: &TcpSettings) -> Result<Self, TcpError> {
        let (token, token_file) = match &settings.token_file {
            Some(file) => (Secret::read(file), file.clone()),
            None => {
                let file = paths::tcp_token().map_err(TcpError::NoPlace)?;
                (Secret::lasting(&file), file)
            }
        };
        Ok(Self {
            token: token.map_err(|cause| TcpError::File(token_file.clone(), cause))?,
            token_file,
            cert_and_key: settings
                .tls
                .as_ref()
                .map(|tls| Ok((pem(&tls.cert)?, pem(&tls.key)?)))
                .transpose()?,
        })
    }

    fn fingerprint(&self, settings: &TcpSettings) -> Digest {
        Digest::of(&(settings, self.token.reveal(), &self.cert_and_key))
    }
}

fn pem(file: &Path) -> Result<Vec<u8>, TcpError> {
    let mut pem = Vec::new();
    File::open(file)
        .and_then(|file| file.take(limits::PEM_BYTES.most as u64 + 1).read_to_end(&mut pem))
        .and_then(|bytes| limits::PEM_BYTES.check(bytes).map_err(io::Error::other))
        .map_err(|cause| TcpError::File(file.to_owned(), cause))?;
    Ok(pem)
}
