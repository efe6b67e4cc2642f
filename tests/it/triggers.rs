//! Triggers and mirror files. The tiny model's answers are arbitrary, so conditions are built on
//! what it is seen to say.

use std::{fs, path::Path};

use axum::{
    Router,
    extract::Json,
    http::StatusCode,
    response::Redirect,
    routing::{any, post},
};
use glanced::proto::{PauseWatchRequest, ResumeWatchRequest, TriggerStatus};
use image::{ImageFormat, Rgb, RgbImage};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};

use crate::{
    support::{Daemon, Home, TINY_MODEL, encode, eventually, patiently, pattern},
    watches::{SCORE, arcade},
};

fn config(rest: &str) -> String {
    format!("{}{rest}", SCORE.replace("integer", "text"))
}

fn trigger(keys: &str) -> String {
    format!("[[trigger]]\nwatch = \"score\"\n{keys}\n")
}

fn logged(home: &Home, file: &str) -> Vec<Value> {
    let text = fs::read_to_string(home.path(file)).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Once there are this many, and each has fired and finished.
async fn all_fired(daemon: &Daemon, count: usize) -> Vec<TriggerStatus> {
    let done =
        |all: &Vec<TriggerStatus>| all.len() == count && all.iter().all(|it| it.fired > 0 && it.pending == 0);
    eventually("the triggers", async || Some(daemon.status().await.triggers).filter(done)).await
}

#[tokio::test]
async fn a_replay_fires_by_the_times_of_its_frames_and_waits_for_the_programs() {
    let home = Home::new();
    // Nothing can be read in a picture of one colour.
    let (shown, empty) = (pattern(90), RgbImage::from_pixel(96, 64, Rgb([200; 3])));
    for (frame, letter) in "##..#.####".chars().enumerate() {
        let picture = if letter == '#' { &shown } else { &empty };
        home.write(&format!("frames/{frame}.png"), encode(picture, ImageFormat::Png));
    }
    let logging = |name: &str, keys: &str| {
        trigger(&format!("matches = \".\"\n{keys}\nrun = [\"sh\", \"-c\", \"sleep 0.1; tee -a {name}\"]"))
    };
    let triggers =
        [logging("each", ""), logging("held", "hold = \"3h\""), logging("cool", "cooldown = \"7h\"")];
    home.write("etc/config.toml", config(&triggers.concat()));
    let args =
        ["replay", "frames", "--json", "--every", "1h", "--config", "etc/config.toml", "--model", TINY_MODEL];
    let readings = home.run(&args).await.readings();

    let frames = |file| logged(&home, file).iter().map(|it| it["frame"].clone()).collect::<Value>();
    assert_eq!(
        ["etc/each", "etc/held", "etc/cool"].map(frames),
        [json!([0, 4, 6]), json!([6]), json!([0, 6])]
    );
    assert_eq!(logged(&home, "etc/each")[0], readings[0]);
    assert!(home.run(&["history", "--json"]).await.json().is_empty());
}

#[tokio::test]
async fn a_reload_keeps_the_state_of_unchanged_triggers_and_shows_new_ones_the_current_value() {
    let (_screen, _window, home) = arcade();
    let first = trigger("matches = \".\"\nhold = \"50ms\"\nrun = [\"tee\", \"-a\", \"a; $b\"]");
    let daemon = home.daemon(TINY_MODEL, &config(&first)).await;
    all_fired(&daemon, 1).await;
    home.write("config.toml", config(&(trigger("run = [\"tee\", \"-a\", \"second\"]") + &first)));
    assert_eq!(all_fired(&daemon, 2).await[1].fired, 1);
    assert_eq!(logged(&home, "second").len(), 1);
    assert_eq!(logged(&home, "a; $b"), logged(&home, "second"));
}

#[tokio::test]
async fn failures_show_in_the_status_and_a_hung_program_is_ended_with_its_children() {
    let (_screen, _window, home) = arcade();
    let hang = |file, timeout| {
        trigger(&format!(
            "run = [\"sh\", \"-c\", \"sleep 900 & echo $! > {file}; wait\"]\ntimeout = \"{timeout}\""
        ))
    };
    let failing =
        [trigger("run = [\"./missing\"]"), trigger("run = [\"false\"]"), hang("short", "3s")].concat();
    let daemon = home.daemon(TINY_MODEL, &config(&failing)).await;
    all_fired(&daemon, 3).await;
    let status = home.run(&["status"]).await.stdout;
    for cause in ["No such file", "exit status: 1", "more than 3s"] {
        assert!(status.contains(cause), "{status}");
    }
    home.write("config.toml", config(&hang("long", "1h")));
    eventually("the program", async || logged(&home, "long").pop()).await;
    daemon.process.stop(Signal::TERM).await.succeeded();
    for file in ["short", "long"] {
        // A zombie has no working folder.
        let folder = format!("/proc/{}/cwd", logged(&home, file)[0]);
        eventually("its child to end", async || (!Path::new(&folder).exists()).then_some(())).await;
    }
}

#[tokio::test]
async fn a_webhook_gets_the_reading_follows_no_redirect_and_keeps_its_url_secret() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let (sender, mut bodies) = mpsc::unbounded_channel();
    let routes = Router::new()
        .route("/ok", post(move |Json(body): Json<Value>| async move { sender.send(body).unwrap() }))
        .route("/s3cret-moved", any(async || Redirect::temporary("/ok")))
        .route("/s3cret-slow", any(std::future::pending::<()>))
        .fallback(async || StatusCode::FORBIDDEN);
    tokio::spawn(axum::serve(listener, routes).into_future());
    let hook = |scheme, path, timeout| {
        trigger(&format!(
            "post = \"{scheme}://me:s3cret@{address}/{path}?key=s3cret\"\ntimeout = \"{timeout}\""
        ))
    };
    let hooks = [
        hook("http", "ok", "9m"),
        hook("http", "s3cret-moved", "9m"),
        hook("http", "s3cret-slow", "200ms"),
        hook("http", "s3cret", "9m"),
        hook("https", "s3cret", "9m"),
    ];
    let (_screen, _window, home) = arcade();
    let home = home.with_env("GLANCED_LOG", "debug");
    let daemon = home.daemon(TINY_MODEL, &config(&hooks.concat())).await;
    let triggers = all_fired(&daemon, 5).await;
    assert_eq!(triggers.iter().map(|it| it.failures).collect::<Vec<_>>(), [0, 1, 1, 1, 1], "{triggers:?}");
    for (trigger, cause) in triggers[1..].iter().zip(["307", "200ms", "403"]) {
        assert!(trigger.error.contains(cause), "{trigger:?}");
    }
    let status = home.run(&["status", "--json"]).await.last_json();
    assert_eq!(patiently("a post", bodies.recv()).await.unwrap(), status["watches"][0]["reading"]);
    assert!(bodies.is_empty());
    let told = format!("{status}{}", daemon.process.stop(Signal::TERM).await.stderr);
    assert!(told.contains("307") && !told.contains("s3cret"), "{told}");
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
