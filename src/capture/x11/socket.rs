//! A socket to the X server on which no wait lasts for ever.

use std::{
    io::{self, IoSlice},
    sync::Arc,
    time::Duration,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use x11rb::{
    reexports::x11rb_protocol::{parse_display::parse_display, xauth::get_auth},
    rust_connection::{DefaultStream, PollMode, RustConnection, Stream},
    utils::RawFdContainer,
};

use super::{address::Address, error::Error};
use crate::capture::State;

#[derive(Clone)]
pub struct Socket {
    stream: Arc<DefaultStream>,
    timeout: Duration,
    /// The name of the authorisation protocol, and its data.
    cookie: (Vec<u8>, Vec<u8>),
    pub screen: usize,
}

impl Socket {
    pub fn connect(address: &Address) -> Result<Self, Error> {
        let display = address.display.as_deref().ok_or_else(|| match address.wayland {
            true => State::Unsupported.because("DISPLAY is not set, so XWayland is off"),
            false => State::Disconnected.because("DISPLAY is not set; run glanced in a desktop session"),
        })?;
        let display = parse_display(Some(display)).map_err(|error| Error::Lost(error.to_string()))?;
        let mut failure = Error::Lost("it has no address".into());
        for route in display.connect_instruction() {
            match DefaultStream::connect(&route) {
                Ok((stream, (family, peer))) => {
                    // As with Xlib, a server may well admit a client that has no cookie.
                    let cookie = get_auth(family, &peer, display.display).ok().flatten().unwrap_or_default();
                    let screen = display.screen.into();
                    return Ok(Self { stream: Arc::new(stream), timeout: address.timeout, cookie, screen });
                }
                Err(error) => failure = error.into(),
            }
        }
        Err(failure)
    }

    pub fn handshake(self) -> Result<RustConnection<Self>, Error> {
        let ((name, data), screen) = (self.cookie.clone(), self.screen);
        Ok(RustConnection::connect_to_stream_with_auth_info(self, screen, name, data)?)
    }

    /// Whether the server has neither sent anything nor hung up. Does not wait.
    pub fn is_silent(&self) -> bool {
        self.wait(PollFlags::IN, Duration::ZERO).is_err()
    }

    fn wait(&self, flags: PollFlags, timeout: Duration) -> io::Result<()> {
        let timeout = Timespec::try_from(timeout).ok();
        match rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&*self.stream, flags)], timeout.as_ref()))?
        {
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(()),
        }
    }
}

impl Stream for Socket {
    fn poll(&self, mode: PollMode) -> io::Result<()> {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, mode.readable());
        flags.set(PollFlags::OUT, mode.writable());
        self.wait(flags, self.timeout)
    }

    fn read(&self, buffer: &mut [u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.stream.read(buffer, fds)
    }

    fn write(&self, buffer: &[u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.stream.write(buffer, fds)
    }

    fn write_vectored(&self, buffers: &[IoSlice<'_>], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.stream.write_vectored(buffers, fds)
    }
}
