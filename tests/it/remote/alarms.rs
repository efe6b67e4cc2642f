//! What reaches triggers, agents and the history when the model is slow, unsure or stopped. The test
//! plays the model, and so decides when each answer comes.

use std::{fs, time::Duration};

use glanced::proto::{self, capture::State, event::Kind};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{daemon, mock::Mock};
use crate::{
    mcp::Agent,
    support::{Events, Home, eventually},
    triggers::logged,
    watches::arcade,
    web::{Visitor, address},
};

fn config(watch: &str, trigger: &str) -> String {
    format!(
        "[[watch]]\nname = 'w'\nwindow = 'arcade'\nevery = '20ms'\n{watch}\n\
         [[trigger]]\nwatch = 'w'\nrun = ['tee', '-a', 'fired']\n{trigger}"
    )
}

const NUMBER: &str = "ask = 'What number is shown?'\ntype = 'integer'";

async fn changed(events: &mut Events) {
    events.find(|event| matches!(event, Kind::Changed(_)).then_some(())).await;
}

async fn firing(home: &Home) -> Value {
    eventually("a firing", async || logged(home, "fired").pop()).await
}

#[tokio::test]
async fn a_value_that_changes_faster_than_the_model_answers_fires_and_ends_a_wait() {
    let (mut server, (_screen, window, home)) = (Mock::start().await, arcade());
    let daemon = daemon(&home, &server.url, &config(NUMBER, "below = 25\nhold = '10ms'")).await;
    let mut events = daemon.subscribe(&[]).await;
    changed(&mut events).await;
    let mut agent = Agent::start(&home, &[]).await.0;
    let wait = json!({"watch": "w", "below": 25, "timeout_seconds": 500});
    let fight = async {
        for health in (1..20).cycle() {
            let call = server.call().await;
            window.show(&rand::random::<u32>().to_string());
            changed(&mut events).await;
            call.answer(&format!("{health}"));
            events.reading().await;
        }
    };
    let (waited, fired) = tokio::select! {
        outcome = async { (agent.call("wait_for", wait).await, firing(&home).await) } => outcome,
        () = fight => unreachable!(),
    };
    assert_eq!(json!([waited["met"], waited["reading"]["stale"], fired["stale"]]), json!([true, true, true]));
}

#[tokio::test]
async fn a_dialog_that_is_read_after_it_closed_fires_and_is_stored_but_replaces_nothing() {
    let (mut server, (_screen, window, home)) = (Mock::start().await, arcade());
    let daemon = daemon(&home, &server.url, &config("ask = 'What does it say?'", "matches = 'failed'")).await;
    let mut events = daemon.subscribe(&[]).await;
    server.call().await.answer("Ready");
    events.reading().await;
    window.show("Build failed");
    let slow = server.call().await;
    window.show("87");
    let newer = events.reading().await;
    slow.answer("Build failed");

    let overtaken = |event| if let Kind::Overtaken(late) = event { Some(late) } else { None };
    let late = events.find(overtaken).await;
    assert!(late.stale && late.text == "Build failed" && late.frame < newer.frame, "{late:?}");
    assert_eq!(firing(&home).await["id"], late.id);
    let stored = home.run(&["history", "--json", "--search", "failed"]).await.last_json();
    assert_eq!((&stored, &stored["overtaken"]), (&firing(&home).await, &json!(true)));
    let current = daemon.status().await.watches[0].reading.clone().unwrap();
    assert_eq!((current.id, current.stale), (newer.id, false));

    let resume = proto::SubscribeRequest { after_id: Some(newer.id), ..Default::default() };
    let mut resumed = Events(daemon.client.clone().subscribe(resume).await.unwrap().into_inner());
    assert_eq!(resumed.find(overtaken).await.id, late.id);
}

#[tokio::test]
async fn an_overtaken_reading_is_not_the_value_of_a_mirror_a_metric_or_the_plot() {
    let (mut server, (_screen, window, home)) = (Mock::start().await, arcade());
    let mirror = "[[mirror]]\nwatch = 'w'\nfile = 'mirror'\nstale = '{value}'";
    let daemon = daemon(&home, &server.url, &config(NUMBER, &format!("below = 25\n{mirror}"))).await;
    let mut events = daemon.subscribe(&[]).await;
    server.call().await.answer("87");
    events.reading().await;
    window.show("10");
    let slow = server.call().await;
    window.show("87");
    events.reading().await;
    slow.answer("10");
    assert_eq!(firing(&home).await["value"], 10);

    let page = Visitor::of(&address(&home, "url").await);
    let metrics = page.get("/metrics").send().await.unwrap().text().await.unwrap();
    for line in [r#"glanced_watch_value{watch="w"} 87.0"#, r#"glanced_watch_stale{watch="w"} 0.0"#] {
        assert!(metrics.contains(line), "{metrics}");
    }
    for (seconds, expected) in [(3600, json!([87, 87])), (0, json!([87]))] {
        let (_, plot) =
            page.post("/api/plot", json!({"watch": "w", "seconds": seconds, "width": 300, "seen": []})).await;
        let plot: Value = serde_json::from_str(&plot).unwrap();
        assert_eq!(
            plot["points"].as_array().unwrap().iter().map(|point| point[1].clone()).collect::<Value>(),
            expected
        );
    }
    assert!(home.run(&["history"]).await.stdout.ends_with("10  (overtaken)\n"));
    daemon.process.stop(Signal::TERM).await.succeeded();
    assert_eq!(fs::read_to_string(home.path("mirror")).unwrap(), "87");
}

#[tokio::test]
async fn after_a_suspend_nothing_is_fresh_or_held_until_it_is_seen_again() {
    let (mut server, (_screen, window, home)) = (Mock::start().await, arcade());
    let config = config(NUMBER, "below = 25\nhold = '3s'").replace("20ms", "1h");
    let daemon = daemon(&home, &server.url, &config).await;
    let mut events = daemon.subscribe(&[]).await;
    server.call().await.answer("10");
    events.reading().await;
    daemon.process.suspend();
    window.show("100");
    tokio::time::sleep(Duration::from_secs(4)).await;
    daemon.process.signal(Signal::CONT);

    assert!(daemon.status().await.watches[0].reading.as_ref().unwrap().stale);
    events.capture_state(State::Stalled).await;
    server.call().await.answer("100");
    assert_eq!(events.reading().await.text, "100");
    assert_eq!(daemon.status().await.triggers[0].fired, 0);
}

#[tokio::test]
async fn false_needs_the_models_word_even_on_a_flat_crop() {
    let (mut server, (_screen, window, home)) = (Mock::start().await, arcade());
    window.fill([0, 0, 160, 80], 0xff_0000);
    let config = config("ask = 'Ist die Lampe rot?'\ntype = 'boolean'", "equals = false");
    let daemon = daemon(&home, &server.url, &config).await;
    let mut events = daemon.subscribe(&[]).await;
    server.call().await.answer("I cannot see the image.");
    events.find(|event| matches!(event, Kind::Failed(_)).then_some(())).await;
    server.call().await.answer(r#"{"value": true}"#);
    assert_eq!(events.reading().await.value.unwrap().to_json(), true);
    assert_eq!(daemon.status().await.triggers[0].fired, 0);
}

#[tokio::test]
async fn text_that_was_cut_short_says_so() {
    let (mut server, (_screen, _window, home)) = (Mock::start().await, arcade());
    let _daemon = daemon(&home, &server.url, &config("ask = 'Describe it.'", "")).await;
    let stream = server.call().await.stream().say("A window that");
    stream.choice(json!({"delta": {}, "finish_reason": "length"})).raw("data: [DONE]\n\n");
    assert_eq!(firing(&home).await["truncated"], true);
}

#[tokio::test]
async fn an_ask_about_a_watch_is_as_fine_as_the_watch() {
    let (_screen, _window, home) = arcade();
    let config = "[[watch]]\nname = 'w'\nask = '?'\npaused = true\ntiles = false\nimage_tokens = 16";
    let daemon = home.daemon(crate::support::TINY_MODEL, config).await;
    let mut ask = crate::support::question("What is it?", vec![proto::Image::from_watch("w")]);
    assert_eq!(daemon.ask(ask.clone()).await.unwrap().work.unwrap().tiles, 1);
    ask.detail = Some(proto::Detail { tiles: Some(true), image_tokens: None });
    assert!(daemon.ask(ask).await.unwrap().work.unwrap().tiles > 1);
}
