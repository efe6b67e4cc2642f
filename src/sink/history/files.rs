//! A history's files on disk: the database, SQLite's two beside it, and the lock.

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io::{self, ErrorKind},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use backon::{BlockingRetryable, ConstantBuilder};

use super::error::HistoryError;

const OWNER_ONLY: u32 = 0o600;
/// How often to try the lock, which a daemon that was just killed may hold for a moment longer.
const LOCK_WAIT: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(50)).with_max_times(20);

/// Creates the database if it is missing, and gives its real path.
pub fn create(path: &Path) -> io::Result<PathBuf> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    // A file that exists is not opened: closing it would drop SQLite's locks for this whole process.
    match File::options().write(true).create_new(true).mode(OWNER_ONLY).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ if !path.is_file() => Err(io::Error::other("it is not a plain file")),
        _ => fs::canonicalize(path),
    }
}

/// Takes the right to write to the database. The system releases it however the process ends.
pub fn lock(path: &Path) -> Result<File, HistoryError> {
    let failed = |error| HistoryError::Io(path.to_owned(), error);
    if fs::metadata(path).map_err(failed)?.permissions().readonly() {
        return Err(HistoryError::ReadOnly(path.to_owned()));
    }
    let lock = File::options().create(true).append(true).mode(OWNER_ONLY).open(beside(path, ".lock"));
    let lock = lock.map_err(failed)?;
    let is_held = |error: &TryLockError| matches!(error, TryLockError::WouldBlock);
    match (|| lock.try_lock()).retry(LOCK_WAIT).sleep(thread::sleep).when(is_held).call() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(HistoryError::InUse(path.to_owned())),
        Err(TryLockError::Error(error)) => Err(failed(error)),
    }
}

/// Lets the owner alone read and write. SQLite's other files get the mode that the database has when
/// they are made, so reading a read-only database leaves them read-only.
pub fn make_private(path: &Path) -> io::Result<()> {
    ["", "-wal", "-shm"].into_iter().try_for_each(|suffix| {
        match fs::set_permissions(beside(path, suffix), Permissions::from_mode(OWNER_ONLY)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    })
}

/// The device and inode of each file. They change when one is deleted, moved or replaced.
pub type Identity = [Option<(u64, u64)>; 4];

pub fn identity(path: &Path) -> Identity {
    ["", "-wal", "-shm", ".lock"]
        .map(|suffix| fs::metadata(beside(path, suffix)).ok().map(|file| (file.dev(), file.ino())))
}

/// The database's length and time of last change. They change when it is written to.
pub type Revision = Option<(u64, SystemTime)>;

pub fn revision(path: &Path) -> Revision {
    fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?))).ok()
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
