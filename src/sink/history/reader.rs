//! Reads a history file, whether or not a daemon is writing to it.

use std::{
    collections::BTreeSet,
    path::Path,
    time::{Duration, SystemTime},
};

use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, Row, params_from_iter, types::Value as Sql};

use super::{error::HistoryError, lines::WHOLE_TEXT, query::Query, schema};
use crate::spec::{Place, Reading, ServedBy, checked_rect};

const COLUMNS: &str = "r.id, r.watch, r.frame, r.captured_at, r.text, r.value, r.confidence, r.served_by, r.latency_ms, r.stale";

/// A history file that is open for reading.
pub struct HistoryFile {
    pub(super) db: Connection,
    version: i64,
}

impl HistoryFile {
    /// `None` if no history has been begun there. Never changes the file, whatever its version.
    fn open(path: &Path) -> Result<Option<Self>, HistoryError> {
        if !path.try_exists().map_err(|error| HistoryError::Io(path.to_owned(), error))? {
            return Ok(None);
        }
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .map_err(|error| HistoryError::sqlite(path, error))?;
        let version = schema::version(&db, path)?;
        Ok((version > 0).then_some(Self { db, version }))
    }

    /// Reads the whole file to check that it is sound, and gives its version.
    pub(super) fn verify(path: &Path) -> Result<i64, HistoryError> {
        let Some(Self { db, version }) = Self::open(path)? else { return Ok(0) };
        match db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)) {
            Ok(verdict) if verdict == "ok" => Ok(version),
            // A line that names the database comes before the fault.
            Ok(fault) => Err(HistoryError::Damaged(
                path.to_owned(),
                fault.lines().skip_while(|line| line.starts_with("***")).take(1).collect(),
            )),
            Err(error) => Err(HistoryError::sqlite(path, error)),
        }
    }

    pub fn search_file(path: &Path, query: &Query) -> Result<Vec<Reading>, HistoryError> {
        query.check()?;
        Self::snapshot(path, |file| file.search(query))
    }

    /// Gives all the statements of `read` one snapshot of the file. A history that was never begun holds nothing.
    pub(super) fn snapshot<T: Default>(
        path: &Path,
        read: impl FnOnce(&Self) -> rusqlite::Result<T>,
    ) -> Result<T, HistoryError> {
        let Some(file) = Self::open(path)? else { return Ok(T::default()) };
        let outcome = file.db.unchecked_transaction().and_then(|_snapshot| read(&file));
        outcome.map_err(|error| HistoryError::sqlite(path, error))
    }

    fn search(&self, query: &Query) -> rusqlite::Result<Vec<Reading>> {
        let times = (
            query.since.map_or(i64::MIN, Timestamp::as_millisecond),
            query.until.map_or(i64::MAX, Timestamp::as_millisecond),
        );
        let id = |id: u64| i64::try_from(id).unwrap_or(i64::MAX);
        let mut ids = (id(query.after_id).saturating_add(1), query.before_id.map_or(i64::MAX, id) - 1);
        if query.since.or(query.until).is_some() {
            let (first, last) = ids_between(&self.db, times)?;
            ids = (ids.0.max(first), ids.1.min(last));
        }
        if query.watches.is_empty() {
            return self.select(query, None, ids, times);
        }
        // A watch at a time, so that an index gives each in order and none is sorted whole.
        let mut found = Vec::new();
        for watch in query.watches.iter().collect::<BTreeSet<_>>() {
            found.extend(self.select(query, Some(watch), ids, times)?);
            found.sort_by(|a, b| if query.newest_first { b.id.cmp(&a.id) } else { a.id.cmp(&b.id) });
            found.truncate(query.limit);
        }
        Ok(found)
    }

    fn select(
        &self,
        query: &Query,
        watch: Option<&str>,
        ids: (i64, i64),
        times: (i64, i64),
    ) -> rusqlite::Result<Vec<Reading>> {
        let (rows, id, key) = match (query.index_search(watch), watch) {
            (Some(search), _) => (
                "words CROSS JOIN readings r ON r.id = words.rowid WHERE words MATCH ? AND",
                "words.rowid",
                Some(search),
            ),
            (None, Some(watch)) => (
                "readings r INDEXED BY readings_by_watch WHERE r.watch = ? AND",
                "r.id",
                Some(watch.to_owned()),
            ),
            (None, None) => ("readings r WHERE", "r.id", None),
        };
        let literals = " AND r.text LIKE ? ESCAPE '\\'".repeat(query.literals().count());
        let order = if query.newest_first { "DESC" } else { "ASC" };
        let marks = if self.version < 2 { "0, 0" } else { "r.truncated, r.overtaken" };
        let place = if self.version < 3 {
            "NULL, '', '', NULL".to_owned()
        } else {
            format!("r.rect, r.title, r.app, {WHOLE_TEXT}")
        };
        let sql = format!(
            "SELECT {COLUMNS}, {marks}, {place} FROM {rows} {id} BETWEEN ? AND ?
            AND r.captured_at >= ? AND r.captured_at < ? {literals} ORDER BY {id} {order} LIMIT {}",
            query.limit
        );
        let anywhere = |word: &str| {
            let word = word.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
            // LIKE folds the case of ASCII alone; the index checks the other letters.
            let cased = |c: char| !c.is_ascii() && (c.is_lowercase() || c.is_uppercase());
            format!("%{}%", word.replace(cased, "_"))
        };
        let values = (key.map(Sql::Text).into_iter())
            .chain([ids.0, ids.1, times.0, times.1].map(Sql::Integer))
            .chain(query.literals().map(anywhere).map(Sql::Text));
        self.db.prepare_cached(&sql)?.query_map(params_from_iter(values), reading)?.collect()
    }
}

/// A span of ids that holds every reading from between two times, in milliseconds.
pub(super) fn ids_between(db: &Connection, times: (i64, i64)) -> rusqlite::Result<(i64, i64)> {
    let sql = "SELECT coalesce(min(first_id), 1), coalesce(max(last_id), 0) FROM minutes
        WHERE minute BETWEEN ? / 60000 AND ? / 60000";
    db.prepare_cached(sql)?.query_row(times, |row| row.try_into())
}

fn reading(row: &Row) -> rusqlite::Result<Reading> {
    let served_by = row.get::<_, String>(7)?;
    let captured_at =
        SystemTime::UNIX_EPOCH + Duration::from_millis(row.get::<_, i64>(3)?.max(0).cast_unsigned());
    let rect =
        row.get::<_, Option<String>>(12)?.and_then(|json| serde_json::from_str::<Vec<i64>>(&json).ok());
    let rect = rect.and_then(|numbers| checked_rect("rect", &numbers).ok());
    let (text, value, added) = match row.get::<_, Option<String>>(15)? {
        Some(whole) => (whole.clone(), whole.into(), Some(row.get(4)?)),
        None => (row.get(4)?, serde_json::from_str(&row.get::<_, String>(5)?).unwrap_or_default(), None),
    };
    Ok(Reading {
        id: row.get::<_, i64>(0)?.cast_unsigned(),
        watch: row.get(1)?,
        frame: row.get::<_, i64>(2)?.cast_unsigned(),
        captured_at,
        checked_at: captured_at,
        text,
        value,
        confidence: row.get(6)?,
        served_by: ServedBy::ALL.into_iter().find(|it| it.name() == served_by).unwrap_or(ServedBy::Model),
        latency: Duration::from_micros((row.get::<_, f64>(8)? * 1000.0).round() as u64),
        stale: row.get(9)?,
        truncated: row.get(10)?,
        overtaken: row.get(11)?,
        place: Place { rect, title: row.get(13)?, app: row.get(14)? },
        added,
    })
}
