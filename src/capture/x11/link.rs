//! The one connection that all sources share, because an X server admits only a few hundred clients.

use super::{address::Address, error::Error, server::Server, session::Session, socket::Socket};
use crate::capture::{Exclusions, Unavailable};

/// The connection that all sources share. It connects when it is used, and again after a failure.
pub struct Link {
    address: Address,
    /// While there is no session, the socket of a hung server, on which a reply is still awaited.
    socket: Option<Socket>,
    pub session: Option<Session>,
    /// How many sources are grabbing.
    pub sources: usize,
    /// How often the server has been lost. The next one may have other displays, and reuse window ids.
    pub losses: u64,
    /// Whether the last server was XWayland or, before any, whether the session is Wayland's.
    pub is_under_wayland: bool,
}

impl Link {
    pub fn new(address: Address) -> Self {
        Self {
            is_under_wayland: address.wayland,
            address,
            socket: None,
            session: None,
            sources: 0,
            losses: 0,
        }
    }

    pub fn run<T>(
        &mut self,
        exclusions: Exclusions,
        work: impl FnOnce(&mut Session) -> Result<T, Error>,
    ) -> Result<T, Unavailable> {
        let outcome = self.session().and_then(|session| {
            session.exclude(exclusions);
            work(session)
        });
        outcome.map_err(|error| {
            match error {
                Error::Unavailable(_) => {}
                Error::Stalled => self.session = None,
                _ => (self.session, self.socket, self.losses) = (None, None, self.losses + 1),
            }
            error.explain(&self.address)
        })
    }

    /// Lets go of the windows that no source reads. With no source left it hangs up, since nothing would
    /// read the events.
    pub fn release_unused(&mut self) {
        let Some(session) = &mut self.session else { return };
        if self.sources == 0 || session.release_unused().is_err() {
            (self.session, self.socket) = (None, None);
        }
    }

    fn session(&mut self) -> Result<&mut Session, Error> {
        let session = match self.session.take() {
            Some(session) => session,
            None => self.connect()?,
        };
        Ok(self.session.insert(session))
    }

    fn connect(&mut self) -> Result<Session, Error> {
        // New connections would pile up in a hung server's backlog until connecting itself blocks.
        if self.socket.as_ref().is_some_and(Socket::is_silent) {
            return Err(Error::Stalled);
        }
        self.socket = None;
        let socket = self.socket.insert(Socket::connect(&self.address)?).clone();
        let server = Server::greet(socket)?;
        self.is_under_wayland = server.xwayland;
        Ok(Session::new(server))
    }
}
