//! Connects to a running daemon.
//!
//! ```no_run
//! use glanced::{client, proto};
//!
//! # async fn print_readings() -> Result<(), Box<dyn std::error::Error>> {
//! let mut daemon = client::connect(&client::default_socket()?).await?;
//! let mut events = daemon.subscribe(proto::SubscribeRequest::default()).await?.into_inner();
//! while let Some(event) = events.message().await? {
//!     if let Some(proto::event::Kind::Reading(reading)) = event.kind {
//!         println!("{}: {}", reading.watch, reading.text);
//!     }
//! }
//! # Ok(())
//! # }
//! ```

mod tcp;

use std::{
    error::Error,
    io, iter,
    path::{Path, PathBuf},
    time::Duration,
};

use tonic::transport::{Channel, Endpoint};

pub use self::tcp::{Bearer, TcpClient, TcpError, connect_tcp};
use crate::{os::paths, proto::glanced_client::GlancedClient};

/// h2 hangs up once unread small messages have cost it half of this, at 256 bytes each. The default
/// would end a stalled subscription before the daemon had begun to skip for it.
const CONNECTION_WINDOW: u32 = 1 << 30;

/// A call that has heard nothing for this long sends an HTTP/2 ping. A busy daemon still answers that, so
/// only one that is suspended or hung fails the call, and a slow answer or download is never cut off.
const PING_AFTER: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(10);

/// Cheap to clone. Clones share one connection, which is opened again when it breaks.
///
/// Calls and streams have no deadline, but fail once the daemon has not responded for 15 s.
pub type Client = GlancedClient<Channel>;

/// Nothing answers on a socket.
#[derive(Debug, thiserror::Error)]
#[error(
    "no daemon answers on {socket} ({reason}): start one with `glanced run`, or name its socket with --socket"
)]
pub struct ConnectError {
    socket: PathBuf,
    reason: String,
}

/// Where a daemon listens unless `--socket` or `GLANCED_SOCKET` says otherwise.
pub fn default_socket() -> io::Result<PathBuf> {
    paths::socket()
}

/// Connects to the daemon on `socket`.
pub async fn connect(socket: &Path) -> Result<Client, ConnectError> {
    // The status of many watches can pass the default limit.
    Ok(Client::new(channel(socket).await?).max_decoding_message_size(usize::MAX))
}

/// A bare connection, on which the health and reflection services answer too.
pub async fn channel(socket: &Path) -> Result<Channel, ConnectError> {
    let failed = |reason| ConnectError { socket: socket.to_owned(), reason };
    let path = socket.to_str().ok_or_else(|| failed("its path is not UTF-8".to_owned()))?;
    let connect = async {
        let endpoint = Endpoint::from_shared(format!("unix://{path}"))?;
        tuned(endpoint).keep_alive_timeout(PING_TIMEOUT).connect().await
    };
    connect.await.map_err(|error| failed(root_cause(&error).to_string()))
}

/// The settings that the socket and TCP share.
fn tuned(endpoint: Endpoint) -> Endpoint {
    endpoint.initial_connection_window_size(CONNECTION_WINDOW).http2_keep_alive_interval(PING_AFTER)
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}
