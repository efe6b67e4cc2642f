//! Stores each line of a screen's text once, for as long as it stays on the screen.

use std::{collections::HashMap, sync::Arc};

use rusqlite::{Connection, params};

use crate::spec::{Reading, ServedBy};

/// A shorter text is stored whole.
const LEAST_LINES: usize = 4;

/// The whole text of the reading `r`, if it is stored by its lines.
pub const WHOLE_TEXT: &str = "(SELECT group_concat(l.text, char(10) ORDER BY run.key, l.id)
    FROM json_each(r.lines) run JOIN lines l ON l.id BETWEEN run.value ->> 0 AND run.value ->> 1)";

/// For each watch, the id of its last reading that was stored by lines, and the ids of those lines.
#[derive(Default)]
pub struct OpenLines(HashMap<Arc<str>, (u64, HashMap<String, i64>)>);

/// A text as it is stored.
pub struct Stored {
    /// The lines that the watch's last reading lacked.
    pub added: String,
    /// The runs of line ids, in JSON.
    pub runs: String,
}

impl OpenLines {
    /// `None` for a reading that is stored whole.
    pub fn store(&mut self, db: &Connection, reading: &Reading) -> rusqlite::Result<Option<Stored>> {
        let is_a_page =
            reading.served_by == ServedBy::Ocr && reading.text.split('\n').nth(LEAST_LINES - 1).is_some();
        if !is_a_page || reading.value != reading.text.as_str() {
            return Ok(None);
        }
        let (last_id, mut old) = self.0.remove(&reading.watch).unwrap_or_default();
        let (mut new, mut added, mut runs) = (HashMap::new(), Vec::new(), Vec::<[i64; 2]>::new());
        for line in reading.text.split('\n') {
            let id = match new.get(line).copied().or_else(|| old.remove(line)) {
                Some(id) => id,
                None => {
                    added.extend(Some(line).filter(|line| !line.is_empty()));
                    db.prepare_cached("INSERT INTO lines (text) VALUES (?)")?.insert([line])?
                }
            };
            new.insert(line.to_owned(), id);
            match runs.last_mut() {
                Some([_, last]) if *last + 1 == id => *last = id,
                _ => runs.push([id, id]),
            }
        }
        close(db, last_id, &old)?;
        self.0.insert(reading.watch.clone(), (reading.id, new));
        Ok(Some(Stored { added: added.join("\n"), runs: serde_json::json!(runs).to_string() }))
    }

    /// Closes the lines that an earlier daemon, or a write that failed, has left open.
    pub fn close_abandoned(&self, db: &Connection) -> rusqlite::Result<()> {
        if self.0.is_empty() {
            let sql = "UPDATE lines SET last_id = (SELECT coalesce(max(id), 0) FROM readings) WHERE last_id IS NULL";
            db.prepare_cached(sql)?.execute([])?;
        }
        Ok(())
    }

    /// Removes the lines that no stored reading has.
    pub fn prune(&mut self, db: &Connection) -> rusqlite::Result<()> {
        let oldest: Option<i64> =
            db.prepare_cached("SELECT min(id) FROM readings")?.query_row([], |row| row.get(0))?;
        let oldest = oldest.unwrap_or(i64::MAX);
        for (_, (last_id, lines)) in self.0.extract_if(|_, (last_id, _)| last_id.cast_signed() < oldest) {
            close(db, last_id, &lines)?;
        }
        db.prepare_cached("DELETE FROM lines WHERE last_id < ?")?.execute([oldest]).map(drop)
    }
}

fn close(db: &Connection, last_id: u64, lines: &HashMap<String, i64>) -> rusqlite::Result<()> {
    let mut update = db.prepare_cached("UPDATE lines SET last_id = ? WHERE id = ?")?;
    lines.values().try_for_each(|id| update.execute(params![last_id.cast_signed(), id]).map(drop))
}
