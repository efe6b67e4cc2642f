//! The port that the server takes when the config names none. It is stored, so that its addresses last.

use std::{fs, io, iter, ops::Range};

use serde::{Deserialize, Serialize};

use super::listener::Loopback;
use crate::os::{atomic_file, paths};

/// These lie below the ports that Linux and macOS give to outgoing connections, one of which could take ours.
const PORTS: Range<u16> = 30_000..32_768;
const TRIES: usize = 32;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct OwnPort {
    pub port: u16,
    /// Whether the page has given out an overlay's address. The server then starts with the daemon.
    pub is_shared: bool,
}

impl OwnPort {
    pub fn load() -> Option<Self> {
        serde_json::from_slice(&fs::read(paths::page_port().ok()?).ok()?).ok()
    }

    pub fn save(self) -> io::Result<()> {
        atomic_file::save_private(&paths::page_port()?, &serde_json::to_vec(&self)?)
    }

    /// Binds the stored port, or another if that is taken. Only the first that is ever bound is stored.
    pub fn bind() -> io::Result<(Loopback, u16)> {
        let stored = Self::load();
        let others = iter::repeat_with(|| rand::random_range(PORTS)).take(TRIES);
        let bound =
            stored.map(|it| it.port).into_iter().chain(others).find_map(|port| Loopback::bind(port).ok());
        let (listener, port) = bound.map_or_else(|| Loopback::bind(0), Ok)?;
        match stored {
            // The page works without it, and sharing an overlay reports the failure.
            None => _ = Self { port, is_shared: false }.save(),
            Some(own) if own.is_shared && own.port != port => {
                tracing::warn!(
                    "port {} is taken, so the overlays' addresses do not work until a restart",
                    own.port
                )
            }
            Some(_) => {}
        }
        Ok((listener, port))
    }
}
