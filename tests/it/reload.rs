//! The config reloads while the daemon runs, and under the service nothing in it ends the daemon.

use std::{fs, os::unix::fs::symlink};

use glanced::{
    client,
    proto::{self, daemon_status::State, event},
};
use rustix::process::Signal;
use tonic::Code;
use tonic_health::pb::health_check_response::ServingStatus;

use crate::{
    daemon::await_health,
    support::{Daemon, Home, TINY_MODEL, eventually, question},
};

const DEFAULT_PLACE: &str = if cfg!(target_os = "macos") {
    "Library/Application Support/glanced/config.toml"
} else {
    ".config/glanced/config.toml"
};
const SERVICE: [&str; 4] = ["run", "--service", "--config", "config.toml"];

/// The watches are paused, so that they need no screen.
fn watches(names: &[&str]) -> String {
    names.iter().map(|name| format!("[[watch]]\nname = {name:?}\nask = \"What?\"\npaused = true\n")).collect()
}

fn model(name: &str) -> String {
    format!("model = {name:?}\n")
}

async fn start(home: &Home, args: &[&str]) -> Daemon {
    let mut process = home.spawn(args);
    process.await_stderr("listening on").await;
    Daemon { client: client::connect(&home.socket()).await.unwrap(), process }
}

async fn until(
    daemon: &Daemon,
    what: &str,
    holds: impl Fn(&proto::DaemonStatus) -> bool,
) -> proto::DaemonStatus {
    eventually(what, async || Some(daemon.status().await).filter(&holds)).await
}

fn names(status: &proto::DaemonStatus) -> Vec<&str> {
    status.watches.iter().map(|status| status.watch.as_ref().unwrap().name.as_str()).collect()
}

async fn await_watches(daemon: &Daemon, expected: &[&str]) -> proto::DaemonStatus {
    until(daemon, &format!("the watches {expected:?}"), |status| names(status) == expected).await
}

#[tokio::test]
async fn every_way_of_saving_reloads() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, &watches(&["a"])).await;
    home.write("config.toml", watches(&["in-place"]));
    await_watches(&daemon, &["in-place"]).await;

    let replace = |with: &str| fs::rename(home.path(with), home.path("config.toml")).unwrap();
    home.write("config.toml.swp", watches(&["renamed"]));
    replace("config.toml.swp");
    await_watches(&daemon, &["renamed"]).await;

    home.write("dotfiles/glanced.toml", watches(&["linked"]));
    symlink("dotfiles/glanced.toml", home.path("link")).unwrap();
    replace("link");
    await_watches(&daemon, &["linked"]).await;
    home.write("dotfiles/glanced.toml", watches(&["behind-the-link"]));
    await_watches(&daemon, &["behind-the-link"]).await;
}

#[tokio::test]
async fn sighup_reloads() {
    let home = Home::new();
    let mut daemon = home.daemon(TINY_MODEL, "").await;
    daemon.process.signal(Signal::HUP);
    daemon.process.await_stderr("reloaded the config").await;
}

#[tokio::test]
async fn a_bad_edit_is_shown_and_the_old_config_goes_on() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, &watches(&["a"])).await;
    home.write("config.toml", watches(&["b"]) + "evrey = \"1s\"\n");
    let status = until(&daemon, "the error", |status| status.config_error.contains("config.toml:5")).await;
    assert_eq!((status.state(), names(&status)), (State::Running, vec!["a"]));
    assert!(home.run(&["status"]).await.succeeded().stdout.contains("evrey"));
    await_health(&home, ServingStatus::Serving).await;

    home.write("config.toml", watches(&["b"]));
    await_watches(&daemon, &["b"]).await;
    until(&daemon, "the error to go", |status| status.config_error.is_empty()).await;
}

#[tokio::test]
async fn a_file_that_comes_later_is_read_and_one_that_goes_changes_nothing() {
    let home = Home::new();
    let daemon = start(&home, &["run", "--service", "--model", TINY_MODEL]).await;
    assert_eq!(daemon.status().await.config_path, "");
    home.write(DEFAULT_PLACE, watches(&["a"]));
    until(&daemon, "the file", |status| status.config_path.ends_with(DEFAULT_PLACE)).await;

    fs::remove_file(home.path(DEFAULT_PLACE)).unwrap();
    let status = until(&daemon, "the error", |status| status.config_error.contains("cannot read")).await;
    assert_eq!(names(&status), ["a"]);
    home.write(DEFAULT_PLACE, watches(&["b"]));
    await_watches(&daemon, &["b"]).await;
}

#[tokio::test]
async fn what_an_edit_does_not_touch_keeps_its_state_and_subscribers() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, &watches(&["kept", "dropped"])).await;
    home.run(&["add", "added", "--ask", "What?"]).await.succeeded();
    home.run(&["change", "kept", "--ask", "Changed by a client"]).await.succeeded();
    let mut events = daemon.subscribe(&["kept"]).await;

    home.write("config.toml", watches(&["kept", "new"]));
    let status = await_watches(&daemon, &["added", "kept", "new"]).await;
    assert_eq!(status.watches[1].watch.as_ref().unwrap().ask, "Changed by a client");
    home.write("config.toml", "");
    events.find(|event| matches!(event, event::Kind::Removed(_)).then_some(())).await;
}

#[tokio::test]
async fn model_settings_reload_and_flags_still_win() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, "max_tokens = 5").await;
    home.write("config.toml", model("./absent") + "max_tokens = 7\ncontext = 512");
    let reloaded = |status: &proto::DaemonStatus| {
        let model = status.model.as_ref().unwrap();
        (model.max_tokens, model.context, model.state()) == (7, 512, proto::model::State::Ready)
    };
    assert_eq!(until(&daemon, "the new settings", reloaded).await.model.unwrap().name, TINY_MODEL);
}

#[tokio::test]
async fn an_edit_whose_model_does_not_load_keeps_the_last_model() {
    let home = Home::new();
    home.write("config.toml", model(TINY_MODEL));
    let mut daemon = start(&home, &["run", "--config", "config.toml"]).await;
    daemon.process.await_stderr("is ready").await;
    home.write("config.toml", model("./absent") + &watches(&["a"]));
    let status = until(&daemon, "the error", |status| status.config_error.contains("absent")).await;
    assert_eq!(names(&status), ["a"]);
    assert_eq!(status.model.unwrap().name, TINY_MODEL);
    daemon.ask(question("Hello?", vec![])).await.unwrap();
}

#[tokio::test]
async fn the_service_waits_in_a_named_state_until_a_reload_mends_it() {
    let home = Home::new();
    home.write("config.toml", "modle = 1");
    let daemon = start(&home, &SERVICE).await;
    let status = home.run(&["status", "--json"]).await.last_json();
    assert_eq!((&status["state"], &status["model_state"]), (&"bad_config".into(), &"unloaded".into()));
    assert!(status["problem"].as_str().unwrap().contains("modle"), "{status}");
    assert_eq!(daemon.ask(question("Hello?", vec![])).await.unwrap_err().code(), Code::FailedPrecondition);
    home.run(&["add", "a", "--ask", "What?"]).await.failed_naming("modle");
    await_health(&home, ServingStatus::NotServing).await;

    home.write("config.toml", model("./absent"));
    let status = until(&daemon, "the refusal", |status| status.state() == State::ModelFailed).await;
    assert!(status.problem.contains("absent"), "{}", status.problem);
    await_health(&home, ServingStatus::NotServing).await;

    home.write("config.toml", model(TINY_MODEL));
    until(&daemon, "the mended daemon", |status| status.state() == State::Running).await;
    await_health(&home, ServingStatus::Serving).await;
    daemon.ask(question("Hello?", vec![])).await.unwrap();
}

#[tokio::test]
async fn a_long_log_is_set_aside() {
    let home = Home::new();
    home.write("glanced.log", vec![b'.'; 5 << 20]);
    let _daemon = start(&home, &[&SERVICE[..], &["--trim-log", "glanced.log"]].concat()).await;
    let bytes = |name| fs::metadata(home.path(name)).unwrap().len();
    eventually("an empty log", async || (bytes("glanced.log") == 0).then_some(())).await;
    assert_eq!(bytes("glanced.log.old"), 5 << 20);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_missing_permission_ends_a_run_in_a_terminal_and_only_holds_up_the_service() {
    // An Xauthority entry for any host and display. Each field follows its length.
    let cookie = b"\xff\xff\0\0\0\0\0\x12MIT-MAGIC-COOKIE-1\0\x10sixteen bytes...";
    let home = Home::new();
    home.write("server-cookie", cookie);
    let screen = crate::support::xvfb::Xvfb::start_with(
        "64x64x24",
        &["-auth", home.path("server-cookie").to_str().unwrap()],
    );
    let home = home.with_env("DISPLAY", screen.display()).with_env("XAUTHORITY", "cookie");
    home.write("config.toml", model(TINY_MODEL) + "[[watch]]\nname = \"a\"\nask = \"What?\"");
    home.run(&["run", "--config", "config.toml"]).await.failed_naming("XAUTHORITY");

    let daemon = start(&home, &SERVICE).await;
    let status = until(&daemon, "the denial", |status| status.state() == State::PermissionDenied).await;
    assert_eq!(status.model.unwrap().state(), proto::model::State::Unloaded);
    await_health(&home, ServingStatus::NotServing).await;
    home.write("cookie", cookie);
    daemon.process.signal(Signal::HUP);
    until(&daemon, "the mended daemon", |status| status.state() == State::Running).await;
}
