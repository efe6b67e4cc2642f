//! A server that fails, and a key that must stay secret.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use glanced::{client, proto::model::State};
use rustix::process::Signal;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    join,
    net::{TcpListener, TcpStream},
};
use tonic::Code;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use super::{
    mock::{Call, Mock},
    *,
};

/// Ways to end a stream in which some text has come.
const CUTS: [fn(mock::Stream); 6] = [
    drop,
    mock::Stream::cut,
    |stream| drop(stream.raw("data: [DONE]\n\n")),
    |stream| drop(stream.raw("data: {\"choi")),
    |stream| stream.event(json!({"error": {"message": "out of memory"}})).finish(),
    |stream| drop(stream.choice(json!({"delta": {}, "finish_reason": "abort"}))),
];

#[tokio::test]
async fn passing_faults_are_retried_no_sooner_than_the_server_asks() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "timeout = '2s'").await;
    let serve = async {
        let (call, refused) = (server.call().await, Instant::now());
        call.respond((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")]));
        let call = server.call().await;
        assert!(refused.elapsed() >= Duration::from_secs(1));
        call.fail(503, "overloaded");
        server.call().await.hung_up().await;
        server.call().await.answer("Stripes");
    };
    assert_eq!(join!(daemon.ask(about(1)), serve).0.unwrap().text, "Stripes");
    assert_eq!(daemon.counters().await.retries, 3);
}

/// Answers one request with keep-alive, and closes the connection once the next request arrives on it.
async fn answer_once(connection: TcpStream) -> std::io::Result<u8> {
    let (mut connection, mut head) = (BufReader::new(connection), String::new());
    while connection.read_line(&mut head).await? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    connection.read_exact(&mut vec![0; length.unwrap_or(0)]).await?;
    let body = json!({"choices": [{"message": {"content": "Stripes"}, "finish_reason": "stop"}]}).to_string();
    let head = format!("HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}", body.len());
    connection.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await?;
    connection.read_u8().await
}

#[tokio::test]
async fn a_kept_connection_that_the_server_closes_costs_no_retry() {
    let (listener, home) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Home::new());
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            tokio::spawn(answer_once(connection));
        }
    });
    let daemon = daemon(&home, &url, "retries = 0").await;
    for seed in 0..4 {
        assert_eq!(daemon.ask(about(seed)).await.unwrap().text, "Stripes");
    }
}

#[tokio::test]
async fn each_failure_has_its_code_and_a_bounded_number_of_tries() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "retries = 1").await;
    let cases: [(fn(Call), _, _, _); 8] = [
        (|call| call.fail(500, "out of memory"), 2, Code::Unavailable, "out of memory"),
        (|call| call.fail(429, "slow down"), 2, Code::ResourceExhausted, "slow down"),
        (|call| call.fail(400, "too long"), 1, Code::InvalidArgument, "too long"),
        (|call| call.fail(401, "no"), 1, Code::FailedPrecondition, "GLANCED_API_KEY"),
        (|call| call.fail(404, "no such model"), 1, Code::FailedPrecondition, "--model"),
        (|call| drop(call.stream().raw("data: hello\n\n")), 1, Code::FailedPrecondition, "not JSON"),
        (|call| drop(call.stream().raw("x".repeat(2 << 20))), 1, Code::FailedPrecondition, "too many bytes"),
        (
            |call| call.respond((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "900")])),
            1,
            Code::ResourceExhausted,
            "no request in the next",
        ),
    ];
    for (fail, tries, code, cause) in cases {
        let serve = async {
            for _ in 0..tries {
                fail(server.call().await);
            }
        };
        assert_refused(join!(daemon.ask(about(1)), serve).0, code, cause);
    }
    assert_refused(daemon.ask(about(2)).await, Code::ResourceExhausted, "no request in the next");
    assert!(server.is_idle());
}

#[tokio::test]
async fn an_answer_that_is_cut_after_a_client_heard_some_is_neither_retried_nor_cached() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "").await;
    for cut in CUTS {
        let mut responses = daemon.client.clone().ask(about(1)).await.unwrap().into_inner();
        let stream = server.call().await.stream().say("Str");
        responses.message().await.unwrap();
        cut(stream);
        assert_eq!(final_error(&mut responses).await.code(), Code::Unavailable);
    }
    let counters = daemon.counters().await;
    assert_eq!((counters.retries, counters.answer_bytes), (0, 0));
}

#[tokio::test]
async fn a_value_that_is_cut_is_asked_for_again() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "").await;
    for (seed, cut) in (0..).zip(CUTS) {
        let serve = async {
            cut(server.call().await.stream().say("{\"value\": 12"));
            server.call().await.answer("{\"value\": 1250}");
        };
        assert_eq!(value(&join!(daemon.ask(typed(seed, of_kind(Kind::Integer))), serve).0.unwrap()), 1250);
    }
}

#[tokio::test]
async fn the_daemon_outlasts_a_server_that_is_down_and_notices_its_return_without_a_request() {
    let (server, home) = (Mock::start().await, Home::new());
    server.set_starting(true);
    let daemon = daemon(&home, &server.url, "").await;
    let mut health = HealthClient::new(client::channel(&home.socket()).await.unwrap());
    let mut health = health.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    let mut until = async |wanted| {
        while patiently("health", health.message()).await.unwrap().unwrap().status() != wanted {}
    };
    until(ServingStatus::NotServing).await;
    assert!(daemon.status().await.problem.contains("503"));
    server.set_starting(false);
    until(ServingStatus::Serving).await;
    assert_eq!(daemon.status().await.model.unwrap().state(), State::Ready);
    assert!(server.is_idle());
}

#[tokio::test]
async fn pixels_follow_neither_a_proxy_variable_nor_a_redirect() {
    let (mut server, elsewhere) = (Mock::start().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let other = format!("http://{}", elsewhere.local_addr().unwrap());
    let home = Home::new().with_env("NO_PROXY", "").with_env("no_proxy", "");
    let home = ["http_proxy", "HTTP_PROXY", "ALL_PROXY"]
        .into_iter()
        .fold(home, |home, it| home.with_env(it, &other));
    let ask = async {
        let daemon = daemon(&home, &server.url, "").await;
        let serve =
            async { server.call().await.respond((StatusCode::TEMPORARY_REDIRECT, [("location", &other)])) };
        join!(daemon.ask(about(1)), serve).0
    };
    tokio::select! {
        outcome = ask => assert_refused(outcome, Code::FailedPrecondition, "redirects are not followed"),
        _ = elsewhere.accept() => panic!("the daemon went elsewhere"),
    }
}

#[tokio::test]
async fn a_key_is_never_printed_though_the_server_echoes_it() {
    let (mut server, home) = (Mock::start().await, Home::new().with_env("GLANCED_LOG", "trace"));
    home.write("key", format!("{KEY}\n"));
    let daemon = daemon(&home, &server.url, "key_file = 'key'\nretries = 0").await;
    let echoes: [fn(Call); 4] = [
        |call| call.fail(401, KEY),
        |call| call.fail(400, KEY),
        |call| call.respond((StatusCode::BAD_GATEWAY, KEY)),
        |call| drop(call.stream().event(json!({"error": KEY}))),
    ];
    let mut printed = String::new();
    for echo in echoes {
        let serve = async {
            let call = server.call().await;
            assert_eq!(call.headers["authorization"], format!("Bearer {KEY}"));
            echo(call);
        };
        printed += join!(daemon.ask(about(1)), serve).0.unwrap_err().message();
        printed += &format!("{:?}", daemon.status().await);
    }
    daemon.process.signal(Signal::TERM);
    printed += &daemon.process.finish().await.stderr;
    assert!(printed.contains("[key]") && !printed.contains(KEY));
}

#[tokio::test]
async fn bad_settings_are_named_and_a_password_in_the_url_is_not_repeated() {
    let (server, home) = (Mock::start().await, Home::new());
    let with_password = server.url.replace("//", &format!("//me:{KEY}@"));
    for (config, flag, cause) in [
        (String::new(), Some(&with_password), "GLANCED_API_KEY"),
        (format!("remote = '{with_password}'"), None, "config.toml:1: `url`"),
        (
            "[remote]\nin_flihgt = 2".to_owned(),
            None,
            "config.toml:2: `in_flihgt`: no such key here; did you mean",
        ),
        ("[remote]\nin_flight = 0".to_owned(), None, "config.toml:2: `in_flight`"),
        ("[remote]\nextra = { stream = false }".to_owned(), None, "`stream`"),
        ("[remote]\nkey_file = 'absent'".to_owned(), Some(&server.url), "cannot read the key"),
    ] {
        home.write("config.toml", config);
        let flags = flag.into_iter().flat_map(|url| ["--remote", url]);
        let finished =
            home.run(&["run", "--config", "config.toml"].into_iter().chain(flags).collect::<Vec<_>>()).await;
        finished.failed_naming(cause);
        assert!(!finished.stderr.contains(KEY));
    }
}
