//! A model that fails in mid-answer, is corrupt, is overwritten, or is unloaded while it answers.

use std::{fs, path::Path};

use glanced::proto::{AskRequest, Decoding, Image, ServedBy, ask_response, model::State};
use safetensors::{SafeTensors, tensor::TensorView};
use serde_json::Value;
use tonic::Code;
use tonic_health::pb::health_check_response::ServingStatus;

use crate::{
    daemon::await_health,
    support::{Daemon, Home, TINY_MODEL, assert_refused, eventually, final_error, pattern, question},
};

/// Puts NaN in the embedding of each token with a digit or a capital. With `sound`, the output matrix is left
/// intact, so the model works until it has written such a token.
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

#[tokio::test]
async fn a_loaded_model_outlives_the_overwriting_of_its_files() {
    let home = Home::new();
    home.copy_model("qwen35");
    let daemon = home.daemon("./model", "").await;
    let picture = Image::from_rgb(96, 64, pattern(1).into_raw());
    let request = AskRequest { no_cache: true, ..question("What is it?", vec![picture]) };
    let before = daemon.ask(request.clone()).await.unwrap().text;
    for contents in [vec![0xff; 2 << 20], Vec::new()] {
        home.write("model/decoder.gguf", &contents);
        home.write("model/mmproj.gguf", &contents);
        assert_eq!(daemon.ask(request.clone()).await.unwrap().text, before);
    }
}

async fn served_by(daemon: &Daemon, text: &str) -> ServedBy {
    daemon.ask(question(text, vec![])).await.unwrap().served_by()
}

async fn is_unloaded(daemon: &Daemon) -> bool {
    daemon.status().await.model.unwrap().state() == State::Unloaded
}

#[tokio::test]
async fn hits_neither_keep_the_model_loaded_nor_load_it_and_end_with_its_files() {
    let home = Home::new();
    home.copy_model("qwen35");
    let daemon = home.daemon("./model", "unload_after = '1s'").await;
    assert_eq!(served_by(&daemon, "Hello?").await, ServedBy::Model);
    eventually("the unload", async || {
        assert_eq!(served_by(&daemon, "Hello?").await, ServedBy::Cache);
        is_unloaded(&daemon).await.then_some(())
    })
    .await;
    assert_eq!(served_by(&daemon, "Hello?").await, ServedBy::Cache);
    assert!(is_unloaded(&daemon).await);

    home.write("model/decoder.gguf", fs::read(home.path("model/decoder.gguf")).unwrap());
    assert_eq!(served_by(&daemon, "Who is there?").await, ServedBy::Model);
    assert_eq!(served_by(&daemon, "Hello?").await, ServedBy::Model);
}

#[tokio::test]
async fn only_a_setting_that_needs_it_reloads_the_model_or_empties_the_answers() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, "").await;
    let picture = Image::from_rgb(96, 64, pattern(1).into_raw());
    let ask = async |text| daemon.ask(question(text, vec![picture.clone()])).await.unwrap();
    let reload = async |config, wanted| {
        home.write("config.toml", config);
        let has_it =
            async || daemon.status().await.model.filter(|model| (model.max_tokens, model.context) == wanted);
        eventually("the reload", has_it).await;
    };
    ask("What is it?").await;

    reload("max_tokens = 9\ntime_budget = '50%'\nunload_after = '1h'\n[cache]\nanswers = '4MB'\nfeatures = '32MB'", (9, 8192)).await;
    assert_eq!(ask("What is it?").await.served_by(), ServedBy::Cache);
    assert_eq!(ask("And now?").await.work.unwrap().tiles_encoded, 0, "the model was loaded again");

    reload("max_tokens = 9\ncontext = 4096", (9, 4096)).await;
    assert_eq!(ask("What is it?").await.work.unwrap().tiles_encoded, 1);

    // The second reload gives a load that the first began the time to show.
    daemon.unload().await;
    reload("max_tokens = 8\ncontext = 4096", (8, 4096)).await;
    reload("max_tokens = 7\ncontext = 4096", (7, 4096)).await;
    assert!(is_unloaded(&daemon).await);
}
