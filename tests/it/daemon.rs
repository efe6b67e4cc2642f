//! The daemon's life cycle: its socket, signals, health and reflection.

use std::{fs, os::unix::fs::PermissionsExt};

use futures::{future::select_all, stream};
use glanced::{client, proto};
use rustix::process::Signal;
use tonic::Code;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::support::{Home, TINY_MODEL, eventually, final_error, hub::MockHub, question};

const RUN: [&str; 5] = ["run", "--config", "config.toml", "--model", TINY_MODEL];

#[tokio::test]
async fn the_socket_is_private_and_goes_when_a_signal_stops_the_daemon() {
    for signal in [Signal::TERM, Signal::INT] {
        let home = Home::new();
        let daemon = home.daemon(TINY_MODEL, "").await;
        assert_eq!(fs::metadata(home.socket()).unwrap().permissions().mode() & 0o777, 0o600);
        let mut events = daemon.subscribe(&[]).await;
        daemon.process.stop(signal).await.succeeded();
        assert!(!home.socket().exists());
        assert_eq!(final_error(&mut events.0).await.code(), Code::Unavailable);
    }
}

#[tokio::test]
async fn a_stale_socket_is_replaced_and_a_live_one_is_not() {
    let home = Home::new();
    let killed = home.daemon(TINY_MODEL, "").await;
    killed.process.stop(Signal::KILL).await;
    assert!(home.socket().exists());
    home.run(&["status"]).await.failed_naming("glanced run");

    let live = home.daemon(TINY_MODEL, "").await;
    home.run(&RUN).await.failed_naming("already running");
    fs::remove_file(home.path("glanced.sock.lock")).unwrap();
    home.run(&RUN).await.failed_naming("already running");
    assert_eq!(home.run(&["status", "--json"]).await.last_json()["pid"], live.status().await.pid);
}

#[tokio::test]
async fn of_daemons_that_start_at_once_one_wins() {
    let home = Home::new();
    home.write("config.toml", "");
    let mut running: Vec<_> = (0..4).map(|_| Box::pin(home.spawn(&RUN).finish())).collect();
    while running.len() > 1 {
        let (loser, _, others) = select_all(running).await;
        loser.failed_naming("already running");
        running = others;
    }
    eventually("the winner", async || client::connect(&home.socket()).await.ok()).await;
    home.run(&["status"]).await.succeeded();
}

#[tokio::test]
async fn a_file_in_the_sockets_place_is_left_alone() {
    let home = Home::new();
    home.write("glanced.sock", "precious");
    home.write("config.toml", "");
    home.run(&RUN).await.failed_naming("not a socket");
    assert_eq!(fs::read_to_string(home.socket()).unwrap(), "precious");
}

#[tokio::test]
async fn a_mistake_in_the_config_is_named_before_anything_starts() {
    let home = Home::new();
    home.write("config.toml", "[[watch]]\nname = \"a\"\nask = \"b\"\nevrey = \"1s\"\n");
    let run = home.run(&RUN).await;
    for part in ["config.toml:4", "evrey", "every"] {
        run.failed_naming(part);
    }
    assert!(!home.socket().exists());
}

#[tokio::test]
async fn the_socket_answers_while_the_model_loads_and_a_refusal_ends_the_daemon() {
    let hub = MockHub::start().await;
    let home = hub.home();
    let mut daemon = home.daemon("someone/gated", "").await;
    let mut responses = daemon.client.ask(question("Hello?", vec![])).await.unwrap().into_inner();
    let first = responses.message().await.unwrap().unwrap().kind;
    assert!(matches!(first, Some(proto::ask_response::Kind::Loading(_))), "{first:?}");
    assert_eq!(home.run(&["status", "--json"]).await.last_json()["model_state"], "loading");
    await_health(&home, ServingStatus::NotServing).await;

    hub.refuse();
    assert_eq!(final_error(&mut responses).await.code(), Code::FailedPrecondition);
    daemon.process.finish().await.failed_naming("someone/gated");
    assert!(!home.socket().exists());
}

#[tokio::test]
async fn a_daemon_stops_though_an_ask_waits_for_a_download_that_hangs() {
    let hub = MockHub::start().await;
    let home = hub.home();
    let mut daemon = home.daemon("someone/slow", "").await;
    let mut responses = daemon.client.ask(question("Hello?", vec![])).await.unwrap().into_inner();
    daemon.process.stop(Signal::TERM).await.succeeded();
    assert_eq!(final_error(&mut responses).await.code(), Code::Unavailable);
}

#[tokio::test]
async fn health_serves_once_the_model_is_ready() {
    let home = Home::new();
    let mut daemon = home.daemon(TINY_MODEL, "").await;
    daemon.process.await_stderr("is ready").await;
    await_health(&home, ServingStatus::Serving).await;
    let status = home.run(&["status"]).await;
    assert!(status.succeeded().stdout.contains("CPU features"), "{}", status.stdout);
}

pub async fn await_health(home: &Home, expected: ServingStatus) {
    let mut health = HealthClient::new(client::channel(&home.socket()).await.unwrap());
    for service in ["", "glanced.v1.Glanced"] {
        let reached = async || {
            let reply = health.check(HealthCheckRequest { service: service.to_owned() }).await.ok()?;
            (reply.get_ref().status() == expected).then_some(())
        };
        eventually(expected.as_str_name(), reached).await;
    }
}

macro_rules! reflection_test {
    ($name:ident, $version:ident) => {
        #[tokio::test]
        async fn $name() {
            use tonic_reflection::pb::$version::{
                ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
                server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
            };

            let home = Home::new();
            let _daemon = home.daemon(TINY_MODEL, "").await;
            let mut reflection = ServerReflectionClient::new(client::channel(&home.socket()).await.unwrap());
            for symbol in ["glanced.v1.Glanced", "google.protobuf.Timestamp", "grpc.health.v1.Health"] {
                let message_request = Some(MessageRequest::FileContainingSymbol(symbol.to_owned()));
                let asks = stream::iter([ServerReflectionRequest { message_request, ..Default::default() }]);
                let mut replies = reflection.server_reflection_info(asks).await.unwrap().into_inner();
                let reply = replies.message().await.unwrap().unwrap().message_response;
                assert!(matches!(reply, Some(MessageResponse::FileDescriptorResponse(_))), "{symbol}");
            }
        }
    };
}

reflection_test!(reflection_v1_describes_the_services, v1);
reflection_test!(reflection_v1alpha_describes_the_services, v1alpha);
