//! The signals that ask a process to end or to reload.

use std::io::{self, IsTerminal};

use futures::future::select_all;
use rustix::process::Signal as Raw;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Each would otherwise end the process on the spot, and leave its mirrors looking fresh.
const ENDING: [Raw; 8] =
    [Raw::TERM, Raw::INT, Raw::QUIT, Raw::USR1, Raw::USR2, Raw::ALARM, Raw::VTALARM, Raw::XCPU];

fn catch(raw: Raw) -> io::Result<Signal> {
    signal(SignalKind::from_raw(raw.as_raw()))
}

/// Catches the signals that end a process from this call on, and resolves at the first of them.
pub fn stop() -> io::Result<impl Future<Output = ()>> {
    let mut signals = ENDING.into_iter().map(catch).collect::<io::Result<Vec<_>>>()?;
    Ok(async move {
        select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    })
}

/// Makes a write past the limit on a file's size fail as it would on a full disk, and not end the process.
pub fn survive_file_limit() -> io::Result<()> {
    catch(Raw::XFSZ).map(drop)
}

/// SIGHUP, which asks for a reload, but is also how a terminal says that it has closed.
pub struct Hangups {
    signal: Signal,
    had_terminal: bool,
}

impl Hangups {
    pub fn catch() -> io::Result<Self> {
        Ok(Self { signal: catch(Raw::HUP)?, had_terminal: io::stderr().is_terminal() })
    }

    /// Gives false if the terminal has closed: nobody expects their screen to be watched after that.
    pub async fn next(&mut self) -> bool {
        self.signal.recv().await;
        !self.had_terminal || io::stderr().is_terminal()
    }
}
