//! The history must lose no reading to another config, a wrong clock or damage to its files.

use std::{
    env::consts::ARCH,
    fs::{self, File, Permissions},
    os::unix::fs::{FileExt, PermissionsExt},
    time::SystemTime,
};

use rustix::process::Signal;

use super::{ids, old_history, read};
use crate::{
    support::{Daemon, Home, TINY_MODEL, eventually},
    watches::{SCORE, arcade},
};

const FILE: &str = "[history]\nfile = \"old.db\"\n";
const FILES: [&str; 4] = ["old.db", "old.db-wal", "old.db-shm", "old.db.lock"];

async fn start(home: &Home, keys: &str) -> Daemon {
    home.daemon(TINY_MODEL, &format!("{SCORE}{FILE}{keys}")).await
}

async fn await_error(daemon: &Daemon, text: &str) {
    eventually(text, async || daemon.status().await.history.filter(|it| it.error.contains(text))).await;
}

fn set_mode(home: &Home, name: &str, mode: u32) {
    fs::set_permissions(home.path(name), Permissions::from_mode(mode)).unwrap();
}

#[tokio::test]
async fn only_a_config_that_names_a_shorter_retention_shortens_the_history() {
    let (_screen, window, home) = arcade();
    old_history(&home, "old");
    // Ten readings a day.
    let spread = "UPDATE readings SET captured_at = (unixepoch() - (2500 - id) / 10 * 86400) * 1000";
    rusqlite::Connection::open(home.path("old.db")).unwrap().execute(spread, []).unwrap();
    let old = async |daemon: &Daemon, text| {
        read(daemon, &window, &[text]).await;
        ids(&home, &["w"]).await.len()
    };
    for (keys, text, left) in [("", "1", 2492), ("keep = \"199d 12h\"", "2", 2000), ("", "3", 2000)] {
        let daemon = start(&home, keys).await;
        assert_eq!(old(&daemon, text).await, left, "{keys}");
        daemon.process.stop(Signal::TERM).await;
    }

    let mut daemon = start(&home, "").await;
    // This is a half-written save of `max_readings = 1000000`.
    home.write("next", format!("{SCORE}{FILE}max_readings = 10"));
    fs::rename(home.path("next"), home.path("config.toml")).unwrap();
    daemon.process.await_stderr("reloaded").await;
    assert_eq!(old(&daemon, "4").await, 2000);

    for keep in ["6M", "6m"] {
        home.write("config.toml", format!("{FILE}keep = \"{keep}\""));
        home.run(&["run", "--config", "config.toml"]).await.failed_naming("minutes or months");
    }
}

#[tokio::test]
async fn a_clock_that_jumps_or_starts_wrong_removes_nothing() {
    let (_screen, window, home) = arcade();
    let clock = home.path("clock").display().to_string();
    let home = home
        .with_env("LD_PRELOAD", format!("/usr/lib/{ARCH}-linux-gnu/faketime/libfaketimeMT.so.1"))
        .with_env("FAKETIME_TIMESTAMP_FILE", clock)
        .with_env("FAKETIME_NO_CACHE", "1")
        .with_env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    let set_clock = |offset| {
        home.write("next", offset);
        fs::rename(home.path("next"), home.path("clock")).unwrap();
    };
    let mut all = Vec::new();
    for at_start in ["-3650d", "+0", "+365d"] {
        set_clock(at_start);
        let daemon = start(&home, "").await;
        all.extend(read(&daemon, &window, &[]).await);
        for (offset, text) in [("+365d", "1"), ("-365d", "2"), ("+0", "3")] {
            set_clock(offset);
            all.push(read(&daemon, &window, &[text]).await.remove(1));
        }
        // A jump looks like a suspend, so the region may have been read once more.
        let stored = ids(&home, &[]).await;
        assert!(all.iter().all(|reading| stored.contains(&reading.id)), "{stored:?}");
        daemon.process.stop(Signal::TERM).await;
    }
    assert_eq!(
        ids(&home, &["--config", "config.toml", "--until", "3000d"]).await,
        [1],
        "the tests need libfaketime"
    );
}

#[tokio::test]
async fn a_deleted_or_moved_history_is_begun_again_with_the_next_reading() {
    let (_screen, window, home) = arcade();
    let mut daemon = start(&home, "").await;
    read(&daemon, &window, &[]).await;
    assert_eq!(ids(&home, &[]).await, [1]);
    let cases = [
        (&FILES[1..], "1", &[1, 2][..]),
        (&FILES[..], "2", &[3]),
        (&FILES[..1], "3", &[4]),
        (&[], "4", &[4, 5]),
    ];
    for (deleted, text, stored) in cases {
        deleted.iter().for_each(|name| fs::remove_file(home.path(name)).unwrap());
        read(&daemon, &window, &[text]).await;
        assert_eq!(ids(&home, &[]).await, stored, "{deleted:?}");
    }
    daemon.process.await_stderr("deleted or replaced").await;

    fs::rename(home.path("old.db"), home.path("moved.db")).unwrap();
    read(&daemon, &window, &["5"]).await;
    assert_eq!(ids(&home, &[]).await, [6]);
    home.write("moved.toml", "[history]\nfile = \"moved.db\"");
    assert_eq!(ids(&home, &["--config", "moved.toml"]).await, [4, 5]);

    File::open(home.path("old.db")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    read(&daemon, &window, &["6"]).await;
    assert_eq!(ids(&home, &[]).await, [6, 7]);
    let status = daemon.status().await.history.unwrap();
    assert_eq!((status.lost, status.error.as_str()), (0, ""));
}

#[tokio::test]
async fn a_read_only_history_is_searched_and_is_written_to_once_it_is_writable() {
    let (_screen, window, home) = arcade();
    let daemon = start(&home, "").await;
    read(&daemon, &window, &[]).await;
    daemon.process.stop(Signal::TERM).await;
    set_mode(&home, "old.db", 0o400);
    let daemon = start(&home, "").await;
    await_error(&daemon, "read-only").await;
    read(&daemon, &window, &[]).await;
    assert_eq!(ids(&home, &[]).await, [1]);

    set_mode(&home, "old.db", 0o600);
    eventually("storing", async || daemon.status().await.history.filter(|it| it.error.is_empty())).await;
    read(&daemon, &window, &["1"]).await;
    assert_eq!(ids(&home, &[]).await, [1, 2]);
    for name in FILES {
        assert_eq!(fs::metadata(home.path(name)).unwrap().permissions().mode() & 0o777, 0o600, "{name}");
    }
}

#[tokio::test]
async fn a_damaged_history_is_not_written_to() {
    let (_screen, window, home) = arcade();
    old_history(&home, "old");
    let mut daemon = start(&home, "").await;
    read(&daemon, &window, &[]).await;
    ids(&home, &["--limit", "1"]).await;
    // Damage pages of old readings, which storing a new reading does not touch.
    let file = File::options().write(true).open(home.path("old.db")).unwrap();
    file.write_all_at(&[0xff; 16_384], file.metadata().unwrap().len() / 8192 * 4096).unwrap();
    let damaged = fs::read(home.path("old.db")).unwrap();
    // The first daemon has the file open when it happens, and the second finds it so.
    for text in ["1", "2"] {
        read(&daemon, &window, &[text]).await;
        await_error(&daemon, "is damaged").await;
        daemon.process.stop(Signal::TERM).await;
        assert!(fs::read(home.path("old.db")).unwrap() == damaged);
        daemon = start(&home, "").await;
    }

    fs::rename(home.path("old.db"), home.path("damaged.db")).unwrap();
    daemon.process.signal(Signal::HUP);
    eventually("storing", async || daemon.status().await.history.filter(|it| it.error.is_empty())).await;
    let id = read(&daemon, &window, &["3"]).await[1].id;
    assert_eq!(ids(&home, &[]).await.last(), Some(&id));
}
