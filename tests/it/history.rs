//! The history: its command, its RPC, and subscriptions that resume from it.

mod loss;
mod migration;

use std::fs;

use glanced::{
    client,
    proto::{
        PauseWatchRequest, QueryHistoryRequest, Reading, RemoveWatchRequest, ResumeWatchRequest,
        SubscribeRequest, event::Kind,
    },
};
use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::json;
use tonic::Code;

use crate::{
    support::{Daemon, Events, Home, TINY_MODEL, eventually, xvfb::TestWindow},
    watches::{SCORE, arcade},
};

/// The current reading, and one for each text that is then shown.
async fn read(daemon: &Daemon, window: &TestWindow, texts: &[&str]) -> Vec<Reading> {
    let mut events = daemon.subscribe(&[]).await;
    let mut readings = vec![events.reading().await];
    for text in texts {
        window.show(text);
        readings.push(events.reading().await);
    }
    readings
}

async fn resume(daemon: &Daemon, after_id: u64) -> Events {
    let request = SubscribeRequest { after_id: Some(after_id), ..Default::default() };
    Events(daemon.client.clone().subscribe(request).await.unwrap().into_inner())
}

/// Describes a reading by its id and `stale`, or a gap in the history by its first and last id.
async fn next(events: &mut Events) -> Result<(u64, bool), (u64, u64)> {
    let pick = |event| match event {
        Kind::Reading(reading) => Some(Ok((reading.id, reading.stale))),
        Kind::Missed(missed) => Some(Err((missed.first_id, missed.last_id))),
        _ => None,
    };
    events.find(pick).await
}

async fn ids(home: &Home, flags: &[&str]) -> Vec<u64> {
    let printed = home.run(&[&["history", "--json"], flags].concat()).await.readings();
    printed.iter().map(|reading| reading["id"].as_u64().unwrap()).collect()
}

/// Writes `old.db`: the version 1 fixture, and readings that never expire, up to id 2500.
fn old_history(home: &Home, text: &str) {
    let db = rusqlite::Connection::open(home.path("old.db")).unwrap();
    db.execute_batch(include_str!("../fixtures/history-v1.sql")).unwrap();
    let more = "WITH RECURSIVE n (id) AS (SELECT 9 UNION ALL SELECT id + 1 FROM n WHERE id < 2500)
        INSERT INTO readings SELECT id, 'w', 0, 4102444800000, ?, '-5', NULL, 'model', 1.5, 0 FROM n";
    db.execute(more, [text]).unwrap();
    db.execute("UPDATE state SET next_id = 2501", []).unwrap();
}

#[tokio::test]
async fn the_command_shows_what_was_printed_live_with_or_without_a_daemon() {
    let (_screen, window, home) = arcade();
    let mut daemon = home.daemon(TINY_MODEL, SCORE).await;
    let mut watcher = home.spawn(&["watch", "--json"]);
    for text in ["1", "2"] {
        watcher.await_stdout("served_by").await;
        window.show(text);
    }
    watcher.await_stdout("served_by").await;
    let live = watcher.stop(Signal::KILL).await.stdout;
    let live: Vec<_> = live.lines().filter(|line| line.contains("served_by")).collect();
    daemon.client.remove_watch(RemoveWatchRequest { name: "score".to_owned() }).await.unwrap();

    let stored = home.run(&["history", "--json"]).await.stdout;
    assert_eq!(stored.lines().collect::<Vec<_>>(), live);
    assert_eq!(ids(&home, &["score", "--since", "1h", "--limit", "2"]).await, [2, 3]);
    daemon.process.stop(Signal::KILL).await;
    assert_eq!(home.run(&["history", "--json"]).await.stdout, stored);
    assert!(ids(&home, &["--until", "2020-01-01"]).await.is_empty());
    assert!(ids(&home, &["other"]).await.is_empty());
    home.run(&["history", "--since", "soon"]).await.failed_naming("not a time");
}

#[tokio::test]
async fn a_subscriber_resumes_across_a_restart_with_no_gap_or_duplicate() {
    let (_screen, window, home) = arcade();
    let daemon = home.daemon(TINY_MODEL, SCORE).await;
    read(&daemon, &window, &["1", "2"]).await;
    daemon.process.stop(Signal::TERM).await;
    let daemon = home.daemon(TINY_MODEL, SCORE).await;
    assert_eq!(read(&daemon, &window, &[]).await[0].id, 4);

    let mut events = resume(&daemon, 1).await;
    for expected in [(2, true), (3, true), (4, false)] {
        assert_eq!(next(&mut events).await, Ok(expected));
    }
    let mut current = resume(&daemon, 4).await;
    window.show("3");
    assert_eq!(next(&mut events).await, Ok((5, false)));
    assert_eq!(next(&mut current).await, Ok((5, false)));

    daemon.process.stop(Signal::KILL).await;
    let daemon = home.daemon(TINY_MODEL, SCORE).await;
    let id = read(&daemon, &window, &[]).await[0].id;
    let mut events = resume(&daemon, 5).await;
    assert_eq!((next(&mut events).await, next(&mut events).await), (Err((6, id - 1)), Ok((id, false))));
}

#[tokio::test]
async fn a_subscriber_that_is_slow_to_catch_up_still_gets_every_reading() {
    let (_screen, window, home) = arcade();
    // This is more than the connection's buffers hold.
    old_history(&home, &" ".repeat(4000));
    let mut daemon = home.daemon(TINY_MODEL, &format!("{SCORE}[history]\nfile = \"old.db\"")).await;
    read(&daemon, &window, &[]).await;
    let mut events = resume(&daemon, 8).await;
    read(&daemon, &window, &["1", "2"]).await;
    // This is more events than a subscriber may fall behind by.
    for _ in 0..520 {
        daemon.client.pause_watch(PauseWatchRequest { name: "score".to_owned() }).await.unwrap();
        daemon.client.resume_watch(ResumeWatchRequest { name: "score".to_owned() }).await.unwrap();
    }
    for id in 9..=read(&daemon, &window, &[]).await[0].id {
        assert_eq!(next(&mut events).await.map(|(id, _)| id), Ok(id));
    }
}

#[tokio::test]
async fn a_subscriber_is_told_what_the_history_no_longer_has() {
    let (_screen, window, home) = arcade();
    let daemon = home.daemon(TINY_MODEL, &format!("{SCORE}[history]\nmax_readings = 2")).await;
    read(&daemon, &window, &["1", "2", "3"]).await;
    let mut events = resume(&daemon, 0).await;
    for expected in [Err((1, 2)), Ok((3, true)), Ok((4, false))] {
        assert_eq!(next(&mut events).await, expected);
    }
    assert_eq!(next(&mut resume(&daemon, u64::MAX).await).await, Err((0, 0)));
}

#[tokio::test]
async fn the_history_can_be_off_and_a_reload_turns_it_on() {
    let (_screen, window, home) = arcade();
    let config = |enabled| format!("{SCORE}[history]\nfile = \"mine.db\"\nenabled = {enabled}");
    let mut daemon = home.daemon(TINY_MODEL, &config(false)).await;
    read(&daemon, &window, &["1"]).await;
    let refusal = daemon.client.query_history(QueryHistoryRequest::default()).await.unwrap_err();
    assert_eq!((refusal.code(), home.path("mine.db").exists()), (Code::FailedPrecondition, false));
    let mut events = resume(&daemon, 0).await;
    assert_eq!((next(&mut events).await, next(&mut events).await), (Err((1, 1)), Ok((2, false))));

    home.write("config.toml", config(true));
    eventually("the history", async || daemon.status().await.history.filter(|it| it.enabled)).await;
    read(&daemon, &window, &["2"]).await;
    assert_eq!(ids(&home, &[]).await, [3]);
}

#[tokio::test]
async fn the_built_in_watch_is_not_stored_but_a_watch_that_takes_its_name_is() {
    for by_client in [true, false] {
        let (_screen, _window, home) = arcade();
        home.write(".config/glanced/other", "");
        let mut process = home.spawn(&["run", "--model", TINY_MODEL, "--max-tokens", "4"]);
        process.await_stderr("listening on").await;
        let daemon = Daemon { client: client::connect(&home.socket()).await.unwrap(), process };
        let built_in = daemon.subscribe(&[]).await.reading().await;
        assert!(ids(&home, &[]).await.is_empty());

        if by_client {
            home.run(&["remove", "screen"]).await.succeeded();
            home.run(&["add", "screen", "--ask", "What is it?", "--rect", "0,0,99,99"]).await.succeeded();
        } else {
            home.write(".config/glanced/other", SCORE.replace("score", "screen"));
            fs::rename(home.path(".config/glanced/other"), home.path(".config/glanced/config.toml")).unwrap();
        }
        let stored = eventually("a stored reading", async || ids(&home, &[]).await.first().copied()).await;
        assert!(stored > built_in.id);
        assert_eq!(daemon.status().await.history.unwrap().lost, 0);
    }
}

#[tokio::test]
async fn a_second_daemon_runs_without_the_first_ones_history() {
    let (_screen, window, home) = arcade();
    let daemon = home.daemon(TINY_MODEL, SCORE).await;
    let socket = home.path("second.sock").display().to_string();
    let mut second =
        home.spawn(&["run", "--config", "config.toml", "--model", TINY_MODEL, "--socket", &socket]);
    second.await_stderr("listening on").await;
    second.await_stderr("another daemon writes to").await;
    home.spawn(&["watch", "--json", "--socket", &socket]).await_stdout("served_by").await;
    read(&daemon, &window, &["1"]).await;
    assert_eq!(ids(&home, &[]).await, [1, 2]);
}

#[tokio::test]
async fn a_disk_that_takes_no_more_stops_the_history_alone_and_only_for_so_long() {
    let (_screen, window, home) = arcade();
    let daemon = home.daemon(TINY_MODEL, SCORE).await;
    read(&daemon, &window, &[]).await;
    assert_eq!(ids(&home, &[]).await, [1]);
    let pid = Pid::from_raw(daemon.status().await.pid as i32);
    let roomy = prlimit(pid, Resource::Fsize, Rlimit { current: Some(1), maximum: None }).unwrap();
    read(&daemon, &window, &["1"]).await;
    let history =
        eventually("a loss", async || daemon.status().await.history.filter(|it| it.lost == 1)).await;
    assert!(history.error.contains("history.db"), "{history:?}");

    prlimit(pid, Resource::Fsize, roomy).unwrap();
    read(&daemon, &window, &["2"]).await;
    assert_eq!(ids(&home, &[]).await, [1, 3]);
    assert_eq!(home.run(&["status", "--json"]).await.last_json()["history"]["error"], json!(null));
}

#[tokio::test]
async fn csv_has_no_formula_and_a_long_history_is_shown_whole() {
    let home = Home::new();
    home.write("config.toml", "[history]\nfile = \"old.db\"");
    old_history(&home, "=cmd(\"a,b\")");
    let config = ["--config", "config.toml"];
    assert_eq!(ids(&home, &config).await, Vec::from_iter(7..=2500));
    assert_eq!(ids(&home, &[&config[..], &["--limit", "1500"]].concat()).await, Vec::from_iter(1001..=2500));
    assert_eq!(ids(&home, &[&config[..], &["--search", "FAILED build"]].concat()).await, [8]);
    let csv = home.run(&[&["history", "--csv", "--limit", "1"], &config[..]].concat()).await;
    let expected = "id,watch,frame,captured_at,text,value,served_by,latency_ms,confidence,stale,truncated,overtaken,\
        rect,title,app\n\
        2500,w,0,2100-01-01T00:00:00.000Z,\"'=cmd(\"\"a,b\"\")\",-5,model,1.5,,false,false,false,,,\n";
    assert_eq!(csv.succeeded().stdout, expected);
}
