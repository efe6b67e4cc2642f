//! Mirror files: what they hold, however the daemon ends, and which files they may name.

use std::{fs, os::unix::fs::symlink};

use glanced::proto::{PauseWatchRequest, ResumeWatchRequest};
use rustix::process::Signal;

use crate::{
    support::{Daemon, Home, Process, TINY_MODEL, eventually},
    triggers::config,
    watches::arcade,
};

const RUN: [&str; 5] = ["run", "--config", "config.toml", "--model", TINY_MODEL];

fn mirror(file: &str) -> String {
    format!("[[mirror]]\nwatch = 'score'\nfile = '{file}'\nstale = '({{value}}) is stale'\n")
}

fn text(home: &Home) -> String {
    fs::read_to_string(home.path("score")).unwrap_or_default()
}

/// A daemon whose mirror is fresh, and the text that marks its value as stale.
async fn fresh(home: &Home) -> (Daemon, String) {
    let daemon = home.daemon(TINY_MODEL, &config(&mirror("score"))).await;
    let value = daemon.subscribe(&[]).await.reading().await.value.unwrap().to_json();
    let value = value.as_str().unwrap();
    eventually("the value", async || (text(home) == value).then_some(())).await;
    (daemon, format!("({value}) is stale"))
}

#[tokio::test]
async fn a_mirror_holds_the_value_only_while_it_is_fresh() {
    let (_screen, _window, home) = arcade();
    let mirror = |keys| format!("[[mirror]]\nwatch = \"score\"\n{keys}\n");
    let mirrors = ["file = \"obs/plain\"", "file = \"marked\"\nstale = \"({value})\"", "file = \"obs\""];
    let mut daemon = home.daemon(TINY_MODEL, &config(&mirrors.map(mirror).concat())).await;
    let value = daemon.subscribe(&[]).await.reading().await.value.unwrap().to_json();
    let value = value.as_str().unwrap();
    let files = || ["obs/plain", "marked"].map(|file| fs::read_to_string(home.path(file)).ok());
    let (fresh, stale) =
        ([value; 2].map(|it| Some(it.to_owned())), [Some(String::new()), Some(format!("({value})"))]);
    let wait_for = async |texts: &[Option<String>; 2]| {
        eventually("the files", async || (files() == *texts).then_some(())).await
    };

    wait_for(&fresh).await;
    daemon.client.pause_watch(PauseWatchRequest { name: "score".to_owned() }).await.unwrap();
    wait_for(&stale).await;
    assert!(daemon.status().await.mirrors[2].error.contains("not a plain file"));
    daemon.client.resume_watch(ResumeWatchRequest { name: "score".to_owned() }).await.unwrap();
    wait_for(&fresh).await;
    daemon.process.stop(Signal::TERM).await.succeeded();
    assert_eq!(files(), stale);
}

#[tokio::test]
async fn every_signal_that_can_be_caught_leaves_a_mirror_stale() {
    let (_screen, _window, home) = arcade();
    for signal in [Signal::INT, Signal::QUIT, Signal::USR1, Signal::XCPU] {
        let (daemon, stale) = fresh(&home).await;
        daemon.process.stop(signal).await.succeeded();
        assert_eq!(text(&home), stale, "{signal:?}");
    }
}

#[tokio::test]
async fn after_a_crash_the_service_or_even_a_failed_start_marks_a_mirror_once() {
    let (_screen, _window, home) = arcade();
    for next in [&["service", "mark-stale"][..], &RUN] {
        for paused in [false, true] {
            let (daemon, stale) = fresh(&home).await;
            if paused {
                home.run(&["pause", "score"]).await.succeeded();
                eventually("the mark", async || (text(&home) == stale).then_some(())).await;
            }
            daemon.process.stop(Signal::KILL).await;
            assert_eq!(text(&home) == stale, paused);
            home.write("config.toml", "[[mirror");
            home.run(next).await;
            assert_eq!(text(&home), stale, "{next:?}");
        }
    }
    home.write("score", "put to another use");
    home.run(&RUN).await.failed_naming("config.toml:1");
    assert_eq!(text(&home), "put to another use");
}

#[tokio::test]
async fn nothing_else_marks_the_mirror_of_a_daemon_that_runs() {
    let (_screen, _window, home) = arcade();
    let (_daemon, _) = fresh(&home).await;
    let value = text(&home);
    home.run(&RUN).await.failed_naming("already running");
    home.write("broken.toml", "[[mirror");
    home.run(&["run", "--config", "broken.toml"]).await.failed_naming("broken.toml:1");
    home.run(&["service", "mark-stale"]).await.succeeded();
    assert_eq!(text(&home), value);
}

#[tokio::test]
async fn a_mirror_may_not_name_a_file_of_glanceds_own() {
    let home = Home::new();
    let tables = "[tcp]\nlisten = '127.0.0.1:0'\n[remote]\nkey_file = 'key'\n";
    let daemon = home.daemon(TINY_MODEL, &config(&(mirror("score") + tables))).await;
    home.run(&["open", "--print"]).await.succeeded();
    let data = home.path(".local/share/glanced");
    let made = ["history.db-wal", "running-mirrors", "tcp-token"];
    eventually("its files", async || made.iter().all(|it| data.join(it).exists()).then_some(())).await;
    let mut files: Vec<_> = fs::read_dir(&data).unwrap().map(|it| it.unwrap().path()).collect();
    daemon.process.stop(Signal::TERM).await.succeeded();

    symlink(&data, home.path("data")).unwrap();
    symlink("data/history.db-journal", home.path("dangling")).unwrap();
    fs::hard_link(home.path("config.toml"), home.path("twin")).unwrap();
    let named = ["glanced.sock", "glanced.sock.lock", "key", "log", "trimmed", "trimmed.old"];
    let indirect = ["none/../config.toml", "data/../glanced/history.db", "dangling", "twin"];
    files.extend(named.into_iter().chain(indirect).map(Into::into));
    for file in files {
        home.write("config.toml", config(&(mirror(file.to_str().unwrap()) + tables)));
        let mut run = home.command(&RUN);
        run.args(["--trim-log", "trimmed"]).stderr(fs::File::create(home.path("log")).unwrap());
        let status = Process::spawn(run).finish().await.status;
        let log = fs::read_to_string(home.path("log")).unwrap();
        assert!(
            !status.success() && log.contains("`file`: would overwrite glanced's own"),
            "{file:?}: {log}"
        );
    }
}
