//! Live watches on a real X server: subscribing, the watch RPCs and their commands.

use glanced::proto::{
    AddWatchRequest, AskRequest, Image, PauseWatchRequest, RemoveWatchRequest, ResumeWatchRequest, ServedBy,
    SubscribeRequest, UpdateWatchRequest, Watch, capture::State, event::Kind, watch::Source,
};
use rustix::process::Signal;
use serde_json::json;
use tonic::Code;

use crate::support::{
    Home, REAL_MODEL, TINY_MODEL, question,
    xvfb::{TestWindow, Xvfb},
};

/// The tiny model is sure of nothing, and its values would all be null.
pub const SCORE: &str = r#"
max_tokens = 8

[[watch]]
name = "score"
window = "arcade"
every = "20ms"
ask = "What number is shown?"
type = "integer"
min_confidence = 0
"#;

/// A window that shows 87. It has the title that `SCORE` looks for only once it does.
pub fn arcade() -> (Xvfb, TestWindow, Home) {
    let screen = Xvfb::start();
    let window = screen.window("starting", [40, 30, 160, 80]);
    window.show("87");
    window.retitle("Arcade");
    let home = Home::new().with_env("DISPLAY", screen.display());
    (screen, window, home)
}

#[tokio::test]
async fn a_client_gets_each_value_of_a_window_once_and_a_returning_one_from_the_cache() {
    let (_screen, window, home) = arcade();
    let daemon = home.daemon(REAL_MODEL, SCORE).await;
    let mut events = daemon.subscribe(&["score"]).await;
    let mut seen = Vec::new();
    for shown in ["87", "42", "87"] {
        window.show(shown);
        let reading = events.reading().await;
        let tiles_encoded = daemon.counters().await.tiles_encoded;
        seen.push((reading.served_by(), reading.value.unwrap().to_json(), tiles_encoded));
    }
    let (model, cache) = (ServedBy::Model, ServedBy::Cache);
    assert_eq!(seen, [(model, json!(87), 1), (model, json!(42), 2), (cache, json!(87), 2)]);

    let heartbeat = events.find(|event| match event {
        Kind::Heartbeat(heartbeat) => Some(heartbeat),
        Kind::Reading(_) | Kind::Changed(_) => panic!("the window has not changed: {event:?}"),
        _ => None,
    });
    assert!(heartbeat.await.watches[0].fresh);
    let counters = daemon.status().await.watches[0].counters.unwrap();
    assert_eq!((counters.model_readings, counters.cache_readings), (2, 1));
}

#[tokio::test]
async fn a_subscriber_gets_the_current_reading_and_then_a_change_its_tokens_and_its_reading() {
    let (_screen, window, home) = arcade();
    let daemon = home.daemon(TINY_MODEL, &SCORE.replace("integer", "text")).await;
    let current = daemon.subscribe(&[]).await.reading().await;
    let mut events = daemon.subscribe(&[]).await;
    assert!(matches!(events.find(Some).await, Kind::Capture(_)));
    assert_eq!(events.find(Some).await, Kind::Reading(current.clone()));

    window.show("42");
    let (mut changed, mut tokens) = (None, String::new());
    let reading = events.find(|event| {
        match event {
            Kind::Changed(change) => changed = Some(change.frame),
            Kind::Token(token) if changed == Some(token.frame) => tokens += &token.text,
            Kind::Reading(reading) => return Some(reading),
            _ => {}
        }
        None
    });
    let reading = reading.await;
    assert_eq!((changed, tokens), (Some(reading.frame), reading.text));
    assert!(reading.id > current.id);

    drop(window);
    assert!(events.capture_state(State::Gone).await.message.contains("arcade"));
    assert!(daemon.subscribe(&[]).await.reading().await.stale);
}

#[tokio::test]
async fn an_ask_about_a_watch_sees_its_region_as_it_is_now() {
    let (_screen, window, home) = arcade();
    let daemon = home.daemon(TINY_MODEL, &format!("{SCORE}paused = true")).await;
    let about = |image| -> AskRequest { question("What is it?", vec![image]) };
    for shown in ["87", "42"] {
        let drawn = window.show(shown);
        let seen = daemon.ask(about(Image::from_watch("score"))).await.unwrap();
        let twin = daemon.ask(about(Image::from_rgb(160, 80, drawn.into_raw()))).await.unwrap();
        assert_eq!((seen.served_by(), twin.served_by()), (ServedBy::Model, ServedBy::Cache));
    }
    drop(window);
    let refusal = daemon.ask(about(Image::from_watch("score"))).await.unwrap_err();
    assert_eq!(refusal.code(), Code::FailedPrecondition, "{refusal}");
}

#[tokio::test]
async fn a_client_adds_changes_pauses_and_removes_a_watch() {
    let (_screen, _window, home) = arcade();
    let daemon = home.daemon(TINY_MODEL, "max_tokens = 4").await;
    let (mut client, mut events) = (daemon.client.clone(), daemon.subscribe(&[]).await);
    let name = || "score".to_owned();
    let source = Some(Source::Window("arcade".to_owned()));
    let watch = Watch { name: name(), source, ask: "What is it?".to_owned(), ..Watch::default() };
    let add = |watch: &Watch| AddWatchRequest { watch: Some(watch.clone()) };

    client.add_watch(add(&watch)).await.unwrap();
    assert_eq!(events.reading().await.watch, "score");
    assert_eq!(client.add_watch(add(&watch)).await.unwrap_err().code(), Code::AlreadyExists);
    let restless = Watch { name: "other".to_owned(), every: Some(Default::default()), ..watch.clone() };
    let refusal = client.add_watch(add(&restless)).await.unwrap_err();
    assert_eq!(refusal.code(), Code::InvalidArgument);
    assert!(refusal.message().contains("`every`"), "{refusal}");

    let watch = Some(Watch { ask: "What else?".to_owned(), ..watch });
    client.update_watch(UpdateWatchRequest { watch }).await.unwrap();
    assert_eq!(events.reading().await.served_by(), ServedBy::Model);

    client.pause_watch(PauseWatchRequest { name: name() }).await.unwrap();
    events.capture_state(State::Paused).await;
    client.resume_watch(ResumeWatchRequest { name: name() }).await.unwrap();
    assert_eq!(events.reading().await.served_by(), ServedBy::Cache);

    client.remove_watch(RemoveWatchRequest { name: name() }).await.unwrap();
    events.find(|event| matches!(event, Kind::Removed(_)).then_some(())).await;
    let request = SubscribeRequest { watches: vec![name()], ..Default::default() };
    assert_eq!(client.subscribe(request).await.unwrap_err().code(), Code::NotFound);
}

#[tokio::test]
async fn the_commands_change_only_the_settings_that_they_name() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "").await;
    let run = async |line: &str| home.run(&line.split(' ').collect::<Vec<_>>()).await;
    let flags =
        "--display 2 --rect -5,6,70,80 --every 250ms --choices on,off --text-color #F00 --ignore 0,0,8,8";
    let expected = json!({
        "name": "lamp", "ask": "Lit?", "window": null, "display": 2, "rect": [-5, 6, 70, 80], "every_ms": 250,
        "type": "choice", "choices": ["on", "off"], "text_color": "#ff0000", "ignore": [[0, 0, 8, 8]],
        "max_tokens": 3, "image_tokens": 32, "tiles": false, "paused": true, "from_file": false,
        "gate": "exact", "settle_ms": 300,
    });
    let flags = format!("{flags} --gate Exact --settle 300ms");
    run(&format!("add lamp --ask Dark? {flags} --max-tokens 3 --image-tokens 32 --tiles false"))
        .await
        .succeeded();
    run("pause lamp").await.succeeded();
    let changed = run("change lamp --ask Lit? --json").await.last_json();
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&changed[key], value, "{key}");
    }
    assert_eq!(run("resume lamp --json").await.last_json()["paused"], false);
    run("remove lamb").await.failed_naming("did you mean \"lamp\"");
    run("remove lamp").await.succeeded();
    assert_eq!(run("status --json").await.last_json()["watches"], json!([]));
}

#[tokio::test]
async fn the_watch_command_outlives_a_restart_and_says_that_its_values_are_stale() {
    let (_screen, _window, home) = arcade();
    let mut daemon = home.daemon(TINY_MODEL, SCORE).await;
    let mut watcher = home.spawn(&["watch", "score", "--json"]);
    for signal in [Signal::TERM, Signal::KILL] {
        watcher.await_stdout("served_by").await;
        daemon.process.stop(signal).await;
        watcher.await_stdout("all values are stale").await;
        daemon = home.daemon(TINY_MODEL, SCORE).await;
        watcher.await_stdout("reconnected").await;
    }
    watcher.await_stdout("served_by").await;
}

#[tokio::test]
async fn sources_lists_windows_with_or_without_a_daemon_and_keeps_their_titles_from_the_terminal() {
    let (_screen, window, home) = arcade();
    window.retitle("Arcade\u{1b}[2J\u{9b}");
    let alone = home.run(&["sources", "--json"]).await.json();
    let listed = alone.iter().find(|source| source["kind"] == "window").unwrap();
    assert_eq!(listed["bounds"], json!([40, 30, 160, 80]));

    home.write(".config/glanced/config.toml", "exclude = ['arcade']");
    assert!(home.run(&["sources", "--json"]).await.json().iter().all(|source| source["kind"] != "window"));

    let _daemon = home.daemon(TINY_MODEL, "").await;
    assert_eq!(home.run(&["sources", "--json"]).await.json(), alone);
    for args in [&["sources"][..], &["sources", "--json"]] {
        let printed = home.run(args).await.stdout;
        assert!(printed.contains("Arcade") && !printed.contains(['\u{1b}', '\u{9b}']), "{printed:?}");
    }
}
