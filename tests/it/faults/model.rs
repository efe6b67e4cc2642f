//! A model that fails in mid-answer, is corrupt, or does not arrive whole.

use std::{
    fs,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use glanced::proto::{AskRequest, Decoding, ask_response, model::State};
use safetensors::{SafeTensors, tensor::TensorView};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tonic::Code;
use tonic_health::pb::health_check_response::ServingStatus;

use crate::{
    daemon::await_health,
    support::{Home, TINY_MODEL, assert_refused, final_error, hub::MockHub, question},
};

/// Puts NaN in the embedding of each token with a digit or a capital. If the output matrix is
/// `sound`, the model works until it has written one.
fn poison(home: &Home, sound: bool) {
    const ROW_BYTES: usize = 128 * 2;
    const EMBEDDINGS: &str = "model.language_model.embed_tokens.weight";
    let read = |name| fs::read(Path::new(TINY_MODEL).join(name)).unwrap();
    let (file, tokenizer) = (read("model.safetensors"), read("tokenizer.json"));
    let mut tensors = SafeTensors::deserialize(&file).unwrap().tensors();
    let clean = tensors.remove(tensors.iter().position(|(name, _)| name == EMBEDDINGS).unwrap()).1;
    let mut rows = clean.data().to_vec();
    for (token, id) in
        serde_json::from_slice::<Value>(&tokenizer).unwrap()["model"]["vocab"].as_object().unwrap()
    {
        if token.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase()) {
            rows[id.as_u64().unwrap() as usize * ROW_BYTES..][..ROW_BYTES].fill(0xff);
        }
    }
    let poisoned = TensorView::new(clean.dtype(), clean.shape().to_vec(), &rows).unwrap();
    tensors.push(("lm_head.weight".to_owned(), if sound { clean } else { poisoned.clone() }));
    tensors.push((EMBEDDINGS.to_owned(), poisoned));
    home.copy_model("lfm2-plain");
    home.write("model/model.safetensors", safetensors::serialize(tensors, None).unwrap());
    let config = String::from_utf8(read("config.json")).unwrap();
    home.write("model/config.json", config.replace("embeddings\": true", "embeddings\": false"));
}

fn ask_for(tokens: u32) -> AskRequest {
    let decoding = Some(Decoding { max_tokens: Some(tokens), min_tokens: tokens, sampling: None });
    AskRequest { decoding, ..question("go on", vec![]) }
}

#[tokio::test]
async fn an_engine_that_fails_in_mid_answer_leaves_nothing_cached_and_health_says_so() {
    let home = Home::new().with_own_cache();
    poison(&home, true);
    let mut daemon = home.daemon("./model", "quant = 'F32'").await;
    for _ in 0..2 {
        let mut responses = daemon.client.ask(ask_for(200)).await.unwrap().into_inner();
        while !matches!(responses.message().await.unwrap().unwrap().kind, Some(ask_response::Kind::Text(_))) {
        }
        assert_refused(Err::<(), _>(final_error(&mut responses).await), Code::Internal, "not finite");
        await_health(&home, ServingStatus::NotServing).await;
        let (model, counters) = (daemon.status().await.model.unwrap(), daemon.counters().await);
        assert!(model.state() == State::Failed && model.error.contains("not finite"), "{model:?}");
        assert_eq!([counters.answer_bytes, counters.prefix_bytes, counters.answer_hits], [0; 3]);

        daemon.ask(ask_for(1)).await.unwrap();
        await_health(&home, ServingStatus::Serving).await;
    }
}

#[tokio::test]
async fn a_model_that_has_lost_some_of_its_tokens_gives_no_answer() {
    let home = Home::new().with_own_cache();
    poison(&home, false);
    let daemon = home.daemon("./model", "quant = 'F32'").await;
    assert_refused(daemon.ask(ask_for(1)).await, Code::Internal, "not finite");
}

#[tokio::test]
async fn a_corrupt_file_is_named_and_a_sound_one_in_its_place_is_used() {
    for (fixture, name) in
        [("qwen35", "decoder.gguf"), ("qwen35", "mmproj.gguf"), ("lfm2-plain", "model.safetensors")]
    {
        let (home, path) = (Home::new().with_own_cache(), format!("model/{name}"));
        home.copy_model(fixture);
        let sound = fs::read(home.path(&path)).unwrap();
        let mut daemon = home.daemon("./model", "").await;
        daemon.process.await_stderr("is ready").await;
        let before = daemon.ask(question("Hello?", vec![])).await.unwrap();
        daemon.unload().await;
        for corrupt in [&sound[..sound.len() / 2], &sound[1..], b"<html>Not found</html>", b""] {
            home.write(&path, corrupt);
            assert_refused(daemon.ask(question("Hello?", vec![])).await, Code::FailedPrecondition, name);
            await_health(&home, ServingStatus::NotServing).await;
        }
        home.write(&path, sound);
        assert_eq!(daemon.ask(question("Hello?", vec![])).await.unwrap().text, before.text);
    }
}

/// Serves the `qwen35` fixture, but nothing past the middle of a file until it is `mended`. From
/// then on, it refuses to send the start of the projector, which comes first, again.
fn flaky_hub(path: &str, headers: &HeaderMap, mended: bool) -> (StatusCode, Vec<u8>) {
    let read = |name: &str| fs::read(Path::new(TINY_MODEL).with_file_name("qwen35").join(name)).unwrap();
    let item = |name: &str| json!({"type": "file", "path": name, "size": read(name).len(), "oid": hex::encode(name)});
    let Some((_, name)) = path.split_once("/resolve/c0ffee/") else {
        let listing = json!(["decoder.gguf", "mmproj.gguf"].map(item));
        let reply = if path.contains("/tree/") { listing } else { json!({"sha": "c0ffee"}) };
        return (StatusCode::OK, reply.to_string().into());
    };
    let range = headers.get("range").map(|range| range.to_str().unwrap());
    let start = range.map_or(0, |range| range.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap());
    let file = read(name);
    match (mended, start) {
        (false, 0) => (StatusCode::OK, file[..file.len() / 2].to_vec()),
        (true, _) if start > 0 || name != "mmproj.gguf" => {
            (StatusCode::PARTIAL_CONTENT, file[start..].to_vec())
        }
        _ => (StatusCode::BAD_GATEWAY, Vec::new()),
    }
}

#[tokio::test]
async fn a_cut_download_is_named_and_the_next_request_resumes_it() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let home = MockHub::home_for(&format!("http://{}", listener.local_addr().unwrap()));
    let mended = Arc::new(AtomicBool::new(false));
    let told = mended.clone();
    let answer = move |uri: Uri, headers: HeaderMap| async move {
        flaky_hub(uri.path(), &headers, told.load(Ordering::SeqCst))
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());

    home.write("config.toml", "model = 'someone/flaky'");
    let mut service = home.spawn(&["run", "--service", "--config", "config.toml"]);
    service.await_stderr("cannot download someone/flaky").await;
    let ask = ["ask", "--max-tokens", "2", "Hello?"];
    home.run(&ask).await.failed_naming("cannot download someone/flaky");
    await_health(&home, ServingStatus::NotServing).await;

    mended.store(true, Ordering::SeqCst);
    home.run(&ask).await.succeeded();
    await_health(&home, ServingStatus::Serving).await;
}
