//! One watch's values over a span of time, thinned out for a plot.

use std::collections::BTreeSet;

use rusqlite::{Connection, params};

use super::reader::ids_between;
use crate::value::Value;

/// The most numbers of an object whose extremes are kept.
const MOST_FIELDS: usize = 6;

/// A time in milliseconds, and the value from then on. Null begins a gap.
pub type Point = (i64, Value);

pub struct Span {
    pub watch: String,
    /// The watch's question. Answers to another one, or from before a removal, are those of a namesake.
    pub ask: String,
    pub times: (i64, i64),
    /// Whether the last reading still holds.
    pub is_live: bool,
    /// The parts into which the span is cut. Each keeps a few points, whatever the number of its readings.
    pub parts: u32,
}

/// The numbers in a value: itself, or the first of its fields.
pub fn numbers(value: &Value) -> Vec<(&str, f64)> {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter_map(|(name, it)| Some((name.as_str(), it.as_f64()?)))
            .take(MOST_FIELDS)
            .collect(),
        other => other.as_f64().map(|number| ("", number)).into_iter().collect(),
    }
}

/// Starts with the value that held when the span began.
pub(super) fn read(db: &Connection, span: &Span) -> rusqlite::Result<Vec<Point>> {
    let sql = "SELECT coalesce(max(id), 0) FROM periods WHERE watch = ? AND ask != ?";
    let namesake: i64 = db.query_row(sql, params![span.watch, span.ask], |row| row.get(0))?;
    let mut periods =
        db.prepare("SELECT first_id, ended_at FROM periods WHERE watch = ? AND id > ? ORDER BY id")?;
    let periods = periods.query_map(params![span.watch, namesake], |row| row.try_into())?;
    let periods: Vec<(i64, i64)> = periods.collect::<Result<_, _>>()?;
    let least_id = if namesake == 0 { 0 } else { periods.first().map_or(i64::MAX, |period| period.0) };
    let from_id = Some(ids_between(db, span.times)?)
        .filter(|(first, last)| first <= last)
        .map_or(i64::MAX, |ids| ids.0);

    let sql = "SELECT id, captured_at, value, text FROM readings INDEXED BY readings_by_watch
        WHERE watch = ?1 AND NOT overtaken AND id >= max(?2, coalesce(
            (SELECT id FROM readings INDEXED BY readings_by_watch
                WHERE watch = ?1 AND id < ?3 AND NOT overtaken ORDER BY id DESC LIMIT 1), ?3))
        ORDER BY id";
    let mut select = db.prepare(sql)?;
    let mut rows = select.query(params![span.watch, least_id, from_id])?;
    let (mut thinned, mut last) = (Thinned::new(span), None);
    // A reading from before periods were recorded belongs to none, and holds for no time.
    let end_of =
        |(period, time): (usize, i64)| period.checked_sub(1).map_or(time, |at| periods[at].1.max(time));
    while let Some(row) = rows.next()? {
        let (id, time, value, text): (i64, i64, String, String) = row.try_into()?;
        let period = periods.partition_point(|period| period.0 <= id);
        if let Some(ended) = last.replace((period, time)).filter(|last| last.0 != period || period == 0) {
            thinned.push((end_of(ended).min(time), Value::Null));
        }
        // A screen's text is stored by its lines, and `text` has the new ones.
        thinned.push((time, serde_json::from_str(&value).unwrap_or_else(|_| text.into())));
    }
    if let Some(ended) = last.filter(|last| !span.is_live || last.0 != periods.len() || last.0 == 0) {
        thinned.push((end_of(ended), Value::Null));
    }
    Ok(thinned.finish())
}

/// Keeps, of each part of a span, the first and last point, the extremes of each number, and one gap.
struct Thinned {
    start: i64,
    part_length: i64,
    kept: Vec<Point>,
    part: Vec<Point>,
}

impl Thinned {
    /// A part is thinned whenever it has this many points, which bounds the memory.
    const BATCH: usize = 256;

    fn new(Span { times: (start, end), parts, .. }: &Span) -> Self {
        let part_length = ((end - start) / i64::from(*parts).max(1)).max(1);
        Self { start: *start, part_length, kept: Vec::new(), part: Vec::new() }
    }

    fn push(&mut self, (time, value): Point) {
        let index = |time: i64| (time - self.start).div_euclid(self.part_length).max(-1);
        // The system clock may have been set back.
        let time = self.part.last().map_or(time, |last| last.0.max(time));
        if self.part.last().is_some_and(|last| index(last.0) != index(time)) {
            self.thin();
            self.kept.append(&mut self.part);
        } else if self.part.len() >= Self::BATCH {
            self.thin();
        }
        self.part.push((time, value));
    }

    fn thin(&mut self) {
        let mut wanted = BTreeSet::from([0, self.part.len().saturating_sub(1)]);
        let gap = self.part.iter().position(|point| point.1.is_null());
        wanted.extend(gap.into_iter().flat_map(|at| [at, at + 1]));
        let all: Vec<_> = self.part.iter().map(|point| numbers(&point.1)).collect();
        let names: BTreeSet<_> = all.iter().flatten().map(|number| number.0).collect();
        for name in names.into_iter().take(MOST_FIELDS) {
            let field = all
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((it.iter().find(|it| it.0 == name)?.1, at)));
            let by_number = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0);
            wanted.extend(
                [field.clone().min_by(by_number), field.max_by(by_number)]
                    .into_iter()
                    .flatten()
                    .map(|it| it.1),
            );
        }
        let mut indices = 0..;
        self.part.retain(|_| indices.next().is_some_and(|at| wanted.contains(&at)));
    }

    fn finish(mut self) -> Vec<Point> {
        self.thin();
        let mut all = [self.kept, self.part].concat();
        // Of the points before the span, only the last still holds when it begins.
        all.drain(..all.partition_point(|point| point.0 <= self.start).saturating_sub(1));
        all
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_day_of_readings_is_thinned_to_all_of_the_day_with_its_extremes() {
        let span = Span {
            watch: String::new(),
            ask: String::new(),
            times: (0, 86_400_000),
            is_live: true,
            parts: 100,
        };
        let mut thinned = Thinned::new(&span);
        for second in -5..86_400 {
            let value = match second {
                1234 => json!({"a": 1, "b": -9}),
                70_001 => json!({"a": 99, "b": 1}),
                _ => json!({"a": second % 7, "b": 1}),
            };
            thinned.push((second * 1000, value));
        }
        let points = thinned.finish();
        assert!(points.len() <= 600, "{}", points.len());
        let times: Vec<_> = points.iter().map(|point| point.0 / 1000).collect();
        assert_eq!((times[0], times[times.len() - 1]), (0, 86_399));
        assert!(times.contains(&1234) && times.contains(&70_001));
    }
}
