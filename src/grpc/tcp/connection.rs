//! Connections that are few, and that the daemon can end. Anyone who reaches the port can open one,
//! and must not use up the file descriptors that capture and the history need.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll},
    time::Duration,
};

use axum::serve::Listener;
use futures::{
    FutureExt, Stream,
    future::{BoxFuture, Fuse, FusedFuture, pending},
    stream,
};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::sleep,
};
use tokio_util::sync::CancellationToken;
use tonic::transport::server::Connected;

use crate::limits;

/// How long a connection may last without having shown the token.
const STRANGER_PATIENCE: Duration = Duration::from_secs(10);

/// Whether a connection has shown the token. Each of its requests carries a clone.
#[derive(Clone, Default)]
pub struct Trust(Arc<AtomicBool>);

impl Trust {
    pub fn grant(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub struct Connection {
    stream: TcpStream,
    trust: Trust,
    end: Fuse<BoxFuture<'static, ()>>,
    _place: OwnedSemaphorePermit,
}

pub fn accept(
    listener: TcpListener,
    hanging_up: CancellationToken,
) -> impl Stream<Item = io::Result<Connection>> {
    let places = Arc::new(Semaphore::new(limits::TCP_CONNECTIONS.most));
    stream::unfold((listener, places, hanging_up), |(mut listener, places, hanging_up)| async {
        let place = places.clone().acquire_owned().await.ok()?;
        let (stream, _) = Listener::accept(&mut listener).await;
        Some((Ok(Connection::new(stream, place, hanging_up.clone())), (listener, places, hanging_up)))
    })
}

impl Connection {
    fn new(stream: TcpStream, place: OwnedSemaphorePermit, hanging_up: CancellationToken) -> Self {
        // With Nagle's algorithm, an event could wait for the last one's acknowledgement.
        _ = stream.set_nodelay(true);
        let trust = Trust::default();
        let trusted = trust.0.clone();
        let stays_a_stranger = async move {
            sleep(STRANGER_PATIENCE).await;
            if trusted.load(Ordering::Relaxed) {
                pending().await
            }
        };
        let end = hanging_up.run_until_cancelled_owned(stays_a_stranger).map(drop).boxed().fuse();
        Self { stream, trust, end, _place: place }
    }

    fn stream(&mut self, context: &mut Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        if self.end.is_terminated() || self.end.poll_unpin(context).is_ready() {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        Ok(Pin::new(&mut self.stream))
    }
}

impl Connected for Connection {
    type ConnectInfo = Trust;

    fn connect_info(&self) -> Trust {
        self.trust.clone()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.stream(context)?.poll_read(context, into)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream(context)?.poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
