//! A source that outlives its connections.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{
    error::Error,
    server::Server,
    session::Session,
    socket::{Address, Socket},
    view::Memory,
};
use crate::capture::{Grab, Region, Source, Target, choose::Exclusions};

pub struct X11Source {
    address: Address,
    target: Target,
    exclusions: Arc<Mutex<Exclusions>>,
    memory: Memory,
    /// Without a session, this is a socket on which the server owes us a reply.
    socket: Option<Socket>,
    pub session: Option<Session>,
}

impl X11Source {
    pub fn new(address: Address, target: Target, exclusions: Arc<Mutex<Exclusions>>) -> Self {
        Self { address, target, exclusions, memory: Memory::default(), socket: None, session: None }
    }

    fn try_grab(&mut self, regions: &[Region]) -> Result<Grab, Error> {
        let session = match self.session.take() {
            Some(session) => session,
            None => self.connect()?,
        };
        let exclusions = self.exclusions.lock().clone();
        self.session.insert(session).grab(regions, exclusions, &mut self.memory)
    }

    fn connect(&mut self) -> Result<Session, Error> {
        // New connections would pile up in a hung server's backlog until connecting itself blocks.
        if self.socket.as_ref().is_some_and(Socket::is_silent) {
            return Err(Error::Stalled);
        }
        self.socket = None;
        let socket = self.socket.insert(Socket::connect(&self.address)?).clone();
        Ok(Session::new(Server::greet(socket)?, self.target.clone()))
    }
}

impl Source for X11Source {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        self.try_grab(regions).unwrap_or_else(|error| {
            match error {
                Error::Unavailable(_) => {}
                Error::Stalled => self.session = None,
                // The next server may have other displays, and reuse window ids.
                _ => (self.session, self.socket, self.memory) = (None, None, Memory::default()),
            }
            Grab::unavailable(regions, error.explain(&self.address))
        })
    }

    /// Hanging up ends the redirection of the window, and frees the shared memory.
    fn pace(&mut self, every: Option<Duration>) {
        if every.is_none() && self.session.take().is_some() {
            self.socket = None;
        }
    }
}
