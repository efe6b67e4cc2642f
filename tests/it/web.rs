//! The web server over plain HTTP: when it listens, whom it answers, and what it saves.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    os::unix::fs::{PermissionsExt, symlink},
    pin::pin,
    time::Duration,
};

use eventsource_stream::Eventsource;
use futures::StreamExt;
use glanced::proto::OpenPageRequest;
use reqwest::{Client, Method, RequestBuilder, Url};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::support::{Home, TINY_MODEL, eventually, patiently, xvfb::Xvfb};

const WATCH: &str =
    "max_tokens = 4\n[[watch]]\nname = 'a\"\\b'\nwindow = 'arcade'\nevery = '50ms'\nask = 'Why?'\n";

pub fn free_port() -> u16 {
    // The port is below the ephemeral range, in which another test could be given it meanwhile.
    let ports = std::iter::repeat_with(|| rand::random_range(10_000..30_000));
    ports.take(100).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// One of the addresses that `glanced open` gives.
pub async fn address(home: &Home, which: &str) -> String {
    home.run(&["open", "--json"]).await.last_json()[which].as_str().unwrap().to_owned()
}

/// A client that sends the secret from the end of an address.
pub struct Visitor {
    url: Url,
    secret: String,
}

impl Visitor {
    pub fn of(address: &str) -> Self {
        Self { url: address.parse().unwrap(), secret: address.rsplit_once('=').unwrap().1.to_owned() }
    }

    fn with(&self, secret: &str) -> Self {
        Self { url: self.url.clone(), secret: secret.to_owned() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let client = Client::builder().no_proxy().build().unwrap();
        client.request(method, self.url.join(path).unwrap()).bearer_auth(&self.secret)
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, String) {
        let response = self.request(Method::POST, path).json(&body).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }
}

async fn code(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

fn listens(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}

#[tokio::test]
async fn each_token_opens_only_what_it_should() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, WATCH).await;
    let addresses = daemon.client.clone().open_page(OpenPageRequest {}).await.unwrap().into_inner();
    let [page, overlay, ticket] =
        [&addresses.url, &addresses.overlay_url, &addresses.single_use_url].map(|it| Visitor::of(it));
    let strangers =
        [page.with(""), page.with(&page.secret[1..]), page.with(&"0".repeat(32)), page.with(&ticket.secret)];

    let gets = ["status", "sources", "readings", "readings.csv", "crop", "alerts", "mirrors"]
        .map(|path| (Method::GET, path));
    let posts = "share plot picture misread teach outlines find trial save pause remove alerts alerts/test mirrors mirrors/test";
    let posts = posts.split(' ').map(|path| (Method::POST, path));
    for (method, path) in gets.into_iter().chain(posts) {
        for visitor in strangers.iter().chain([&overlay]) {
            let path = format!("/api/{path}?token={}", visitor.secret);
            assert_eq!(code(visitor.request(method.clone(), &path)).await, 401, "{path}");
        }
    }
    assert_eq!(code(page.get("/api/status")).await, 200);
    for path in ["/overlay", "/custom.css", "/events", "/metrics"] {
        for visitor in &strangers {
            assert_eq!(code(visitor.get(path)).await, 401, "{path}");
            assert_eq!(code(visitor.get(&format!("{path}?token={}", visitor.secret))).await, 401, "{path}");
        }
        assert_eq!((code(overlay.get(path)).await, code(page.get(path)).await), (200, 200), "{path}");
    }

    assert_eq!(overlay.post("/api/token", json!({})).await.0, 401);
    assert_eq!(ticket.post("/api/token", json!({})).await, (200, page.secret));
    assert_eq!(ticket.post("/api/token", json!({})).await.0, 401);
}

#[tokio::test]
async fn another_host_or_origin_is_refused_even_with_the_token() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "").await;
    let page = Visitor::of(&address(&home, "url").await);
    let port = page.url.port().unwrap();
    let cases = [
        ("host", format!("localhost:{port}"), 200),
        ("origin", format!("http://127.0.0.1:{port}"), 200),
        ("host", format!("site.example:{port}"), 403),
        ("host", format!("localhost.site.example:{port}"), 403),
        ("host", format!("127.0.0.1:{port}@site.example"), 403),
        ("origin", "http://site.example".to_owned(), 403),
        ("origin", format!("http://127.0.0.1:{}", port - 1), 403),
        ("origin", "null".to_owned(), 403),
    ];
    for (header, value, expected) in cases {
        for path in ["/", "/api/status", "/events"] {
            let response = page.get(path).header(header, &value).send().await.unwrap();
            assert_eq!(response.status().as_u16(), expected, "{path} with {value}");
            assert_eq!(response.headers()["cache-control"], "no-store");
            let policy = response.headers()["content-security-policy"].to_str().unwrap();
            assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        }
    }
}

#[tokio::test]
async fn a_connection_past_the_limit_waits_for_another_to_close() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "").await;
    let page = Visitor::of(&address(&home, "url").await);
    let connect = |_| TcpStream::connect(("127.0.0.1", page.url.port().unwrap())).unwrap();
    let mut idle: Vec<_> = (0..128).map(connect).collect();
    let mut waiting = pin!(code(page.get("/")));
    assert!(timeout(Duration::from_secs(1), &mut waiting).await.is_err());
    idle.pop();
    assert_eq!(patiently("the page", waiting).await, 200);
}

#[tokio::test]
async fn the_port_follows_the_config_and_only_the_overlays_token_outlives_a_restart() {
    let home = Home::new();
    let config = |port| format!("[web]\nport = {port}\n");
    let (first, second) = (free_port(), free_port());
    let daemon = home.daemon(TINY_MODEL, &config(first)).await;
    assert!(listens(first));
    home.write("config.toml", "");
    eventually("the page to close", async || (!listens(first)).then_some(())).await;

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    home.write("config.toml", config(taken.local_addr().unwrap().port()));
    eventually("the error", async || daemon.status().await.config_error.find("choose another `port`")).await;
    home.run(&["open", "--print"]).await.failed_naming("choose another `port`");

    home.write("config.toml", config(second));
    eventually("the page to move", async || listens(second).then_some(())).await;
    let (page, overlay) = (address(&home, "url").await, address(&home, "overlay_url").await);
    let log = daemon.process.stop(Signal::TERM).await.stderr;
    let [page, overlay] = [page, overlay].map(|address| Visitor::of(&address));
    assert!(!log.contains(&page.secret) && !log.contains(&overlay.secret));

    let _daemon = home.daemon(TINY_MODEL, &config(second)).await;
    assert_eq!((code(overlay.get("/events")).await, code(page.get("/events")).await), (200, 401));
    let file = home.path(".local/share/glanced/overlay-token");
    assert_eq!(fs::read_to_string(&file).unwrap(), overlay.secret);
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn the_first_save_makes_the_config_file_and_a_broken_one_is_left_alone() {
    let home = Home::new();
    fs::create_dir_all(home.path(".config/glanced")).unwrap();
    symlink("../../dotfiles/glanced.toml", home.path(".config/glanced/config.toml")).unwrap();
    let mut daemon = home.spawn(&["run", "--model", TINY_MODEL]);
    daemon.await_stderr("listening on").await;
    let page = Visitor::of(&address(&home, "url").await);
    let save = async |keys| page.post("/api/save", json!({"keys": keys})).await;

    for (keys, cause) in [
        (json!({"name": "a", "ask": ""}), "`ask`: every watch needs a question"),
        (json!({"name": "a", "ask": "b", "rect": [1, 2, 0, 4]}), "`rect`: [1, 2, 0, 4] is empty"),
        (json!({"name": "a", "ask": {}}), "`ask`: takes no such value"),
        (json!({"name": "a", "ask": "b", "run": true}), "cannot set \"run\""),
    ] {
        let (code, message) = save(keys).await;
        assert!(code == 400 && message.contains(cause), "{code}: {message}");
    }
    assert!(!home.path("dotfiles").exists());

    assert_eq!(save(json!({"ask": "b", "name": "a"})).await.0, 200);
    let file = || fs::read_to_string(home.path("dotfiles/glanced.toml")).unwrap();
    assert_eq!(file(), "[[watch]]\nname = \"a\"\nask = \"b\"\n");
    eventually("the reload", async || {
        let status: Value = page.get("/api/status").send().await.unwrap().json().await.unwrap();
        (status["watches"][0]["name"] == "a").then_some(())
    })
    .await;

    home.write("dotfiles/glanced.toml", "[[watch]\n");
    let (code, message) = save(json!({"name": "c", "ask": "d"})).await;
    assert!(code == 409 && message.contains("config.toml:1"), "{code}: {message}");
    assert_eq!(file(), "[[watch]\n");
}

#[tokio::test]
async fn an_overlay_gets_readings_and_metrics_but_no_window_titles() {
    let screen = Xvfb::start();
    let _window = screen.window("Arcade one", [0, 0, 160, 80]);
    let rival = screen.window("Arcade secret", [200, 0, 160, 80]);
    let home = Home::new().with_env("DISPLAY", screen.display());
    let _daemon = home.daemon(TINY_MODEL, &format!("{WATCH}type = 'boolean'\n")).await;
    let overlay = Visitor::of(&address(&home, "overlay_url").await);
    let mut events = overlay.get("/events").send().await.unwrap().bytes_stream().eventsource();
    let mut find = async |key: &str, value: Value| loop {
        let data = patiently("an event", events.next()).await.unwrap().unwrap().data;
        assert!(!data.contains("secret"), "{data}");
        let event: Value = serde_json::from_str(&data).unwrap();
        if event[key] == value {
            break event;
        }
    };
    find("state", json!("ambiguous")).await;
    let metrics = async || overlay.get("/metrics").send().await.unwrap().text().await.unwrap();
    let stale = r#"glanced_watch_stale{watch="a\"\\b"} 1.0"#;
    let text = metrics().await;
    assert!(text.contains(stale) && !text.contains("glanced_watch_value{"), "{text}");
    drop(rival);
    let reading = find("stale", json!(false)).await;
    assert_eq!(reading["watch"], "a\"\\b");
    // The model's weights are random, so either answer will do.
    let value = u8::from(reading["value"].as_bool().unwrap());

    let text = metrics().await;
    for line in [
        "glanced_requests_cancelled_total 0.0",
        "# TYPE glanced_watch_frames_total counter",
        &format!(r#"glanced_watch_value{{watch="a\"\\b"}} {value}.0"#),
        r#"glanced_watch_stale{watch="a\"\\b"} 0.0"#,
        r#"glanced_watch_gate_passes_total{watch="a\"\\b"} 1.0"#,
        r#"glanced_watch_capture_state{watch="a\"\\b",state="live"} 1.0"#,
    ] {
        assert!(text.lines().any(|found| found == line), "{line} is not in:\n{text}");
    }
    home.run(&["pause", "a\"\\b"]).await.succeeded();
    let text = metrics().await;
    assert!(text.contains(stale) && text.contains("glanced_watch_value{"), "{text}");
}

#[tokio::test]
async fn a_browser_that_cannot_start_is_an_error_that_names_the_way_round() {
    for opener in ["false", "./missing"] {
        let home = Home::new().with_env("BROWSER", opener);
        let _daemon = home.daemon(TINY_MODEL, "").await;
        home.run(&["open"]).await.failed_naming("glanced open --print");
    }
}

#[tokio::test]
async fn the_pages_token_runs_no_program_overwrites_no_file_and_learns_no_secret() {
    let home = Home::new();
    let hook = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let config = format!(
        "[[watch]]\nname = 'a'\nask = 'b'\n[[trigger]]\nwatch = 'a'\nrun = ['touch', 's3cret']\n[[trigger]]\nwatch = 'a'\n\
         post = 'http://{hook}/s3cret'\nheaders = {{ Key = 's3cret' }}\n[[mirror]]\nwatch = 'a'\nfile = 'a.txt'\n"
    );
    let _daemon = home.daemon(TINY_MODEL, &config).await;
    fs::create_dir_all(home.path(".local/share/glanced/mirrors")).unwrap();
    symlink(home.path("mine"), home.path(".local/share/glanced/mirrors/link.txt")).unwrap();
    let page = Visitor::of(&address(&home, "url").await);
    let listed = page.get("/api/alerts").send().await.unwrap().text().await.unwrap();
    assert!(listed.contains("run touch") && !listed.contains("s3cret"), "{listed}");
    let revision = serde_json::from_str::<Value>(&listed).unwrap()["revision"].clone();

    for (path, index, keys, cause) in [
        ("alerts", None, json!({"watch": "a", "run": ["touch", "x"]}), "cannot set \"run\""),
        ("alerts", Some(0), json!({"matches": "."}), "only in the config file"),
        ("alerts/test", Some(0), Value::Null, "only in the config file"),
        ("alerts", Some(1), json!({"post": format!("http://{hook}/other")}), "sends headers"),
        ("alerts", Some(2), Value::Null, "has changed"),
        ("mirrors", None, json!({"watch": "a", "file": home.path("mine")}), "needs a name"),
        ("mirrors", None, json!({"watch": "a", "file": "link"}), "is a link"),
        ("mirrors", Some(0), json!({"file": "mine"}), "cannot set \"file\""),
    ] {
        let (code, message) = page
            .post(&format!("/api/{path}"), json!({"revision": revision, "index": index, "keys": keys}))
            .await;
        assert!(code >= 400 && message.contains(cause), "{code}: {message}");
    }
    assert_eq!(fs::read_to_string(home.path("config.toml")).unwrap(), config);
}
