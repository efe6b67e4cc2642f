//! A loopback port with a limit on connections. Every user of the machine can connect to it, and
//! must not use up the file descriptors that capture and the history need.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use axum::serve::Listener;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};
use tokio_util::io::InspectReader;

use crate::limits;

pub const ADDRESS: Ipv4Addr = Ipv4Addr::LOCALHOST;

/// Holds a connection's permit for as long as the connection lasts.
type Hold = Box<dyn FnMut(&[u8]) + Send>;

pub struct Loopback {
    listener: TcpListener,
    places: Arc<Semaphore>,
}

impl Loopback {
    /// Also gives the port, which the system chooses for 0.
    pub fn bind(port: u16) -> io::Result<(Self, u16)> {
        let listener = std::net::TcpListener::bind((ADDRESS, port))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let places = Arc::new(Semaphore::new(limits::WEB_CONNECTIONS.most));
        Ok((Self { listener: TcpListener::from_std(listener)?, places }, port))
    }
}

impl Listener for Loopback {
    type Io = InspectReader<TcpStream, Hold>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        let place = self.places.clone().acquire_owned().await;
        let (stream, peer) = Listener::accept(&mut self.listener).await;
        // With Nagle's algorithm, an event could wait for the last one's acknowledgement.
        let _ = stream.set_nodelay(true);
        let hold: Hold = Box::new(move |_| {
            let _held = &place;
        });
        (InspectReader::new(stream, hold), peer)
    }

    fn local_addr(&self) -> io::Result<Self::Addr> {
        self.listener.local_addr()
    }
}
