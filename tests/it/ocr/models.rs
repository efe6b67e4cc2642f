//! OCR models from a folder or the hub. The built-in pair stands in for PP-OCR, whose interface it has.

use axum::{Json, Router, extract::Path, routing::get};
use image::ImageFormat;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;

use super::{NO_MODEL, SCORE, written};
use crate::support::{Finished, Home, encode, hub::MockHub};

const DETECTOR: &[u8] = include_bytes!("../../../src/ocr/builtin/detector.onnx");
const RECOGNIZER: &[u8] = include_bytes!("../../../src/ocr/builtin/recognizer.onnx");

async fn replay(home: &Home, top: &str, flags: &[&str]) -> Finished {
    home.write("config.toml", format!("{top}\n{SCORE}"));
    home.write("frame.png", encode(&written("742", 20, 30), ImageFormat::Png));
    let mut command = home.command(
        &[&["replay", "frame.png", "--json", "--config", "config.toml", "--model", NO_MODEL], flags].concat(),
    );
    command.env_remove("GLANCED_OCR");
    crate::support::Process::spawn(command).finish().await
}

/// A file of one of the hub's repositories. The alphabet is turned by one place, so that a reading shows
/// where it came from.
fn file(repository: &str, name: &str) -> Vec<u8> {
    let alphabet: Vec<_> = ('"'..).take(159).map(String::from).collect();
    match (repository.ends_with("_rec_onnx"), name) {
        (true, "inference.onnx") => RECOGNIZER.to_vec(),
        (false, "inference.onnx") => DETECTOR.to_vec(),
        (true, _) => json!({"PostProcess": {"character_dict": alphabet}})
            .to_string()
            .replace(char::is_control, "x")
            .into_bytes(),
        (false, _) => b"PostProcess:\n  thresh: 0.4\n".to_vec(),
    }
}

#[tokio::test]
async fn models_come_from_the_hub_with_their_settings_and_then_from_the_cache() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let home = MockHub::home_for(&format!("http://{}", listener.local_addr().unwrap()));
    let tree = async |Path((repository, _)): Path<(String, String)>| {
        Json(["inference.onnx", "inference.yml"].map(|path| {
            let bytes = file(&repository, path);
            json!({"type": "file", "path": path, "size": bytes.len(), "oid": hex::encode(Sha256::digest(bytes))})
        }))
    };
    let routes = Router::new()
        .route("/api/models/maker/{name}/revision/main", get(async || Json(json!({"sha": "abc123"}))))
        .route("/api/models/maker/{name}/tree/{commit}", get(tree))
        .route(
            "/maker/{name}/resolve/abc123/{file}",
            get(async |Path((repository, name)): Path<(String, String)>| file(&repository, &name)),
        );
    let hub = tokio::spawn(axum::serve(listener, routes).into_future());
    assert_eq!(replay(&home, "ocr = 'maker/small'", &[]).await.readings()[0]["value"], 853);
    hub.abort();
    assert_eq!(replay(&home, "", &["--ocr", "maker/small_rec_onnx"]).await.readings()[0]["value"], 853);
}

#[tokio::test]
async fn ocr_is_on_by_default_and_is_never_swapped() {
    let home = Home::new();
    assert_eq!(replay(&home, "", &[]).await.readings()[0]["served_by"], "ocr");
    replay(&home, "ocr = false", &[]).await.failed_naming("no-such-model");
    replay(&home, "", &["--no-ocr"]).await.failed_naming("no-such-model");

    home.write("models/rec.onnx", RECOGNIZER);
    replay(&home, "ocr = 'models'", &[]).await.failed_naming("\"det\" in its name");
    home.write("models/det.onnx", RECOGNIZER);
    replay(&home, "ocr = 'models'", &[]).await.failed_naming("det.onnx for OCR");
    home.write("models/det.onnx", DETECTOR);
    assert_eq!(replay(&home, "ocr = 'models'", &[]).await.readings()[0]["value"], 742);
}
