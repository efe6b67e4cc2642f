//! Fuzzes model files through every stage: the header parsers, the importer and llama.cpp.

mod sweep;

use std::{fs, io::Read, path::Path};

use tempfile::TempDir;

use super::{
    Checkpoint, EngineKind, Facts,
    disk::list,
    files::tests::{choice, load, loading, pair},
    gguf::Header,
};
use crate::{
    digest::Digest,
    fuzz,
    infer::{Infer, InferSettings, Origin, Query, Request},
    spec::Detail,
    testing::{self, fixture},
};

const WEIGHTS: &str = "model.safetensors";

/// Whether a GGUF pair answers a question about a picture. An abort in llama.cpp ends the tests.
#[tokio::main(flavor = "current_thread")]
async fn answers(decoder: &Path) -> bool {
    let (model, defaults) = (choice(decoder, None, EngineKind::Llama), InferSettings::default());
    let mut settings = InferSettings { model, threads: Some(1), context: 256, max_tokens: 2, ..defaults };
    settings.budgets.prefixes = 0;
    let mut query = Query::about([testing::formula((64, 64), 1)], "What is it, at 12:30?");
    query.detail = Detail { image_tokens: Some(4), tiles: false };
    let infer = Infer::start(settings);
    let outcome = infer.complete(Request::new(query, Origin::Ask)).finish().await;
    infer.shutdown().await;
    // The worker turns a panic into an error.
    assert!(!outcome.as_ref().is_err_and(|error| error.to_string().contains("panicked")));
    outcome.is_ok()
}

fn copy_of(name: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    for file in list(&fixture(name)).unwrap() {
        fs::copy(fixture(name).join(&file), folder.path().join(file)).unwrap();
    }
    folder
}

#[test]
fn fuzz_gguf() {
    let folder = copy_of("qwen35");
    let pair = ["decoder.gguf", "mmproj.gguf"].map(|name| folder.path().join(name));
    for path in &pair {
        let whole = fs::read(path).unwrap();
        let size = whole.len() as u64;
        let mut data = whole.as_slice();
        Header::read(&mut data, size).unwrap();
        fuzz::run(50, &[&whole[..whole.len() - data.len()]], |header| {
            Header::read(header.chain(data), size).is_ok() && {
                fs::write(path, [header, data].concat()).unwrap();
                Facts::of_gguf(&pair[0], &pair[1], Digest::of_bytes(b"")).is_ok()
            }
        });
        fs::write(path, whole).unwrap();
    }
}

/// Fuzzes the header of a folder's safetensors file.
fn damage_listing(folder: &Path, quick: u64, takes: impl Fn() -> bool) {
    let whole = fs::read(folder.join(WEIGHTS)).unwrap();
    let (length, rest) = whole.split_first_chunk().unwrap();
    let (listing, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    fuzz::run(quick, &[listing], |listing| {
        let length = (listing.len() as u64).to_le_bytes();
        fs::write(folder.join(WEIGHTS), [&length, listing, data].concat()).unwrap();
        takes()
    });
}

#[test]
fn fuzz_safetensors() {
    let folder = copy_of("lfm2-4bit");
    damage_listing(folder.path(), 30, || Checkpoint::open(folder.path(), &[WEIGHTS.to_owned()]).is_ok());
}

#[test]
fn fuzz_import() {
    let (folder, cache) = (copy_of("lfm2-plain"), TempDir::new().unwrap());
    let model = choice(folder.path(), Some("F32"), EngineKind::Llama);
    let imports = || load(&model, &loading(cache.path())).is_ok_and(|files| answers(&pair(files)[0]));
    for name in [
        "config.json",
        "processor_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "chat_template.jinja",
    ] {
        let path = folder.path().join(name);
        let valid = fs::read(&path).unwrap();
        fuzz::run(10, &[&valid], |file| fs::write(&path, file).map(|()| imports()).unwrap());
        fs::write(path, valid).unwrap();
    }
    damage_listing(folder.path(), 10, imports);
}
