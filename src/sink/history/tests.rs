use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    thread,
    time::SystemTime,
};

use jiff::Timestamp;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use rusqlite::Connection;
use tempfile::TempDir;

use super::{store::Store, *};
use crate::spec::{Reading, ServedBy};

const DAY: i64 = 86_400;

fn store() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder.path().join("new/history.db")).unwrap();
    (folder, store)
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn reading(id: u64, watch: &str, second: i64, text: &str) -> Reading {
    let time = SystemTime::try_from(at(second)).unwrap();
    Reading {
        id,
        watch: watch.into(),
        frame: 0,
        captured_at: time,
        checked_at: time,
        text: text.to_owned(),
        value: text.into(),
        confidence: Some(0.9),
        served_by: ServedBy::Cache,
        latency: Default::default(),
        stale: false,
        truncated: false,
        overtaken: false,
        place: Default::default(),
        added: None,
    }
}

fn ids(path: &Path, words: &str) -> Vec<u64> {
    let query = Query { words: words.to_owned(), ..Query::default() };
    HistoryFile::search_file(path, &query).unwrap().iter().map(|reading| reading.id).collect()
}

fn limits(keep: Option<i64>, max_readings: Option<u32>) -> HistoryConfig {
    HistoryConfig { keep: keep.map(seconds), max_readings, ..HistoryConfig::default() }
}

fn seconds(count: i64) -> Duration {
    Duration::from_secs(count.unsigned_abs())
}

/// Removes all that is due, and gives the number of readings that are left.
fn prune(store: &mut Store, config: &HistoryConfig) -> u64 {
    while store.prune(config, true).unwrap() {}
    store.state().unwrap().1
}

#[test]
fn a_screens_text_comes_back_whole_and_each_line_is_stored_only_while_a_reading_has_it() {
    let (mut random, (_folder, mut store)) = (StdRng::seed_from_u64(19), store());
    let (mut screen, mut written): (Vec<String>, _) =
        ((0..6).map(|line| format!("first{line}")).collect(), Vec::new());
    let lines = |store: &Store| -> i64 {
        Connection::open(&store.path)
            .unwrap()
            .query_row("SELECT count(*) FROM lines", [], |row| row.get(0))
            .unwrap()
    };
    for id in 1..=60 {
        screen.remove(random.random_range(0..screen.len()));
        let new =
            [format!("word{id}"), String::new(), "again".to_owned()].choose(&mut random).unwrap().clone();
        screen.insert(random.random_range(0..=screen.len()), new);
        let page = Reading { served_by: ServedBy::Ocr, ..reading(id, "screen", 0, &screen.join("\n")) };
        store.append(std::slice::from_ref(&page), id + 1).unwrap();
        written.push(page);
        if id == 30 {
            assert!(lines(&store) <= 6 + 30);
            let path = store.path.clone();
            drop(store);
            store = Store::open(&path).unwrap();
        }
        prune(&mut store, &limits(None, Some(40)));
    }
    let found = HistoryFile::search_file(&store.path, &Query::default()).unwrap();
    assert_eq!(found.into_iter().map(|it| Reading { added: None, ..it }).collect::<Vec<_>>(), written[20..]);

    store.append(&[reading(61, "other", 0, "short")], 62).unwrap();
    prune(&mut store, &limits(None, Some(1)));
    assert_eq!(lines(&store), 0);
}

/// A file as release 0.1 wrote it, after `sql` has run on it.
fn version_1(sql: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("history.db");
    let db = Connection::open(&path).unwrap();
    db.pragma_update(None, "journal_mode", "WAL").unwrap();
    db.execute_batch(include_str!("../../../tests/fixtures/history-v1.sql")).unwrap();
    db.execute_batch(sql).unwrap();
    (folder, path)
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
            let time = Timestamp::try_from(it.captured_at).unwrap();
            (query.watches.is_empty() || query.watches.contains(&it.watch.to_string()))
                && query.since.is_none_or(|since| time >= since)
                && query.until.is_none_or(|until| time < until)
                && wanted.iter().all(|word| it.text.split(' ').any(|found| found == *word))
                && (query.after_id + 1..query.before_id.unwrap_or(u64::MAX)).contains(&it.id)
        });
        if query.newest_first {
            expected.reverse();
        }
        expected.truncate(query.limit);
        assert_eq!(HistoryFile::search_file(&store.path, &query).unwrap(), expected, "{query:?}");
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
    for batch in all.chunks(1200) {
        store.append(batch, 2501).unwrap();
        store.tick(seconds(100), Timestamp::now());
    }
    assert_eq!(prune(&mut store, &limits(Some(250), None)), 1300);
    assert_eq!(ids(&store.path, "password")[0], 1201);
    prune(&mut store, &limits(None, Some(2)));
    assert_eq!(ids(&store.path, ""), [2499, 2500]);
    prune(&mut store, &limits(Some(1), None));
    let path = store.path.clone();
    drop(store);
    assert!(!String::from_utf8_lossy(&fs::read(&path).unwrap()).contains("password"));
    assert_eq!(Store::open(&path).unwrap().state().unwrap(), (2501, 0));
}

#[test]
fn a_config_that_names_no_limit_keeps_the_longer_of_the_last_and_the_default() {
    for (named, lasts) in [(None, 30), (Some(365 * DAY), 365), (Some(DAY), 30)] {
        let (_folder, mut store) = store();
        store.append(&[reading(1, "w", 0, "text")], 2).unwrap();
        prune(&mut store, &limits(named, None));
        let path = store.path.clone();
        drop(store);
        let mut store = Store::open(&path).unwrap();
        for (elapsed, left) in [(lasts * DAY - 1, 1), (2, 0)] {
            store.tick(seconds(elapsed), Timestamp::now());
            assert_eq!(prune(&mut store, &limits(None, None)), left, "{named:?}");
        }
    }
}

/// The daemon runs for 8 hours a day, with a clock that is at times wrong by years, for most of a day of
/// uptime. No reading goes early, and with a right clock none stays much too long.
#[test]
fn no_wrong_clock_shortens_the_history_and_time_without_a_daemon_counts() {
    const HOUR: i64 = 3600;
    let config = limits(Some(20 * DAY), None);
    for seed in 0..5 {
        let (mut random, (_folder, mut store)) = (StdRng::seed_from_u64(seed), store());
        let (mut now, mut error, mut times) = (Timestamp::now().as_second(), 0, Vec::new());
        for hour in 0..400 {
            now += if hour % 8 == 7 { 17 * HOUR } else { HOUR };
            if hour % 22 == 21 {
                error = 0;
            } else if seed > 0 && (hour == 0 || random.random_bool(0.05)) {
                error = random.random_range(-3650..3650) * DAY;
            }
            store.tick(seconds(HOUR), at(now + error));
            times.push(now);
            store.append(&[reading(hour + 1, "w", now + error, "text")], hour + 2).unwrap();
            let left = prune(&mut store, &config);
            let within = |days| times.iter().filter(|time| now - **time <= days * DAY).count() as u64;
            let most = if seed == 0 { within(25) } else { u64::MAX };
            assert!((within(20)..=most).contains(&left), "seed {seed}, hour {hour}: {left}");
        }
    }
}

#[test]
fn every_field_and_every_source_of_a_reading_comes_back() {
    let (_folder, mut store) = store();
    let sources = ServedBy::ALL;
    let made = |(id, source): (u64, ServedBy)| Reading {
        served_by: source,
        truncated: id == 1,
        overtaken: id == 2,
        ..reading(id, "w", 100 - id as i64, "text")
    };
    let all: Vec<_> = (1..).zip(sources).map(made).collect();
    store.append(&all, 99).unwrap();
    assert_eq!(HistoryFile::search_file(&store.path, &Query::default()).unwrap(), all);
    // The format takes any word, so a release can add a source without a migration.
    for source in ["ocr", "pixels", "unheard_of"] {
        Connection::open(&store.path)
            .unwrap()
            .execute("UPDATE readings SET served_by = ?", [source])
            .unwrap();
        assert_eq!(ids(&store.path, "text").len(), all.len());
    }
}

#[test]
fn a_daemon_that_is_on_its_way_out_is_waited_for() {
    let folder = tempfile::tempdir().unwrap();
    let path = files::create(&folder.path().join("history.db")).unwrap();
    let leaving = files::lock(&path).unwrap();
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(50));
        drop(leaving);
    });
    Store::open(&path).unwrap();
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
fn a_version_1_file_is_read_as_it_is_and_migrated_whole() {
    let (_folder, path) = version_1("");
    let (bytes, all) =
        (fs::read(&path).unwrap(), || HistoryFile::search_file(&path, &Query::default()).unwrap());
    let before = all();
    assert_eq!((ids(&path, "failed"), fs::read(&path).unwrap()), (vec![8], bytes));

    let mut store = Store::open(&path).unwrap();
    assert_eq!((HistoryFile::verify(&path).unwrap(), all()), (3, before));
    assert_eq!(store.state().unwrap(), (9, 2));
    store.append(&[Reading { truncated: true, ..reading(9, "log", 0, "it failed again") }], 10).unwrap();
    assert_eq!(all().iter().map(|reading| reading.truncated).collect::<Vec<_>>(), [false, false, true]);
    assert_eq!(ids(&path, "failed"), [8, 9]);
    let expected = concat!(
        r#"{"id":7,"watch":"health","frame":12,"captured_at":"2026-12-25T10:00:06.012Z","text":"87","#,
        r#""value":87,"served_by":"model","latency_ms":1840.2,"confidence":0.9,"stale":false}"#,
    );
    let first = all()[0].to_json();
    for (key, value) in serde_json::from_str::<serde_json::Map<_, _>>(expected).unwrap() {
        assert_eq!(first[&key], value, "{key}");
    }
}

#[test]
fn a_version_1_file_that_had_a_long_retention_keeps_it_until_a_config_names_one() {
    for (first_age, left_by_default) in [(300, 2), (20, 0)] {
        let sql = format!(
            "UPDATE readings SET captured_at = (unixepoch() - iif(id = 7, {first_age}, 0) * {DAY}) * 1000"
        );
        let (_folder, path) = version_1(&sql);
        let mut store = Store::open(&path).unwrap();
        assert_eq!(prune(&mut store, &limits(None, None)), 2);
        store.tick(seconds(31 * DAY), Timestamp::now());
        assert_eq!(prune(&mut store, &limits(None, None)), left_by_default);
        assert_eq!(prune(&mut store, &limits(Some(40 * DAY), None)), left_by_default / 2);
    }
}

#[test]
fn a_migration_that_fails_leaves_version_1() {
    let (_folder, path) = version_1("CREATE TABLE clock_offsets (in_the_way)");
    assert!(Store::open(&path).is_err());
    Connection::open(&path).unwrap().execute_batch("DROP TABLE clock_offsets").unwrap();
    assert_eq!(HistoryFile::verify(&path).unwrap(), 1);
    assert_eq!(Store::open(&path).unwrap().state().unwrap(), (9, 2));
}

#[test]
fn a_newer_or_foreign_file_is_refused_untouched() {
    let (folder, store) = store();
    let (newer, foreign, text) =
        (store.path.clone(), folder.path().join("other.db"), folder.path().join("t"));
    drop(store);
    Connection::open(&newer).unwrap().pragma_update(None, "user_version", 99).unwrap();
    Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE notes (text)").unwrap();
    fs::write(&text, "notes\n".repeat(200)).unwrap();
    for (path, cause) in [(newer, "version 99"), (foreign, "not a glanced history"), (text, "not a database")]
    {
        let before = fs::read(&path).unwrap();
        for error in [Store::open(&path).err(), HistoryFile::search_file(&path, &Query::default()).err()] {
            assert!(error.unwrap().to_string().contains(cause), "{cause}");
        }
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}
