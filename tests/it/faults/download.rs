//! Interrupted downloads, and where a finished download is stored.

use std::{fs, path::Path, sync::Arc};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;
use tonic::Code;
use tonic_health::pb::health_check_response::ServingStatus;

use super::disk::limit_files;
use crate::{
    daemon::await_health,
    support::{Daemon, Home, TINY_MODEL, assert_refused, eventually, hub::MockHub, question},
};

const MODEL: &str = "someone/tiny";

/// Serves the `qwen35` fixture.
#[derive(Default)]
struct Hub {
    /// Sends nothing past the middle of a file.
    flaky: bool,
    /// The start offset of each response for the projector's file, which is downloaded first.
    starts: Vec<usize>,
    authorization: Option<String>,
}

impl Hub {
    async fn start(self) -> (Arc<Mutex<Self>>, Home) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let home = MockHub::home_for(&format!("http://{}", listener.local_addr().unwrap()));
        let hub = Arc::new(Mutex::new(self));
        let shared = hub.clone();
        let answer = move |uri: Uri, headers: HeaderMap| async move {
            let (status, body) = shared.lock().answer(uri.path(), &headers);
            (status, [("retry-after", "0")], body)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        (hub, home)
    }

    fn answer(&mut self, path: &str, headers: &HeaderMap) -> (StatusCode, Vec<u8>) {
        let header = |name| headers.get(name).map(|value| value.to_str().unwrap());
        self.authorization = header("authorization").map(str::to_owned);
        let item = |name: &str| json!({"type": "file", "path": name, "size": read(name).len(), "oid": hex::encode(name)});
        let Some((_, name)) = path.split_once("/resolve/c0ffee/") else {
            let listing = json!(["decoder.gguf", "mmproj.gguf"].map(item));
            let reply = if path.contains("/tree/") { listing } else { json!({"sha": "c0ffee"}) };
            return (StatusCode::OK, reply.to_string().into());
        };
        let first_byte = |range: &str| range.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        let (start, file) = (header("range").map_or(0, first_byte), read(name));
        if self.flaky && start > 0 {
            return (StatusCode::BAD_GATEWAY, Vec::new());
        }
        self.starts.extend((name == "mmproj.gguf").then_some(start));
        let end = if self.flaky { file.len() / 2 } else { file.len() };
        (if start > 0 { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK }, file[start..end].to_vec())
    }
}

fn read(name: &str) -> Vec<u8> {
    fs::read(Path::new(TINY_MODEL).with_file_name("qwen35").join(name)).unwrap()
}

#[tokio::test]
async fn a_cut_download_is_named_and_the_next_request_resumes_it() {
    let (hub, home) = Hub { flaky: true, ..Hub::default() }.start().await;
    home.write("config.toml", format!("model = '{MODEL}'"));
    let mut service = home.spawn(&["run", "--service", "--config", "config.toml"]);
    service.await_stderr("cannot download someone/tiny").await;
    let ask = ["ask", "--max-tokens", "2", "Hello?"];
    home.run(&ask).await.failed_naming("cannot download someone/tiny");
    await_health(&home, ServingStatus::NotServing).await;

    hub.lock().flaky = false;
    home.run(&ask).await.succeeded();
    await_health(&home, ServingStatus::Serving).await;
    assert_eq!(hub.lock().starts, [0, read("mmproj.gguf").len() / 2]);
}

#[tokio::test]
async fn correcting_the_models_name_ends_its_download_and_a_waiting_ask_gets_the_right_model() {
    let home = MockHub::start().await.home();
    home.write("config.toml", format!("model = '{MODEL}'"));
    let mut process = home.spawn(&["run", "--config", "config.toml"]);
    process.await_stderr("asking the hub").await;
    let daemon = Daemon { client: glanced::client::connect(&home.socket()).await.unwrap(), process };
    let correct = async {
        eventually("the ask", async || (daemon.counters().await.answer_misses == 1).then_some(())).await;
        home.write("config.toml", format!("model = '{TINY_MODEL}'"));
    };
    tokio::join!(daemon.ask(question("Hello?", vec![])), correct).0.unwrap();
}

#[tokio::test]
async fn a_full_disk_fails_a_download_by_name_and_it_resumes_once_there_is_room() {
    let (hub, home) = Hub::default().start().await;
    let mut daemon = home.daemon(MODEL, "").await;
    daemon.process.await_stderr("is ready").await;
    let before = daemon.ask(question("Hello?", vec![])).await.unwrap().text;
    daemon.unload().await;
    fs::remove_dir_all(home.path("hub")).unwrap();

    limit_files(&daemon, Some(100_000)).await;
    let refused = daemon.ask(question("Hello?", vec![])).await;
    assert_refused(refused, Code::Unavailable, ".incomplete: File too large");
    await_health(&home, ServingStatus::NotServing).await;

    limit_files(&daemon, None).await;
    assert_eq!(daemon.ask(question("Hello?", vec![])).await.unwrap().text, before);
    assert_eq!(hub.lock().starts.last(), Some(&100_000));
}

#[tokio::test]
async fn downloads_and_the_token_lie_where_the_hubs_own_tools_keep_them() {
    for (hf_home, hub_cache, token, downloads) in [
        ("", "", "cache/huggingface/token", "cache/huggingface/hub"),
        ("hf", "", "hf/token", "hf/hub"),
        ("", "big", "cache/huggingface/token", "big"),
    ] {
        let (hub, home) = Hub::default().start().await;
        let home = home.with_own_cache().with_env("HF_TOKEN", "");
        let home = home.with_env("HF_HOME", hf_home).with_env("HF_HUB_CACHE", hub_cache);
        home.write(token, "saved\n");
        home.daemon(MODEL, "").await.process.await_stderr("is ready").await;
        assert!(home.path(downloads).join("models--someone--tiny/refs/main").exists(), "{downloads}");
        assert_eq!(hub.lock().authorization.as_deref(), Some("Bearer saved"), "{token}");
    }
}
