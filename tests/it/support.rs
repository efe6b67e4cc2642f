//! Runs the real binary as a user would, in a home folder of its own.

#[cfg(target_os = "linux")]
#[path = "../../src/draw.rs"]
pub mod draw;
pub mod hub;
mod process;
// The capture module's own tests share this file, and use the rest of it.
#[cfg(target_os = "linux")]
#[allow(dead_code)]
pub mod xvfb;

use std::{
    env,
    ffi::OsStr,
    fs,
    io::Cursor,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use glanced::{
    client::{self, Client},
    proto::{self, ask_response, event},
};
use image::{ImageFormat, Rgb, RgbImage};
use tempfile::TempDir;
use tokio::process::Command;
use tonic::{Status, Streaming};

pub use self::process::{Finished, Process};

/// A model with random weights. Its answers are gibberish, but take milliseconds.
pub const TINY_MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/lfm2-plain");
/// Any request for this model fails, so an answer proves that it was not asked.
#[cfg(target_os = "linux")]
pub const NO_MODEL: &str = "./no-such-model";
/// A real model, for the few tests that need right answers.
pub const REAL_MODEL: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";

/// Long enough to download a model on a slow, busy machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(600);

pub async fn patiently<T>(what: &str, work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Polls until `attempt` returns `Some`.
pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let attempts = async {
        loop {
            match attempt().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    patiently(what, attempts).await
}

/// A scratch home folder, with no screen. Downloaded and imported models outlive it.
pub struct Home {
    folder: TempDir,
    env: Vec<(&'static str, String)>,
}

impl Home {
    pub fn new() -> Self {
        let home = Self { folder: tempfile::tempdir().unwrap(), env: Vec::new() };
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        fs::create_dir_all(&cache).unwrap();
        fs::create_dir(home.path("Library")).unwrap();
        for place in [".cache", "Library/Caches"] {
            symlink(&cache, home.path(place)).unwrap();
        }
        home
    }

    /// A home whose commands read by OCR, as they do for users.
    pub fn with_ocr() -> Self {
        Self::new().with_env("GLANCED_OCR", "builtin")
    }

    /// Sets a variable for every command.
    pub fn with_env(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn socket(&self) -> PathBuf {
        self.path("glanced.sock")
    }

    /// Commands run in the home folder, so they find the file by `name`.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Copies a tiny model to the folder `model`, where a test may damage it.
    #[cfg(target_os = "linux")]
    pub fn copy_model(&self, fixture: &str) {
        for entry in fs::read_dir(Path::new(TINY_MODEL).with_file_name(fixture)).unwrap().flatten() {
            self.write(&format!("model/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
        }
    }

    /// Keeps imports in the folder `cache`, apart from other tests'.
    #[cfg(target_os = "linux")]
    pub fn with_own_cache(self) -> Self {
        let cache = self.path("cache").display().to_string();
        self.with_env("XDG_CACHE_HOME", cache)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_glanced"));
        command.args(args);
        command
    }

    /// Prepares to run any program with the same folder and environment as glanced's commands.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in
            env::vars().filter(|(name, _)| name.starts_with("XDG_") || name.starts_with("GLANCED_"))
        {
            command.env_remove(name);
        }
        command
            .current_dir(self.folder.path())
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .env_remove("DBUS_SESSION_BUS_ADDRESS")
            .env("HOME", self.folder.path())
            .env("HF_HOME", hub_cache())
            .env("GLANCED_SOCKET", self.socket())
            .env("GLANCED_THREADS", "1")
            // Most tests are about what the model does with a crop.
            .env("GLANCED_OCR", "off")
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(self.command(args))
    }

    pub async fn run(&self, args: &[&str]) -> Finished {
        self.spawn(args).finish().await
    }

    /// Starts a daemon on a config, and waits for its socket but not for its model.
    pub async fn daemon(&self, model: &str, config: &str) -> Daemon {
        self.write("config.toml", config);
        let mut process = self.spawn(&["run", "--config", "config.toml", "--model", model]);
        process.await_stderr("listening on").await;
        Daemon { client: client::connect(&self.socket()).await.unwrap(), process }
    }
}

/// The user's real cache folder, so that the real model is downloaded only once.
fn hub_cache() -> PathBuf {
    let default = || {
        let cache =
            env::var_os("XDG_CACHE_HOME").map_or(env::home_dir().unwrap().join(".cache"), PathBuf::from);
        cache.join("huggingface")
    };
    env::var_os("HF_HOME").map_or_else(default, PathBuf::from)
}

pub struct Daemon {
    pub client: Client,
    pub process: Process,
}

impl Daemon {
    pub async fn status(&self) -> proto::DaemonStatus {
        self.client.clone().get_status(proto::GetStatusRequest {}).await.unwrap().into_inner()
    }

    pub async fn unload(&self) {
        self.client.clone().unload_model(proto::UnloadModelRequest {}).await.unwrap();
    }

    pub async fn counters(&self) -> proto::Counters {
        self.status().await.counters.unwrap()
    }

    pub async fn subscribe(&self, watches: &[&str]) -> Events {
        let watches = watches.iter().map(|name| name.to_string()).collect();
        let request = proto::SubscribeRequest { watches, ..Default::default() };
        Events(self.client.clone().subscribe(request).await.unwrap().into_inner())
    }

    /// Also checks that the streamed pieces add up to the answer, and that nothing follows it.
    pub async fn ask(&self, request: proto::AskRequest) -> Result<proto::Answer, Status> {
        let mut responses = self.client.clone().ask(request).await?.into_inner();
        let mut streamed = String::new();
        loop {
            match patiently("an answer", responses.message()).await?.unwrap().kind.unwrap() {
                ask_response::Kind::Text(text) => streamed += &text,
                ask_response::Kind::Answer(answer) => {
                    assert_eq!(streamed, answer.text);
                    assert_eq!(responses.message().await?, None);
                    return Ok(answer);
                }
                _ => {}
            }
        }
    }
}

pub struct Events(pub Streaming<proto::Event>);

impl Events {
    /// Skips events until `pick` returns `Some`.
    pub async fn find<T>(&mut self, mut pick: impl FnMut(event::Kind) -> Option<T>) -> T {
        let search = async {
            loop {
                let event = self.0.message().await.unwrap().expect("the events ended");
                if let Some(found) = pick(event.kind.unwrap()) {
                    return found;
                }
            }
        };
        patiently("an event", search).await
    }

    #[cfg(target_os = "linux")]
    pub async fn reading(&mut self) -> proto::Reading {
        let pick = |event| match event {
            event::Kind::Reading(reading) => Some(reading),
            event::Kind::Failed(failed) => panic!("{}", failed.message),
            _ => None,
        };
        self.find(pick).await
    }

    /// Skips events until a fresh reading has this integer.
    #[cfg(target_os = "linux")]
    pub async fn integer(&mut self, wanted: i64) -> proto::Reading {
        loop {
            let reading = self.reading().await;
            if !reading.stale && reading.value.as_ref().is_some_and(|value| value.to_json() == wanted) {
                return reading;
            }
        }
    }

    #[cfg(target_os = "linux")]
    pub async fn capture_state(&mut self, state: proto::capture::State) -> proto::Capture {
        let pick = |event| match event {
            event::Kind::Capture(change) => change.capture.filter(|capture| capture.state() == state),
            _ => None,
        };
        self.find(pick).await
    }
}

/// Reads a stream up to the error that must end it.
pub async fn final_error<T>(stream: &mut Streaming<T>) -> Status {
    let read = async {
        loop {
            match stream.message().await {
                Ok(message) => assert!(message.is_some(), "the stream ended without an error"),
                Err(error) => return error,
            }
        }
    };
    patiently("the end of a stream", read).await
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Status>, code: tonic::Code, cause: &str) {
    let refusal = outcome.expect_err(cause);
    assert!(
        refusal.code() == code && refusal.message().contains(cause),
        "not {code:?}, {cause:?}: {refusal}"
    );
}

/// A question with a short answer.
pub fn question(text: &str, images: Vec<proto::Image>) -> proto::AskRequest {
    let decoding = proto::Decoding { max_tokens: Some(4), min_tokens: 4, ..Default::default() };
    proto::AskRequest { question: text.to_owned(), images, decoding: Some(decoding), ..Default::default() }
}

/// A small picture that differs for each seed.
pub fn pattern(seed: u8) -> RgbImage {
    RgbImage::from_fn(96, 64, |x, y| Rgb([x as u8 * 2, y as u8 * 3, seed.wrapping_mul((x / 8) as u8 + 1)]))
}

pub fn encode(image: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}
