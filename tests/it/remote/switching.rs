//! Config reloads that switch the model or the server.

use glanced::proto::model::State;
use tokio::join;

use super::{mock::Mock, *};

async fn start(home: &Home, config: &str) -> Daemon {
    home.write("config.toml", config);
    let mut process = home.spawn(&["run", "--config", "config.toml"]);
    process.await_stderr("is ready").await;
    Daemon { client: glanced::client::connect(&home.socket()).await.unwrap(), process }
}

async fn until_model(daemon: &Daemon, wanted: impl Fn(&proto::Model) -> bool) {
    eventually("the reload", async || daemon.status().await.model.filter(&wanted)).await;
}

fn on(server: &Mock) -> String {
    format!("model = '{MODEL}'\n[remote]\nurl = '{}'\nin_flight = 1", server.url)
}

#[tokio::test]
async fn a_reload_moves_waiting_requests_to_the_new_server_and_reuses_no_answer() {
    let (mut old, mut new, home) = (Mock::start().await, Mock::start().await, Home::new());
    let daemon = start(&home, &on(&old)).await;
    join!(daemon.ask(about(1)), async { old.call().await.answer("old") }).0.unwrap();

    let mut running = daemon.client.clone().ask(about(2)).await.unwrap().into_inner();
    let writing = old.call().await.stream().say("old");
    running.message().await.unwrap();
    let reload = async {
        eventually("a queue", async || (daemon.counters().await.queued == 1).then_some(())).await;
        home.write("config.toml", on(&new));
        new.call().await.answer("new");
    };
    assert_eq!(join!(daemon.ask(about(3)), reload).0.unwrap().text, "new");
    writing.finish();
    let last = running.message().await.unwrap().unwrap().kind;
    assert!(matches!(last, Some(proto::ask_response::Kind::Answer(answer)) if answer.text == "old"));
    for seed in [1, 2] {
        let (answer, ()) = join!(daemon.ask(about(seed)), async { new.call().await.answer("new") });
        assert_eq!(answer.unwrap().text, "new");
    }
    assert!(old.is_idle());
}

#[tokio::test]
async fn a_reload_sends_the_old_server_no_retry_and_no_second_look() {
    let (mut old, mut new, home) = (Mock::start().await, Mock::start().await, Home::new());
    let daemon = start(&home, &on(&old).replace("in_flight = 1", "in_flight = 3")).await;
    let mut asking = Vec::new();
    let mut ask = async |request| {
        asking.push(daemon.client.clone().ask(request).await.unwrap());
        old.call().await
    };
    let unanswered = ask(about(1)).await;
    let doubtful = ask(typed(2, of_kind(Kind::Integer))).await.stream().token("{\"value\":", 1.0);
    let refused = ask(about(3)).await;
    refused.respond((axum::http::StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "50")]));
    eventually("a retry", async || (daemon.counters().await.retries == 1).then_some(())).await;

    home.write("config.toml", on(&new));
    unanswered.hung_up().await;
    doubtful.token("68", 0.5).token("}", 1.0).finish();
    for _ in 0..3 {
        new.call().await.answer("68");
    }
    assert!(old.is_idle());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_crop_of_a_watch_that_a_reload_adds_never_goes_to_the_server_that_it_drops() {
    let (_screen, _window, home) = crate::watches::arcade();
    let watch = |name: String, window| {
        format!("\n[[watch]]\nname = '{name}'\nwindow = '{window}'\nask = 'What is it?'")
    };
    // Each further watch makes the reload take longer after the first has started.
    let others: String = (0..30).map(|index| watch(format!("w{index}"), format!("absent {index}"))).collect();
    let (old, mut new) = (Mock::start().await, Mock::start().await);
    let _daemon = start(&home, &on(&old)).await;
    home.write("config.toml", on(&new) + &watch("private".into(), "arcade".into()) + &others);
    new.call().await.answer("A number");
    assert!(old.is_idle());
}

#[tokio::test]
async fn a_reload_goes_from_a_local_model_to_a_server_and_back() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let local = format!("model = '{TINY_MODEL}'");
    let daemon = start(&home, &local).await;
    let before = daemon.ask(question("Hello", Vec::new())).await.unwrap();

    home.write("config.toml", on(&server));
    until_model(&daemon, |model| model.remote.is_some()).await;
    let serve = async { server.call().await.answer("Hi") };
    assert_eq!(join!(daemon.ask(question("Hello", Vec::new())), serve).0.unwrap().text, "Hi");

    home.write("config.toml", local);
    until_model(&daemon, |model| model.remote.is_none()).await;
    assert_eq!(daemon.ask(question("Hello", Vec::new())).await.unwrap().text, before.text);
    assert!(server.is_idle());
}

#[tokio::test]
async fn a_local_model_that_fails_does_not_bring_the_server_back() {
    let (server, home) = (Mock::start().await, Home::new());
    let mut daemon = start(&home, &on(&server)).await;
    home.write("config.toml", "model = './absent'");
    daemon.process.await_stderr("waiting for a reload").await;
    until_model(&daemon, |model| model.remote.is_none() && model.state() == State::Failed).await;
    assert!(daemon.ask(about(1)).await.is_err() && server.is_idle());
}
