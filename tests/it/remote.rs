//! A model on an OpenAI-compatible server.

#[cfg(target_os = "linux")]
mod alarms;
mod faults;
#[cfg(target_os = "linux")]
mod llama_server;
pub mod mock;
mod replies;
mod requests;
mod switching;
#[cfg(target_os = "linux")]
mod watches;

use glanced::proto::{self, value_type::Kind};
use image::ImageFormat;

use crate::support::*;

/// The model name that every test server is given, whichever model it runs.
const MODEL: &str = "org/served-SmolVLM";
const KEY: &str = "sk-do-not-print-4711";

/// Starts a daemon with no watches and these extra `[remote]` keys, and waits until it has tried its server.
async fn daemon(home: &Home, url: &str, keys: &str) -> Daemon {
    let mut daemon = home.daemon(MODEL, &format!("[remote]\nurl = '{url}'\n{keys}")).await;
    daemon.process.await_stderr("pixels leave the machine").await;
    let has_met =
        async || (daemon.status().await.model?.state() != proto::model::State::Unloaded).then_some(());
    eventually("the first contact", has_met).await;
    daemon
}

/// The picture has an edge, because a smooth one is read as null without asking the model.
fn picture(seed: u8) -> image::RgbImage {
    let mut picture = pattern(seed);
    picture.put_pixel(0, 0, image::Rgb([255; 3]));
    picture
}

fn about(seed: u8) -> proto::AskRequest {
    let image = proto::Image::from_file(encode(&picture(seed), ImageFormat::Png));
    proto::AskRequest { question: "What is shown?".to_owned(), images: vec![image], ..Default::default() }
}

fn of_kind(kind: Kind) -> proto::ValueType {
    proto::ValueType { kind: kind.into(), ..Default::default() }
}

fn typed(seed: u8, wanted: proto::ValueType) -> proto::AskRequest {
    proto::AskRequest { r#type: Some(wanted), ..about(seed) }
}

fn value(answer: &proto::Answer) -> serde_json::Value {
    answer.value.as_ref().map(proto::Value::to_json).unwrap_or_default()
}
