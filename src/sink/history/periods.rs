//! Records when each watch saw its region, so that a plot can leave out the times when it did not.

use std::{collections::HashMap, sync::Arc, time::SystemTime};

use jiff::Timestamp;
use rusqlite::{Connection, params};

use crate::{
    events::{Bus, CaptureState, Event},
    spec::Reading,
};

/// The row of each watch's period that is still going on.
#[derive(Default)]
pub struct OpenPeriods(HashMap<Arc<str>, i64>);

impl OpenPeriods {
    /// Whether the event may begin or end a period. Any other costs the disk nothing.
    pub fn may_change_at(&self, event: &Event) -> bool {
        self.may_end_at(event)
            || matches!(event, Event::Reading(reading) if !self.0.contains_key(&reading.watch))
    }

    fn may_end_at(&self, event: &Event) -> bool {
        match event {
            Event::Removed { .. } => true,
            Event::Capture { state: CaptureState::Live, .. } => false,
            Event::Capture { watch, .. } | Event::Failed { watch, .. } => self.0.contains_key(watch),
            _ => false,
        }
    }

    /// Follows the events, in order. `stored` are those of their readings that the history has.
    pub fn follow(
        &mut self,
        db: &Connection,
        bus: &Bus,
        events: &[Arc<Event>],
        stored: &[Reading],
    ) -> rusqlite::Result<()> {
        let mut stored = stored.iter().peekable();
        let mut next_id = stored.peek().map_or_else(|| bus.next_id(), |reading| reading.id);
        for event in events {
            match &**event {
                Event::Reading(reading) if stored.next_if(|it| it.id == reading.id).is_some() => {
                    next_id = reading.id + 1;
                    if !reading.overtaken && !self.0.contains_key(&reading.watch) {
                        let ask = bus
                            .status_of(&reading.watch)
                            .map(|it| it.spec.question.text.clone())
                            .unwrap_or_default();
                        let row = insert(db, &reading.watch, &ask, reading.id, reading.checked_at)?;
                        self.0.insert(reading.watch.clone(), row);
                    }
                }
                event if let Some(watch) = event.watch().filter(|_| self.may_end_at(event)) => {
                    self.0.remove(watch).map(|row| extend(db, bus, watch, row)).transpose()?;
                    let sql = "SELECT 1 FROM periods WHERE watch = ?";
                    if matches!(event, Event::Removed { .. }) && db.prepare_cached(sql)?.exists([watch])? {
                        insert(db, watch, "", next_id, SystemTime::now())?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Brings the open periods up to date, and removes those whose readings have gone. After a crash a period
    /// ends at the last such call.
    pub fn upkeep(&mut self, db: &Connection, bus: &Bus) -> rusqlite::Result<()> {
        self.0.iter().try_for_each(|(watch, &row)| extend(db, bus, watch, row))?;
        let sql =
            "DELETE FROM periods WHERE ended_at < (SELECT captured_at FROM readings ORDER BY id LIMIT 1)
            OR NOT EXISTS (SELECT 1 FROM readings)";
        if db.prepare_cached(sql)?.execute([])? > 0 {
            let mut exists = db.prepare_cached("SELECT 1 FROM periods WHERE id = ?")?;
            self.0.retain(|_, row| exists.exists([*row]).unwrap_or(false));
        }
        Ok(())
    }
}

fn insert(
    db: &Connection,
    watch: &str,
    ask: &str,
    first_id: u64,
    ended_at: SystemTime,
) -> rusqlite::Result<i64> {
    let sql = "INSERT INTO periods (watch, ask, first_id, ended_at) VALUES (?, ?, ?, ?)";
    db.prepare_cached(sql)?.insert(params![watch, ask, first_id.cast_signed(), milliseconds(ended_at)])
}

fn extend(db: &Connection, bus: &Bus, watch: &str, row: i64) -> rusqlite::Result<()> {
    let last_look = bus.status_of(watch).ok().and_then(|it| it.checked_at).unwrap_or_else(SystemTime::now);
    db.prepare_cached("UPDATE periods SET ended_at = ? WHERE id = ?")?
        .execute([milliseconds(last_look), row])
        .map(drop)
}

fn milliseconds(time: SystemTime) -> i64 {
    Timestamp::try_from(time).unwrap_or_default().as_millisecond()
}
