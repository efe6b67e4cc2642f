use std::{fs, os::unix::fs::PermissionsExt, path::Path, time::SystemTime};

use jiff::Timestamp;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use rusqlite::Connection;
use tempfile::TempDir;

use super::{store::Store, *};
use crate::{
    json,
    proto::{ServedBy, Value},
};

fn store() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder.path().join("new/history.db")).unwrap();
    (folder, store)
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn reading(id: u64, watch: &str, second: i64, text: &str) -> Reading {
    Reading {
        id,
        watch: watch.to_owned(),
        captured_at: Some(SystemTime::try_from(at(second)).unwrap().into()),
        text: text.to_owned(),
        value: Value::from_json(text.into()),
        confidence: Some(0.9),
        served_by: ServedBy::Cache.into(),
        ..Reading::default()
    }
}

fn ids(path: &Path, words: &str) -> Vec<u64> {
    let query = Query { words: words.to_owned(), ..Query::default() };
    Reader::search_file(path, &query).unwrap().iter().map(|reading| reading.id).collect()
}

#[test]
fn every_query_gives_what_a_plain_filter_gives() {
    let (mut random, (_folder, mut store)) = (StdRng::seed_from_u64(1), store());
    let (names, words) = (["a", "a b", "A", "é\""], ["red", "green", "87", "8"]);
    let mut made = |id| {
        let text = words.choose_multiple(&mut random, 2).copied().collect::<Vec<_>>().join(" ");
        // The clock jumps both ways.
        reading(id, names.choose(&mut random).unwrap(), id as i64 * 7 + random.random_range(0..400), &text)
    };
    let all: Vec<_> = (1..=300).map(&mut made).collect();
    store.append(&all, 301).unwrap();
    for _ in 0..300 {
        let counts = [random.random_range(0..3), random.random_range(0..3)];
        let wanted: Vec<_> = words.choose_multiple(&mut random, counts[0]).copied().collect();
        let query = Query {
            watches: names.choose_multiple(&mut random, counts[1]).map(|name| name.to_string()).collect(),
            since: random.random_bool(0.5).then(|| at(random.random_range(0..1500))),
            until: random.random_bool(0.5).then(|| at(random.random_range(1000..2600))),
            words: wanted.join(" ").to_uppercase(),
            after_id: random.random_range(0..100),
            before_id: random.random_bool(0.5).then(|| random.random_range(0..400)),
            limit: random.random_range(1..60),
            newest_first: random.random(),
        };
        let mut expected = all.clone();
        expected.retain(|it| {
            let time = at(it.captured_at.unwrap().seconds);
            (query.watches.is_empty() || query.watches.contains(&it.watch))
                && query.since.is_none_or(|since| time >= since)
                && query.until.is_none_or(|until| time < until)
                && wanted.iter().all(|word| it.text.split(' ').any(|found| found == *word))
                && (query.after_id + 1..query.before_id.unwrap_or(u64::MAX)).contains(&it.id)
        });
        if query.newest_first {
            expected.reverse();
        }
        expected.truncate(query.limit);
        assert_eq!(Reader::search_file(&store.path, &query).unwrap(), expected, "{query:?}");
    }
}

#[test]
fn words_are_only_ever_text() {
    let (_folder, mut store) = store();
    let texts = ["C++ build OR test", "c build, 100% done", "say \"héllo\" a_b", "构建失败了", "axb ÉCHEC!"];
    let all: Vec<_> = (1..).zip(texts).map(|(id, text)| reading(id, "w", 0, text)).collect();
    store.append(&all, 9).unwrap();
    for (words, expected) in [
        ("build", &[1, 2][..]),
        ("c++", &[1]),
        ("échec!", &[5]),
        ("done OR test", &[]),
        ("or", &[1]),
        ("bui*", &[]),
        ("NOT build", &[]),
        ("watch:77", &[]),
        ("77", &[]),
        ("%", &[2]),
        ("_", &[3]),
        ("\"", &[3]),
        ("\"héllo\"", &[3]),
        ("hello", &[3]),
        ("échec", &[5]),
        ("失败", &[4]),
        ("'); -- ( ^ \\ \0", &[]),
    ] {
        assert_eq!(ids(&store.path, words), expected, "{words}");
    }
}

#[test]
fn retention_removes_readings_and_their_words_but_not_their_ids() {
    let (_folder, mut store) = store();
    let all: Vec<_> = (1..=2500).map(|id| reading(id, "w", id as i64, "password")).collect();
    store.append(&all, 2501).unwrap();
    while store.prune(1_201_000, 9999).unwrap() {}
    assert_eq!((ids(&store.path, "password")[0], store.state().unwrap().1), (1201, 1300));
    while store.prune(0, 2).unwrap() {}
    assert_eq!(ids(&store.path, ""), [2499, 2500]);
    while store.prune(i64::MAX, 2).unwrap() {}
    let path = store.path.clone();
    drop(store);
    assert!(!String::from_utf8_lossy(&fs::read(&path).unwrap()).contains("password"));
    assert_eq!(Store::open(&path).unwrap().state().unwrap(), (2501, 0));
}

#[test]
fn the_files_are_private_and_have_one_writer() {
    let (_folder, store) = store();
    for file in fs::read_dir(store.path.parent().unwrap()).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert!(matches!(Store::open(&store.path), Err(HistoryError::InUse(_))));
}

#[test]
fn a_version_1_file_is_read_and_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("history.db");
    let sql = include_str!("../../../tests/fixtures/history-v1.sql");
    Connection::open(&path).unwrap().execute_batch(sql).unwrap();
    let mut store = Store::open(&path).unwrap();
    assert_eq!(store.state().unwrap(), (9, 2));
    store.append(&[reading(9, "log", 0, "it failed again")], 10).unwrap();
    assert_eq!(ids(&path, "failed"), [8, 9]);
    let expected = concat!(
        r#"{"id":7,"watch":"health","frame":12,"captured_at":"2026-12-25T10:00:06.012Z","text":"87","#,
        r#""value":87,"served_by":"model","latency_ms":1840.2,"confidence":0.9,"stale":false}"#,
    );
    let first = json::reading(&Reader::search_file(&path, &Query::default()).unwrap()[0]);
    for (key, value) in serde_json::from_str::<serde_json::Map<_, _>>(expected).unwrap() {
        assert_eq!(first[&key], value, "{key}");
    }
}

#[test]
fn a_newer_or_foreign_file_is_refused_untouched() {
    let (folder, store) = store();
    let (newer, foreign, text) =
        (store.path.clone(), folder.path().join("other.db"), folder.path().join("t"));
    drop(store);
    Connection::open(&newer).unwrap().pragma_update(None, "user_version", 2).unwrap();
    Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE notes (text)").unwrap();
    fs::write(&text, "notes\n".repeat(200)).unwrap();
    for (path, cause) in [(newer, "version 2"), (foreign, "not a glanced history"), (text, "not a database")]
    {
        let before = fs::read(&path).unwrap();
        for error in [Store::open(&path).err(), Reader::search_file(&path, &Query::default()).err()] {
            assert!(error.unwrap().to_string().contains(cause), "{cause}");
        }
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}
