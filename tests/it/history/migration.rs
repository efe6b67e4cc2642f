//! A history that an earlier release wrote.

use rustix::process::Signal;
use serde_json::Value;

use super::{ids, read};
use crate::{
    support::{Home, TINY_MODEL},
    watches::{SCORE, arcade},
};

const CONFIG: &str = "[history]\nfile = 'old.db'\nkeep = '36000d'\n";

/// What release 0.1 printed for the file, with the fields that it did not have yet.
fn expected() -> Vec<Value> {
    let complete = |line| {
        let mut reading: Value = serde_json::from_str(line).unwrap();
        reading["truncated"] = false.into();
        reading["overtaken"] = false.into();
        reading
    };
    include_str!("../../fixtures/history-v1.jsonl").lines().map(complete).collect()
}

fn version(home: &Home) -> i64 {
    let db = rusqlite::Connection::open(home.path("old.db")).unwrap();
    db.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn a_file_from_release_0_1_opens_whole_and_takes_new_readings() {
    let (_screen, window, home) = arcade();
    home.write("old.db", include_bytes!("../../fixtures/history-v1.db"));
    home.write("config.toml", CONFIG);
    let stored = async || home.run(&["history", "--json", "--config", "config.toml"]).await.readings();
    let old = expected();
    assert_eq!((stored().await, version(&home)), (old.clone(), 1));

    let daemon = home.daemon(TINY_MODEL, &format!("{SCORE}{CONFIG}")).await;
    let new = read(&daemon, &window, &[]).await[0].id;
    assert_eq!(new, old.last().unwrap()["id"].as_u64().unwrap() + 1);
    assert_eq!(ids(&home, &["score"]).await, [new]);
    let failures = old.iter().filter(|reading| reading["text"].as_str().unwrap().contains("échec"));
    let failures: Vec<_> = failures.map(|reading| reading["id"].as_u64().unwrap()).collect();
    assert!(!failures.is_empty());
    assert_eq!(ids(&home, &["--search", "echec"]).await, failures);
    daemon.process.stop(Signal::TERM).await.succeeded();
    assert_eq!((&stored().await[..old.len()], version(&home)), (&old[..], 3));
}

#[tokio::test]
async fn a_file_of_format_2_opens_whole_before_and_after_its_migration() {
    let (_screen, window, home) = arcade();
    home.write("old.db", include_bytes!("../../fixtures/history-v2.db"));
    home.write("config.toml", CONFIG);
    let stored = async || home.run(&["history", "--json", "--config", "config.toml"]).await.readings();
    let old = include_str!("../../fixtures/history-v2.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap());
    let old: Vec<Value> = old.collect();
    assert_eq!((stored().await, version(&home)), (old.clone(), 2));

    let daemon = home.daemon(TINY_MODEL, &format!("{SCORE}{CONFIG}")).await;
    read(&daemon, &window, &[]).await;
    daemon.process.stop(Signal::TERM).await.succeeded();
    let all = stored().await;
    assert_eq!(
        (&all[..old.len()], &all[old.len()]["title"], version(&home)),
        (&old[..], &"Arcade".into(), 3)
    );
}
