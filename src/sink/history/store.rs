//! Writes a history file, for one daemon at a time.

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io::{self, ErrorKind},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use rusqlite::{Connection, Transaction, TransactionBehavior, params};

use super::{HistoryError, Reader, reader::ids_between};
use crate::{json, proto::Reading};

const SCHEMA: &str = include_str!("schema.sql");
const OWNER_ONLY: u32 = 0o600;
/// The most readings that one call removes, so that new ones do not wait long behind it.
const PRUNE_STEP: i64 = 1000;

pub(super) struct Store {
    db: Connection,
    pub path: PathBuf,
    /// The system releases it however the process ends.
    _lock: File,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, HistoryError> {
        let io = |error| HistoryError::Io(path.to_owned(), error);
        let path = create(path).map_err(io)?;
        let lock = path.with_added_extension("lock");
        let lock = File::options().create(true).append(true).mode(OWNER_ONLY).open(lock).map_err(io)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => HistoryError::InUse(path.clone()),
            TryLockError::Error(error) => io(error),
        })?;
        let is_new = Reader::open(&path)?.is_none();
        fs::set_permissions(&path, Permissions::from_mode(OWNER_ONLY)).map_err(io)?;
        let db = connect(&path, is_new).map_err(|error| HistoryError::Sqlite(path.clone(), error))?;
        Ok(Self { db, path, _lock: lock })
    }

    /// The lowest id that no daemon can have given out, and the number of readings.
    pub fn state(&self) -> Result<(u64, u64), HistoryError> {
        let read = |row: &rusqlite::Row| {
            Ok((row.get::<_, i64>(0)?.cast_unsigned(), row.get::<_, i64>(1)?.cast_unsigned()))
        };
        self.db.query_row("SELECT next_id, readings FROM state", [], read).map_err(|error| self.failed(error))
    }

    /// Stores all of the readings or none, and the id at which the next daemon must start.
    pub fn append(&mut self, readings: &[Reading], next_id: u64) -> Result<(), HistoryError> {
        self.write(|db| {
            let mut insert =
                db.prepare_cached("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            for reading in readings {
                let time = reading.captured_at.unwrap_or_default();
                insert.execute(params![
                    reading.id.cast_signed(),
                    reading.watch,
                    reading.frame.cast_signed(),
                    time.seconds * 1000 + i64::from(time.nanos / 1_000_000),
                    reading.text,
                    json::value(&reading.value).to_string(),
                    reading.confidence,
                    json::served_by(reading),
                    reading.latency_ms,
                    reading.stale,
                ])?;
            }
            db.prepare_cached("UPDATE state SET next_id = ?")?.execute([next_id.cast_signed()]).map(drop)
        })
    }

    /// Until this, the files still hold what was removed. One that a reader holds up is tried again later.
    pub fn checkpoint(&self) {
        _ = self.db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
    }

    /// Removes readings from before `cutoff`, in milliseconds, and the oldest of those past `most`.
    /// Says whether there may be more to remove.
    pub fn prune(&mut self, cutoff: i64, most: u32) -> Result<bool, HistoryError> {
        self.write(|db| {
            let (first, last) = ids_between(db, (i64::MIN, cutoff))?;
            let expire = "DELETE FROM readings WHERE id IN
                (SELECT id FROM readings WHERE id BETWEEN ? AND ? AND captured_at < ? LIMIT ?)";
            let expired = db.prepare_cached(expire)?.execute([first, last, cutoff, PRUNE_STEP])?;
            if expired as i64 == PRUNE_STEP {
                return Ok(true);
            }
            let trim = "DELETE FROM readings WHERE id IN (SELECT id FROM readings ORDER BY id
                LIMIT (SELECT min(max(readings - ?, 0), ?) FROM state))";
            let trimmed = db.prepare_cached(trim)?.execute([most.into(), PRUNE_STEP])?;
            db.prepare_cached("DELETE FROM minutes WHERE minute < ? / 60000")?.execute([cutoff])?;
            let emptied = "DELETE FROM minutes WHERE minute = (SELECT min(minute) FROM minutes)
                AND last_id < (SELECT min(id) FROM readings)";
            while db.prepare_cached(emptied)?.execute([])? > 0 {}
            Ok(trimmed as i64 == PRUNE_STEP)
        })
    }

    fn write<T>(
        &mut self,
        work: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, HistoryError> {
        let outcome = self.db.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|db| {
            let outcome = work(&db)?;
            db.commit().map(|()| outcome)
        });
        outcome.map_err(|error| self.failed(error))
    }

    fn failed(&self, error: rusqlite::Error) -> HistoryError {
        HistoryError::Sqlite(self.path.clone(), error)
    }
}

/// Gives the file's real path. SQLite gives its other files the mode of this one.
fn create(path: &Path) -> io::Result<PathBuf> {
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

fn connect(path: &Path, is_new: bool) -> rusqlite::Result<Connection> {
    let mut db = Connection::open(path)?;
    // A commit then outlasts the process without waiting for the disk. A power cut can lose the
    // last ones, but not corrupt the file.
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.pragma_update(None, "synchronous", "NORMAL")?;
    db.pragma_update(None, "journal_size_limit", 8 << 20)?;
    db.pragma_update(None, "secure_delete", true)?;
    if is_new {
        let creation = db.transaction()?;
        creation.execute_batch(SCHEMA)?;
        creation.commit()?;
    }
    Ok(db)
}
