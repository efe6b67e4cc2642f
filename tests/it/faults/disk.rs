//! A full disk, and `kill -9` in the middle of a write.

use std::{fs, path::Path};

use reqwest::Method;
use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::{Value, json};
use tokio::task::yield_now;
use tonic::Code;

use crate::{
    support::{Daemon, Home, TINY_MODEL, assert_refused, eventually, patiently, question},
    web::{Visitor, address},
};

const UNSAVED: &str = ".glanced-unsaved-";
const WATCH: &str = "[[watch]]\nname = \"a\"\nask = \"old\"\npaused = true\n";

fn change() -> Value {
    json!({"watch": "a", "keys": {"ask": "new"}})
}

fn holds(folder: &Path, prefix: &str) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
}

fn imports_hold(home: &Home, prefix: &str) -> bool {
    let mut shelves = fs::read_dir(home.path("cache/glanced/imports")).into_iter().flatten().flatten();
    shelves.any(|shelf| holds(&shelf.path(), prefix))
}

pub async fn limit_files(daemon: &Daemon, bytes: Option<u64>) {
    let pid = Pid::from_raw(daemon.status().await.pid as i32);
    prlimit(pid, Resource::Fsize, Rlimit { current: bytes, maximum: None }).unwrap();
}

/// Kills the daemon the moment that `due` holds.
async fn kill_when(daemon: Daemon, due: impl Fn() -> bool) {
    let wait = async {
        while !due() {
            yield_now().await;
        }
    };
    patiently("a write", wait).await;
    daemon.process.signal(Signal::KILL);
    daemon.process.finish().await;
}

#[tokio::test]
async fn a_full_disk_fails_an_import_and_a_save_by_name_and_spoils_nothing() {
    let home = Home::new().with_own_cache();
    let mut daemon = home.daemon(TINY_MODEL, WATCH).await;
    daemon.process.await_stderr("is ready").await;
    let page = Visitor::of(&address(&home, "url").await);
    daemon.unload().await;
    fs::remove_dir_all(home.path("cache")).unwrap();

    limit_files(&daemon, Some(16)).await;
    assert_refused(daemon.ask(question("Hello?", vec![])).await, Code::Unavailable, ".gguf: File too large");
    let (code, message) = page.post("/api/save", change()).await;
    assert!(code == 409 && message.contains("cannot save"), "{code}: {message}");
    assert_eq!(fs::read_to_string(home.path("config.toml")).unwrap(), WATCH);
    assert!(!imports_hold(&home, UNSAVED) && !holds(&home.path(""), UNSAVED));

    limit_files(&daemon, None).await;
    daemon.ask(question("Hello?", vec![])).await.unwrap();
    assert_eq!(page.post("/api/save", change()).await.0, 200);
}

#[tokio::test]
async fn an_import_that_is_killed_is_swept_up_and_done_again() {
    let home = Home::new().with_own_cache();
    let caught = async || {
        let _ = fs::remove_dir_all(home.path("cache"));
        let daemon = home.daemon(TINY_MODEL, "").await;
        let cut_short = || imports_hold(&home, UNSAVED);
        let began = std::time::Instant::now();
        kill_when(daemon, || cut_short() || began.elapsed().as_secs() > 5).await;
        cut_short().then_some(())
    };
    eventually("a kill in mid-import", caught).await;

    // The leftovers are removed even if that model is never used again.
    home.copy_model("qwen35");
    home.daemon("./model", "").await.process.await_stderr("is ready").await;
    assert!(!imports_hold(&home, UNSAVED));

    let answer = async |home: &Home| {
        home.daemon(TINY_MODEL, "").await.ask(question("Hello?", vec![])).await.unwrap().text
    };
    assert_eq!(answer(&home).await, answer(&Home::new()).await);
}

#[tokio::test]
async fn a_save_that_is_killed_leaves_the_old_file_or_the_new_and_is_swept_up() {
    let home = Home::new();
    let old = format!("{WATCH}# {}\n", "long enough to be caught in the writing ".repeat(10_000));
    let new = old.replace("old", "new");
    let saved = || fs::read_to_string(home.path("config.toml")).unwrap();
    let caught = async || {
        let daemon = home.daemon(TINY_MODEL, &old).await;
        let page = Visitor::of(&address(&home, "url").await);
        let save = tokio::spawn(page.request(Method::POST, "/api/save").json(&change()).send());
        kill_when(daemon, || holds(&home.path(""), UNSAVED) || save.is_finished()).await;
        assert!(saved() == old || saved() == new);
        holds(&home.path(""), UNSAVED).then_some(())
    };
    eventually("a kill in mid-save", caught).await;

    let _daemon = home.daemon(TINY_MODEL, &saved()).await;
    assert!(!holds(&home.path(""), UNSAVED));
    assert_eq!(Visitor::of(&address(&home, "url").await).post("/api/save", change()).await.0, 200);
    assert!(saved() == new);
}

#[tokio::test]
async fn what_a_kill_left_beside_a_mirror_is_swept_up() {
    let home = Home::new();
    home.write(&format!("out/{UNSAVED}a1b2c3"), "8");
    let _daemon =
        home.daemon(TINY_MODEL, &format!("{WATCH}[[mirror]]\nwatch = 'a'\nfile = 'out/a.txt'")).await;
    eventually("the mirror", async || home.path("out/a.txt").exists().then_some(())).await;
    assert!(!holds(&home.path("out"), UNSAVED));
}
