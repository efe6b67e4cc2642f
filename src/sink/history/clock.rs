//! Tells the age of a reading without trusting the system clock.
//!
//! The time for which daemons have run with the file, its uptime, comes from the monotonic clock and
//! is certain. Only the system clock knows of the time between, when no daemon ran or the machine
//! slept. That shows as a rise in the clock's offset from the uptime, and so does a clock that is
//! wrong. The file therefore records each offset, and an age includes only the least rise from the day
//! of uptime after the reading to the day before now. If the clock was right at any moment of each of
//! those days, no age is too high.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Connection;

/// The day of uptime for which an offset must hold before it counts.
const PROBATION_MS: i64 = 24 * 60 * 60 * 1000;
/// A smaller change of the offset is jitter, and is not recorded.
const JITTER_MS: u64 = 1000;

/// The present, by both clocks.
#[derive(Clone, Copy)]
pub struct Clock {
    pub uptime: Duration,
    pub system: Timestamp,
}

impl Clock {
    pub fn uptime_ms(self) -> i64 {
        self.uptime.as_millis() as i64
    }

    /// Records the offset if it has changed. Otherwise it writes nothing.
    pub fn record(self, db: &Connection) -> rusqlite::Result<()> {
        let now = self.uptime_ms();
        let ahead = self.system.as_millisecond().saturating_sub(now);
        if offsets(db, now, now)?.is_none_or(|(last, _)| last.abs_diff(ahead) > JITTER_MS) {
            db.execute("INSERT OR REPLACE INTO clock_offsets VALUES (?, ?)", [now, ahead])?;
            db.execute("UPDATE state SET uptime = ?", [now])?;
        }
        Ok(())
    }

    /// The least time, in milliseconds, that can have passed since an earlier uptime.
    pub fn age(self, db: &Connection, then: i64) -> rusqlite::Result<i64> {
        let now = self.uptime_ms();
        let recent = offsets(db, now - PROBATION_MS, now)?;
        let early = offsets(db, then, then.saturating_add(PROBATION_MS))?;
        let stopped = recent.zip(early).map_or(0, |((least, _), (_, most))| least.saturating_sub(most));
        Ok(now.saturating_sub(then).saturating_add(stopped.max(0)))
    }

    /// Removes the offsets that no age from the uptime `oldest` on depends on.
    pub fn forget_before(self, db: &Connection, oldest: i64) -> rusqlite::Result<()> {
        let sql = "DELETE FROM clock_offsets
            WHERE uptime < (SELECT max(uptime) FROM clock_offsets WHERE uptime <= ?)";
        db.prepare_cached(sql)?.execute([oldest.min(self.uptime_ms() - PROBATION_MS)]).map(drop)
    }
}

/// The least and the greatest offset that held between two uptimes.
fn offsets(db: &Connection, from: i64, to: i64) -> rusqlite::Result<Option<(i64, i64)>> {
    let sql = "SELECT min(ahead), max(ahead) FROM clock_offsets
        WHERE uptime BETWEEN (SELECT max(uptime) FROM clock_offsets WHERE uptime <= ?) AND ?";
    db.prepare_cached(sql)?.query_row([from, to], |row| Ok(Option::zip(row.get(0)?, row.get(1)?)))
}
