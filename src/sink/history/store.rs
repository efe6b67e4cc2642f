//! Writes a history file, for one daemon at a time.

use std::{
    fs::File,
    mem,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use rusqlite::{Connection, Transaction, TransactionBehavior, config::DbConfig, params};

use super::{
    clock::Clock,
    config::HistoryConfig,
    error::HistoryError,
    files::{self, Identity, Revision},
    lines::OpenLines,
    periods::OpenPeriods,
    reader::HistoryFile,
    retention::Retention,
    schema,
};
use crate::spec::{Reading, milliseconds};

const INSERT: &str =
    "INSERT INTO readings (id, watch, frame, captured_at, text, value, confidence, served_by,
    latency_ms, stale, truncated, overtaken, uptime, rect, title, app, lines)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

pub(super) struct Store {
    db: Connection,
    pub path: PathBuf,
    clock: Clock,
    lines: OpenLines,
    pub periods: OpenPeriods,
    identity: Identity,
    /// The file's revision after this store's last write.
    revision: Revision,
    _lock: File,
}

impl Store {
    /// Opens the file, or begins one. Nothing is written until it has passed every check.
    pub fn open(path: &Path) -> Result<Self, HistoryError> {
        let io = |error| HistoryError::Io(path.to_owned(), error);
        let path = files::create(path).map_err(io)?;
        let lock = files::lock(&path)?;
        let version = HistoryFile::verify(&path)?;
        files::make_private(&path).map_err(io)?;
        let (db, clock) = connect(&path, version).map_err(|error| HistoryError::sqlite(&path, error))?;
        let (identity, revision) = (files::identity(&path), files::revision(&path));
        Ok(Self {
            db,
            path,
            clock,
            lines: OpenLines::default(),
            periods: OpenPeriods::default(),
            identity,
            revision,
            _lock: lock,
        })
    }

    /// The lowest id that no daemon can have given out, and the number of readings.
    pub fn state(&self) -> Result<(u64, u64), HistoryError> {
        let read = |row: &rusqlite::Row| {
            Ok((row.get::<_, i64>(0)?.cast_unsigned(), row.get::<_, i64>(1)?.cast_unsigned()))
        };
        self.db.query_row("SELECT next_id, readings FROM state", [], read).map_err(|error| self.failed(error))
    }

    /// Whether one of the files was deleted, moved or replaced. SQLite would go on writing to the old one.
    pub fn has_moved(&self) -> bool {
        files::identity(&self.path) != self.identity
    }

    /// Whether another program has written to the file, which may have damaged it.
    pub fn was_modified(&self) -> bool {
        files::identity(&self.path)[0] == self.identity[0] && files::revision(&self.path) != self.revision
    }

    /// Takes the monotonic time since the last call, and the time by the system clock.
    pub fn tick(&mut self, elapsed: Duration, system: Timestamp) {
        self.clock = Clock { uptime: self.clock.uptime + elapsed, system };
    }

    /// Stores all of the readings or none, and the id at which the next daemon must start.
    pub fn append(&mut self, readings: &[Reading], next_id: u64) -> Result<(), HistoryError> {
        let uptime = self.clock.uptime_ms();
        self.write(|db, lines| {
            let mut insert = db.prepare_cached(INSERT)?;
            for reading in readings {
                let time = Timestamp::try_from(reading.captured_at).unwrap_or_default();
                let by_lines = lines.store(db, reading)?;
                insert.execute(params![
                    reading.id.cast_signed(),
                    reading.watch,
                    reading.frame.cast_signed(),
                    time.as_millisecond(),
                    by_lines.as_ref().map_or(&reading.text, |stored| &stored.added),
                    if by_lines.is_some() { String::new() } else { reading.value.to_string() },
                    reading.confidence,
                    reading.served_by.name(),
                    milliseconds(reading.latency),
                    reading.stale,
                    reading.truncated,
                    reading.overtaken,
                    uptime,
                    reading.place.rect.map(|rect| rect.to_string()),
                    reading.place.title,
                    reading.place.app,
                    by_lines.as_ref().map(|stored| &stored.runs),
                ])?;
            }
            let mut update = db.prepare_cached("UPDATE state SET next_id = ?, uptime = ?")?;
            update.execute([next_id.cast_signed(), uptime]).map(drop)
        })
    }

    /// After a failure every period starts anew.
    pub fn update_periods(
        &mut self,
        update: impl FnOnce(&mut OpenPeriods, &Connection) -> rusqlite::Result<()>,
    ) -> Result<(), HistoryError> {
        let mut periods = mem::take(&mut self.periods);
        self.write(|db, _| update(&mut periods, db))?;
        self.periods = periods;
        Ok(())
    }

    /// Removes readings that are past the retention. Says whether there may be more to remove.
    pub fn prune(&mut self, config: &HistoryConfig, may_shorten: bool) -> Result<bool, HistoryError> {
        let clock = self.clock;
        self.write(|db, lines| {
            let may_have_more = Retention::update(db, config, may_shorten)?.enforce(db, clock)?;
            lines.prune(db).map(|()| may_have_more)
        })
    }

    /// Empties the write-ahead log into the database. Until then, the files still hold what was removed.
    /// A checkpoint that a reader holds up is left for the next call.
    pub fn checkpoint(&mut self) {
        _ = self.db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        self.revision = files::revision(&self.path);
    }

    /// Closes the file without the checkpoint that closing otherwise writes to it.
    pub fn abandon(self) {
        _ = self.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    }

    fn write<T>(
        &mut self,
        work: impl FnOnce(&Transaction, &mut OpenLines) -> rusqlite::Result<T>,
    ) -> Result<T, HistoryError> {
        let outcome = self.db.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|db| {
            self.clock.record(&db)?;
            self.lines.close_abandoned(&db)?;
            let outcome = work(&db, &mut self.lines)?;
            db.commit().map(|()| outcome)
        });
        if outcome.is_err() {
            self.lines = OpenLines::default();
        }
        self.revision = files::revision(&self.path);
        outcome.map_err(|error| self.failed(error))
    }

    fn failed(&self, error: rusqlite::Error) -> HistoryError {
        HistoryError::sqlite(&self.path, error)
    }
}

fn connect(path: &Path, version: i64) -> rusqlite::Result<(Connection, Clock)> {
    let mut db = Connection::open(path)?;
    // A commit then outlasts the process without waiting for the disk. A power cut can lose the
    // last ones, but not corrupt the file.
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.pragma_update(None, "synchronous", "NORMAL")?;
    db.pragma_update(None, "journal_size_limit", 8 << 20)?;
    db.pragma_update(None, "secure_delete", true)?;
    schema::migrate(&mut db, version)?;
    let uptime: i64 = db.query_row("SELECT uptime FROM state", [], |row| row.get(0))?;
    Ok((db, Clock { uptime: Duration::from_millis(uptime.unsigned_abs()), system: Timestamp::now() }))
}
