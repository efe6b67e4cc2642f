//! Decides which readings have to go, and removes them.

use rusqlite::Connection;

use super::{clock::Clock, config::HistoryConfig};

const DEFAULT_KEEP_MS: i64 = 30 * 24 * 60 * 60 * 1000;
const DEFAULT_MAX_READINGS: i64 = 1_000_000;
/// The most readings that one call removes, so that new ones do not wait long behind it.
const STEP: i64 = 1000;

/// The limits in force. The file holds them, so that a config which names none cannot shorten them.
#[derive(Clone, Copy, PartialEq)]
pub struct Retention {
    keep_ms: i64,
    max_readings: i64,
}

impl Retention {
    /// Brings the file's limits in line with a config. They only grow unless `may_shorten` is set.
    pub fn update(db: &Connection, config: &HistoryConfig, may_shorten: bool) -> rusqlite::Result<Self> {
        let old = db
            .prepare_cached("SELECT keep, max_readings FROM state")?
            .query_row([], |row| Ok(Self { keep_ms: row.get(0)?, max_readings: row.get(1)? }))?;
        let choose = |named: Option<i64>, old: i64, default: i64| match named {
            Some(named) if may_shorten => named,
            _ => old.max(named.unwrap_or(default)),
        };
        let new = Self {
            keep_ms: choose(config.keep.map(|keep| keep.as_millis() as i64), old.keep_ms, DEFAULT_KEEP_MS),
            max_readings: choose(config.max_readings.map(i64::from), old.max_readings, DEFAULT_MAX_READINGS),
        };
        if new != old {
            db.execute("UPDATE state SET keep = ?, max_readings = ?", [new.keep_ms, new.max_readings])?;
        }
        Ok(new)
    }

    /// Removes the oldest readings that are past either limit. Says whether there may be more.
    pub fn enforce(self, db: &Connection, clock: Clock) -> rusqlite::Result<bool> {
        let stored: i64 = db.prepare_cached("SELECT readings FROM state")?.query_row([], |row| row.get(0))?;
        let excess = stored.saturating_sub(self.max_readings);
        let (mut count, mut oldest_kept) = (0, clock.uptime_ms());
        let oldest_first = "SELECT coalesce(uptime, min(captured_at - (SELECT upgraded_at FROM state), 0))
            FROM readings ORDER BY id";
        for uptime in db.prepare_cached(oldest_first)?.query_map([], |row| row.get(0))? {
            let uptime = uptime?;
            if count == STEP || count >= excess && clock.age(db, uptime)? <= self.keep_ms {
                oldest_kept = uptime;
                break;
            }
            count += 1;
        }
        let remove = "DELETE FROM readings WHERE id IN (SELECT id FROM readings ORDER BY id LIMIT ?)";
        db.prepare_cached(remove)?.execute([count])?;
        let emptied = "DELETE FROM minutes WHERE minute = (SELECT min(minute) FROM minutes)
            AND NOT EXISTS (SELECT * FROM readings WHERE id <= last_id)";
        while db.prepare_cached(emptied)?.execute([])? > 0 {}
        clock.forget_before(db, oldest_kept)?;
        Ok(count == STEP)
    }
}
