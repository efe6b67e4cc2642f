//! Triggers that post to a URL.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::{Json, Path},
    http::{HeaderMap, StatusCode},
    response::Redirect,
    routing::{any, post},
};
use image::{ImageFormat, Rgb, RgbImage};
use parking_lot::Mutex;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};

use crate::{
    support::{Home, TINY_MODEL, encode, patiently, pattern},
    triggers::{all_fired, config, trigger},
    watches::arcade,
};

async fn serve(routes: Router) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, routes).into_future());
    address
}

#[tokio::test]
async fn a_webhook_gets_the_reading_follows_no_redirect_and_keeps_its_url_secret() {
    let (sender, mut bodies) = mpsc::unbounded_channel();
    let routes = Router::new()
        .route("/ok", post(move |Json(body): Json<Value>| async move { sender.send(body).unwrap() }))
        .route("/s3cret-moved", any(async || Redirect::temporary("/ok")))
        .route("/s3cret-slow", any(std::future::pending::<()>))
        .fallback(async || StatusCode::FORBIDDEN);
    let address = serve(routes).await;
    let hook = |scheme, path, timeout| {
        trigger(&format!(
            "post = \"{scheme}://me:s3cret@{address}/{path}?key=s3cret\"\ntimeout = \"{timeout}\"\nretries = 1"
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
async fn a_failure_that_may_pass_is_retried_before_the_next_firing() {
    // A URL's path encodes the status and Retry-After of the first responses, and how many get them.
    let cases = [
        ("503/0/1", json!([0, 0, 2])),
        ("429/2/1", json!([0, 0, 2])),
        ("408/0/1", json!([0, 0, 2])),
        ("500/0/9", json!([0, 0, 0, 2, 2, 2])),
        ("429/3600/1", json!([0, 2])),
        ("401/0/9", json!([0, 2])),
    ];
    let posts = Arc::new(Mutex::new(Vec::<(String, Value)>::new()));
    let log = posts.clone();
    let answer = async move |Path(path): Path<String>, Json(body): Json<Value>| {
        let plan: Vec<u16> = path.split('/').map(|part| part.parse().unwrap()).collect();
        let mut log = log.lock();
        let failing = log.iter().filter(|(to, _)| *to == path).count() < plan[2].into();
        log.push((path, body["frame"].clone()));
        let status = StatusCode::from_u16(if failing { plan[0] } else { 200 }).unwrap();
        (status, [("retry-after", plan[1].to_string())])
    };
    let address = serve(Router::new().route("/{*path}", post(answer))).await;

    let home = Home::new();
    let (shown, empty) = (pattern(90), RgbImage::from_pixel(96, 64, Rgb([200; 3])));
    for (frame, picture) in [&shown, &empty, &shown].into_iter().enumerate() {
        home.write(&format!("frames/{frame}.png"), encode(picture, ImageFormat::Png));
    }
    let hook = |path| trigger(&format!("matches = '.'\npost = 'http://{address}/{path}'\nretries = 2"));
    home.write("config.toml", config(&cases.iter().map(|(path, _)| hook(path)).collect::<String>()));
    home.run(&["replay", "frames", "--config", "config.toml", "--model", TINY_MODEL]).await.succeeded();
    for (path, expected) in cases {
        let frames: Value = posts.lock().iter().filter(|it| it.0 == path).map(|it| it.1.clone()).collect();
        assert_eq!(frames, expected, "{path}");
    }
}

#[tokio::test]
async fn headers_take_values_from_the_environment_and_keep_them_secret() {
    let (sender, mut posts) = mpsc::unbounded_channel();
    let refuse = async move |headers: HeaderMap| {
        sender.send(headers).unwrap();
        StatusCode::UNAUTHORIZED
    };
    let address = serve(Router::new().fallback(refuse)).await;
    let hook = |variable| {
        let headers =
            format!("Authorization = 'Bearer ${{{variable}}}', Title = '$$5', Content-Type = 'a/b'");
        trigger(&format!("post = 'http://{address}'\nheaders = {{ {headers} }}"))
    };
    let (_screen, _window, home) = arcade();
    let home = home.with_env("GOOD", "s3cret\n").with_env("TWO_LINES", "s3cret\nA: b");
    let home = home.with_env("GLANCED_LOG", "debug");
    let hooks = ["GOOD", "TWO_LINES", "NOT_SET"].map(hook).concat();
    let daemon = home.daemon(TINY_MODEL, &config(&hooks)).await;
    for (trigger, cause) in all_fired(&daemon, 3).await.iter().zip(["401", "one line", "variable NOT_SET"]) {
        assert!(trigger.failures == 1 && trigger.error.contains(cause), "{trigger:?}");
    }
    let headers = posts.recv().await.unwrap();
    for (name, value) in [("authorization", "Bearer s3cret"), ("title", "$5"), ("content-type", "a/b")] {
        assert_eq!(headers.get_all(name).iter().collect::<Vec<_>>(), [value]);
    }
    assert!(posts.is_empty());
    let status = home.run(&["status", "--json"]).await.stdout;
    assert!(!(status + &daemon.process.stop(Signal::TERM).await.stderr).contains("s3cret"));

    // With no screen nothing fires, and the missing variable shows all the same.
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, &config(&hook("NOT_SET"))).await;
    assert!(daemon.status().await.triggers[0].error.contains("variable NOT_SET"));
}
