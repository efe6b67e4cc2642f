//! Tests downloads against a mock hub on loopback, which serves the `qwen35` fixture.

use hf_hub::Cache;
use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::{
    digest::Digest,
    model::{
        EngineKind, LoadProgress, ModelFiles,
        files::{
            resolve_with,
            tests::{choice, loading, pair},
        },
    },
    testing::fixture,
};

const COMMIT: &str = "c0ffee";
const FILES: [&str; 3] = ["decoder.gguf", "mmproj.gguf", "reference.json"];

#[derive(Clone, Copy, Default)]
enum Behaviour {
    #[default]
    Normal,
    Status(u16),
    /// Serves only every fourth request.
    Busy(u16),
    /// Answers 429, with a `Retry-After` of this many seconds.
    Limited(u32),
    Gated,
    /// Redirects a file's request three times: within the hub, to this port, and within this port.
    RedirectsTo(u16),
    /// Hangs up at this byte of a file.
    CutAt(usize),
    /// Hangs up after this many bytes of each answer.
    CutEvery(usize),
    IgnoresRanges,
    Corrupts,
    Silent,
}

#[derive(Default)]
struct State {
    behaviour: Behaviour,
    /// Each request's path and first byte.
    requests: Vec<(String, usize)>,
    with_token: usize,
    unanswered: Vec<TcpStream>,
}

struct Mock {
    hub: Hub,
    port: u16,
    state: Arc<Mutex<State>>,
    home: TempDir,
}

impl Mock {
    fn start(behaviour: Behaviour) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let endpoint = format!("http://127.0.0.1:{port}/");
        let state = Arc::new(Mutex::new(State { behaviour, ..State::default() }));
        let shared = Arc::clone(&state);
        thread::spawn(move || listener.incoming().for_each(|stream| answer(stream.unwrap(), &shared)));
        let home = TempDir::new().unwrap();
        let hub = Hub { endpoint, cache: Cache::new(home.path().join("hub")), token: None, offline: false };
        Self { hub, port, state, home }
    }

    fn load_with(&self, loading: &LoadContext) -> Result<ModelFiles, ModelError> {
        resolve_with(&choice("owner/model", None, EngineKind::Llama), &self.hub, loading)
    }

    fn load(&self) -> Result<ModelFiles, ModelError> {
        self.load_with(&loading(self.home.path()))
    }

    fn assert_loads(&self) {
        for (path, name) in pair(self.load().unwrap()).iter().zip(FILES) {
            assert!(fs::read(path).unwrap() == contents(name), "{name} differs");
        }
    }

    /// Switches to another behaviour, and takes the requests that were recorded so far.
    fn switch_to(&self, behaviour: Behaviour) -> Vec<(String, usize)> {
        std::mem::replace(&mut *self.state.lock(), State { behaviour, ..State::default() }).requests
    }
}

fn contents(name: &str) -> Vec<u8> {
    fs::read(fixture("qwen35").join(name.replace("-Q4_0", ""))).unwrap()
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
    let start =
        head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
    let mut start = start.unwrap_or(0);
    let mut state = state.lock();
    state.requests.push((path.to_owned(), start));

    let admitted = head.iter().any(|line| line == "authorization: Bearer let-me-in");
    state.with_token += usize::from(admitted);
    let masked = matches!(state.behaviour, Behaviour::Gated) && !admitted;

    let (path, hop) = path.split_once('?').unwrap_or((path, ""));
    let file = path.split_once(&format!("/resolve/{COMMIT}/")).map(|(_, name)| name);
    let mut body = match file {
        Some(name) => contents(name),
        None if path.ends_with("/revision/main") => json!({"sha": COMMIT}).to_string().into(),
        None if path.contains("-GGUF/") => {
            json!(["decoder-Q4_0.gguf", FILES[1]].map(|name| item(name, masked))).to_string().into()
        }
        None => json!(FILES.map(|name| item(name, masked))).to_string().into(),
    };
    let (mut status, mut end) = (200, body.len());
    let mut header = "retry-after: 0".to_owned();
    match state.behaviour {
        Behaviour::Silent => return state.unanswered.push(stream),
        _ if path.contains("-MLX-") => status = 401,
        Behaviour::Status(code) => status = code,
        Behaviour::Busy(code) if !state.requests.len().is_multiple_of(4) => status = code,
        Behaviour::Limited(seconds) => (status, header) = (429, format!("retry-after: {seconds}")),
        _ if file.is_none() => {}
        Behaviour::Gated if !admitted => status = 401,
        Behaviour::RedirectsTo(port) if hop != "3" => {
            let next = match hop {
                "" => format!("{path}?1"),
                "1" => format!("http://127.0.0.1:{port}{path}?2"),
                _ => format!("{path}?3"),
            };
            (status, header) = (302, format!("location: {next}"));
        }
        Behaviour::CutAt(byte) => end = end.min(byte).max(start),
        Behaviour::CutEvery(bytes) => end = end.min(start + bytes),
        Behaviour::IgnoresRanges => start = 0,
        Behaviour::Corrupts => body[end / 2] ^= 1,
        Behaviour::Normal | Behaviour::Busy(_) | Behaviour::Gated | Behaviour::RedirectsTo(_) => {}
    }
    let status = if status == 200 && start > 0 { 206 } else { status };
    let length = body.len() - start;
    let head =
        format!("HTTP/1.1 {status} X\r\n{header}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n");
    // The client may have left.
    let _ = stream.write_all(&[head.as_bytes(), &body[start..end]].concat());
}

fn item(name: &str, masked: bool) -> serde_json::Value {
    let bytes = contents(name);
    let hash = if masked { "*".repeat(64) } else { Digest::of_bytes(&bytes).to_string() };
    json!({"type": "file", "path": name, "size": bytes.len(), "oid": "0", "lfs": {"oid": hash}})
}

#[test]
fn with_no_engine_named_a_missing_mlx_repository_gives_way_to_gguf_even_offline() {
    let mut mock = Mock::start(Behaviour::Normal);
    let load = |mock: &Mock, engine| {
        resolve_with(&choice("LiquidAI/model", Some("4bit"), engine), &mock.hub, &loading(mock.home.path()))
    };
    assert!(matches!(load(&mock, EngineKind::Mlx), Err(ModelError::Refused(_))));
    for offline in [false, true] {
        mock.hub.offline = offline;
        assert!(pair(load(&mock, EngineKind::PreferMlx).unwrap())[0].ends_with("decoder-Q4_0.gguf"));
    }
}

#[test]
fn fetches_only_what_is_needed_and_only_once() {
    let mock = Mock::start(Behaviour::Normal);
    mock.assert_loads();
    let requests = mock.switch_to(Behaviour::Status(500));
    let files: Vec<_> =
        requests.iter().filter_map(|(path, _)| path.split_once(&format!("{COMMIT}/"))).collect();
    assert_eq!(files.iter().map(|(_, name)| *name).collect::<Vec<_>>(), ["mmproj.gguf", "decoder.gguf"]);
    mock.assert_loads();
    assert_eq!(mock.switch_to(Behaviour::Normal), []);
}

#[test]
fn a_cut_download_is_not_used_and_resumes() {
    for next in [Behaviour::Normal, Behaviour::IgnoresRanges] {
        let mock = Mock::start(Behaviour::CutAt(1000));
        assert!(matches!(mock.load(), Err(ModelError::Unavailable(_))));
        mock.switch_to(next);
        mock.assert_loads();
        assert!(mock.switch_to(next).contains(&(format!("/owner/model/resolve/{COMMIT}/mmproj.gguf"), 1000)));
    }
}

#[test]
fn a_link_that_keeps_breaking_gets_there() {
    Mock::start(Behaviour::CutEvery(300_000)).assert_loads();
}

#[test]
fn a_file_that_is_corrupt_or_cut_on_disk_is_fetched_again() {
    let mock = Mock::start(Behaviour::Corrupts);
    assert!(mock.load().unwrap_err().to_string().contains("arrived corrupt"));
    mock.switch_to(Behaviour::Normal);
    fs::write(&pair(mock.load().unwrap())[0], "GGUF").unwrap();
    mock.assert_loads();
}

#[test]
fn a_refusal_is_final_and_an_outage_is_tried_four_times() {
    for (status, tries) in [(401, 1), (403, 1), (404, 1), (400, 1), (429, 4), (500, 4), (503, 4)] {
        let mock = Mock::start(Behaviour::Status(status));
        match (status, mock.load().unwrap_err()) {
            (401..=404, ModelError::Refused(text)) if text.contains("HF_TOKEN") => {}
            (400 | 429.., ModelError::Unavailable(text)) if text.contains(&status.to_string()) => {}
            other => panic!("{other:?}"),
        }
        assert_eq!(mock.switch_to(Behaviour::Normal).len(), tries, "{status}");
    }
}

#[test]
fn a_busy_hub_gets_there() {
    for status in [429, 502] {
        let mock = Mock::start(Behaviour::Busy(status));
        mock.assert_loads();
        assert_eq!(
            mock.switch_to(Behaviour::Normal).len(),
            16,
            "two listings and two files, four times each"
        );
    }
}

#[test]
fn the_hub_is_left_in_peace_for_as_long_as_it_asks() {
    let mock = Mock::start(Behaviour::Limited(200));
    let (step, polls) = (Mutex::new(String::new()), AtomicUsize::new(0));
    let progress = |now: LoadProgress| *step.lock() = now.step;
    let cancelled = || step.lock().contains("waiting 200 s") && polls.fetch_add(1, Ordering::Relaxed) > 5;
    let loading = LoadContext { progress: &progress, cancelled: &cancelled, ..loading(mock.home.path()) };
    assert!(mock.load_with(&loading).unwrap_err().to_string().contains("cancelled"));
    assert_eq!(mock.switch_to(Behaviour::Limited(3600)).len(), 1);

    assert!(mock.load().unwrap_err().to_string().contains("try again in 3600 s"));
    assert_eq!(mock.switch_to(Behaviour::Normal).len(), 1);
}

#[test]
fn a_token_opens_a_gated_model() {
    let mut mock = Mock::start(Behaviour::Gated);
    assert!(matches!(mock.load(), Err(ModelError::Refused(text)) if text.contains("owner/model is gated")));
    mock.hub.token = Some("let-me-in".into());
    mock.assert_loads();
}

#[test]
fn the_token_follows_redirects_within_the_hub_and_no_further() {
    let store = Mock::start(Behaviour::RedirectsTo(0));
    let mut mock = Mock::start(Behaviour::RedirectsTo(store.port));
    mock.hub.token = Some("let-me-in".into());
    mock.assert_loads();
    let seen = [mock, store].map(|server| {
        let state = server.state.lock();
        (state.requests.len(), state.with_token)
    });
    assert_eq!(seen, [(6, 6), (4, 0)]);
}

#[test]
fn offline_uses_any_clients_download_and_never_asks() {
    let mut mock = Mock::start(Behaviour::Normal);
    mock.hub.offline = true;
    assert!(mock.load().unwrap_err().to_string().contains("HF_HUB_OFFLINE"));

    let snapshot = mock.hub.cache.path().join("models--owner--model/snapshots/abc");
    fs::create_dir_all(&snapshot).unwrap();
    FILES.iter().for_each(|name| fs::write(snapshot.join(name), contents(name)).unwrap());
    mock.hub.cache.model("owner/model".into()).create_ref("abc").unwrap();
    mock.assert_loads();
    assert_eq!(mock.switch_to(Behaviour::Normal), []);
}

#[test]
fn cancelling_ends_a_wait_for_a_silent_hub() {
    let mock = Mock::start(Behaviour::Silent);
    let cancelled = || !mock.state.lock().unanswered.is_empty();
    let error =
        mock.load_with(&LoadContext { cancelled: &cancelled, ..loading(mock.home.path()) }).unwrap_err();
    assert!(error.to_string().contains("cancelled"), "{error}");
}
