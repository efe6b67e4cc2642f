//! The daemon's Unix socket: open to its owner alone, and held by one daemon at a time.

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io::{self, ErrorKind},
    os::unix::{
        fs::{DirBuilderExt, FileTypeExt, OpenOptionsExt, PermissionsExt},
        net::UnixStream,
    },
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{UnixListener, UnixSocket};

use crate::limits;

const OWNER_ONLY: u32 = 0o600;
const BACKLOG: u32 = 1024;
/// Below the 10,240 that macOS allows.
const OPEN_FILES: u64 = 4 * limits::SUBSCRIBERS.most as u64;
/// A daemon that was just killed may hold its socket for a moment longer.
const RETRIES: u32 = 20;
const BETWEEN_TRIES: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub enum SocketError {
    #[error("a daemon is already running on {0}: stop it, or choose another path with --socket")]
    InUse(PathBuf),
    #[error("{0} exists and is not a socket: choose another path with --socket")]
    NotASocket(PathBuf),
    #[error("cannot listen on {0}: {1}; choose another path with --socket")]
    Io(PathBuf, io::Error),
}

/// The right to a socket's path. Dropping it removes the socket.
pub struct Claim {
    path: PathBuf,
    /// The system releases it however the process ends. Its file is never removed, as two daemons
    /// could then each lock a file of that name.
    _lock: File,
}

impl Drop for Claim {
    fn drop(&mut self) {
        // A socket that is left behind is replaced by the next daemon.
        let _ = fs::remove_file(&self.path);
    }
}

pub fn listen(path: &Path) -> Result<(UnixListener, Claim), SocketError> {
    make_room_for_clients();
    for _ in 0..RETRIES {
        match claim(path) {
            Err(SocketError::InUse(_)) => thread::sleep(BETWEEN_TRIES),
            outcome => return outcome,
        }
    }
    claim(path)
}

fn claim(path: &Path) -> Result<(UnixListener, Claim), SocketError> {
    let failed = |error| SocketError::Io(path.to_owned(), error);
    if fs::symlink_metadata(path).is_ok_and(|file| !file.file_type().is_socket()) {
        return Err(SocketError::NotASocket(path.to_owned()));
    }
    let lock = open_lock(path).map_err(failed)?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Err(SocketError::InUse(path.to_owned())),
        Err(TryLockError::Error(error)) => return Err(failed(error)),
    }
    // The lock says nothing of other programs, nor of a daemon whose lock file was deleted.
    match UnixStream::connect(path) {
        Ok(_) => return Err(SocketError::InUse(path.to_owned())),
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
            fs::remove_file(path).map_err(failed)?
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(failed(error)),
    }
    let listener = bind_privately(path).map_err(failed)?;
    Ok((listener, Claim { path: path.to_owned(), _lock: lock }))
}

/// A process starts with room for 256 open files on macOS and 1024 on Linux, and each client takes one.
fn make_room_for_clients() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES));
    if limit.current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit })
    {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}

fn open_lock(socket: &Path) -> io::Result<File> {
    if let Some(folder) = socket.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    File::options().create(true).append(true).mode(OWNER_ONLY).open(socket.with_added_extension("lock"))
}

fn bind_privately(path: &Path) -> io::Result<UnixListener> {
    let socket = UnixSocket::new_stream()?;
    // Linux gives the file the socket's own mode. Elsewhere it is set below, before anyone can
    // connect. The umask would do both, but all threads share it.
    #[cfg(target_os = "linux")]
    rustix::fs::fchmod(&socket, OWNER_ONLY.into())?;
    socket.bind(path)?;
    fs::set_permissions(path, Permissions::from_mode(OWNER_ONLY))?;
    socket.listen(BACKLOG)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_daemon_that_is_on_its_way_out_is_waited_for() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let leaving = listen(&path).unwrap();
        assert!(matches!(claim(&path), Err(SocketError::InUse(_))));
        thread::spawn(move || {
            thread::sleep(BETWEEN_TRIES);
            drop(leaving);
        });
        listen(&path).unwrap();
    }
}
