//! All that `examples/README.md` tells a user to run. `make test` installs what it needs.

use std::{
    fs,
    path::{Path, PathBuf},
};

use glanced::proto::PauseWatchRequest;
use serde_json::Value;

use crate::{
    support::{Home, Process, TINY_MODEL},
    watches::{SCORE, arcade},
};

pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn in_target(path: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(path)
}

fn made(path: PathBuf) -> PathBuf {
    assert!(path.exists(), "{} is missing: `make test` makes it", path.display());
    path
}

pub fn python() -> PathBuf {
    made(in_target("venv/bin/python"))
}

async fn follows_a_watch(program: PathBuf, script: Option<PathBuf>) {
    let (_screen, _window, home) = arcade();
    let mut daemon = home.daemon(TINY_MODEL, &SCORE.replace("integer", "text")).await;
    let start = |watch| {
        let mut command = home.program(&program);
        command.args(&script).arg(home.socket()).arg(watch);
        Process::spawn(command)
    };
    start("scores").finish().await.failed_naming("did you mean");
    let mut example = start("score");
    example.await_stdout("score = ").await;
    let value = daemon.subscribe(&[]).await.reading().await.value.unwrap().to_json();
    daemon.client.pause_watch(PauseWatchRequest { name: "score".to_owned() }).await.unwrap();
    example.await_stdout("score is stale: STATE_PAUSED").await;

    drop(daemon);
    let printed = example.finish().await.stdout;
    let shown = printed.lines().find_map(|line| line.strip_prefix("score = ")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(shown).unwrap(), value);
}

#[tokio::test]
async fn the_python_subscriber_follows_a_watch() {
    follows_a_watch(python(), Some(checkout("examples/python/subscribe.py"))).await;
}

#[tokio::test]
async fn the_node_subscriber_follows_a_watch() {
    made(checkout("node_modules"));
    follows_a_watch("node".into(), Some(checkout("examples/node/subscribe.js"))).await;
}

#[tokio::test]
async fn the_rust_subscriber_follows_a_watch() {
    let example = Path::new(env!("CARGO_BIN_EXE_glanced")).with_file_name("examples/subscribe");
    follows_a_watch(made(example), None).await;
}

#[tokio::test]
#[cfg_attr(not(has = "grpcurl"), ignore = "needs grpcurl, which `make test` looks for")]
async fn grpcurl_lists_subscribes_and_asks_by_reflection() {
    let (_screen, _window, home) = arcade();
    let installed = [in_target("grpcurl/bin/grpcurl"), "grpcurl".into()];
    let program = installed.iter().find(|it| home.program(it).arg("-version").spawn().is_ok());
    let program = program.expect("grpcurl is missing: `make test` installs it with micromamba");
    let _daemon = home.daemon(TINY_MODEL, SCORE).await;
    let grpcurl = |flags: &[&str], call| {
        let mut command = home.program(program);
        command.arg("-plaintext").args(flags).arg(format!("unix://{}", home.socket().display())).arg(call);
        Process::spawn(command)
    };
    grpcurl(&[], "list").await_stdout("glanced.v1.Glanced").await;
    grpcurl(&["-d", r#"{"watches": ["score"]}"#], "glanced.v1.Glanced/Subscribe")
        .await_stdout("servedBy")
        .await;
    let question = r#"{"question": "What is it?", "images": [{"watch": "score"}]}"#;
    grpcurl(&["-d", question], "glanced.v1.Glanced/Ask").await_stdout("stopReason").await;
}

/// With no screen, nothing is read and no trigger fires.
#[tokio::test]
async fn a_daemon_starts_on_each_config() {
    let configs: Vec<_> = fs::read_dir(checkout("examples/configs")).unwrap().collect();
    assert!(!configs.is_empty());
    for config in configs {
        let (home, text) = (Home::new(), fs::read_to_string(config.unwrap().path()).unwrap());
        let status = home.daemon(TINY_MODEL, &text).await.status().await;
        assert_eq!(status.watches.len(), text.matches("[[watch]]").count());
        assert_eq!(status.triggers.len(), text.matches("[[trigger]]").count());
    }
}
