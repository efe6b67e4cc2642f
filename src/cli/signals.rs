//! The signals that ask a process to end or to reload.

use std::io::{self, IsTerminal};

use tokio::signal::unix::{Signal, SignalKind, signal};

/// Catches SIGTERM and SIGINT from this call on, and resolves at the first of them.
pub fn stop() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Makes a write past the limit on a file's size fail as it would on a full disk, and not end the process.
pub fn survive_file_limit() -> io::Result<()> {
    signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw())).map(drop)
}

/// SIGHUP, which asks for a reload, but is also how a terminal says that it has closed.
pub struct Hangups {
    signal: Signal,
    had_terminal: bool,
}

impl Hangups {
    pub fn catch() -> io::Result<Self> {
        Ok(Self { signal: signal(SignalKind::hangup())?, had_terminal: io::stderr().is_terminal() })
    }

    /// Gives false if the terminal has closed: nobody expects their screen to be watched after that.
    pub async fn next(&mut self) -> bool {
        self.signal.recv().await;
        !self.had_terminal || io::stderr().is_terminal()
    }
}
