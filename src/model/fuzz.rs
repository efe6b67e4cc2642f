//! Damaged model files, from their listing through the importer to the checks for the engines.

use std::{fs, io::Read};

use tempfile::TempDir;

use super::{
    Checkpoint, EngineKind, Facts,
    files::{
        list,
        tests::{choice, fixture, load, task},
    },
    gguf::Header,
};
use crate::{digest::Digest, fuzz};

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

#[test]
fn fuzz_safetensors() {
    let (folder, name) = (copy_of("lfm2-4bit"), "model.safetensors");
    let whole = fs::read(folder.path().join(name)).unwrap();
    let (length, rest) = whole.split_first_chunk().unwrap();
    let (listing, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    fuzz::run(30, &[listing], |listing| {
        let length = (listing.len() as u64).to_le_bytes();
        fs::write(folder.path().join(name), [&length, listing, data].concat()).unwrap();
        Checkpoint::open(folder.path(), &[name.to_owned()]).is_ok()
    });
}

#[test]
fn fuzz_import() {
    let (folder, cache) = (copy_of("lfm2-plain"), TempDir::new().unwrap());
    let model = choice(folder.path(), Some("F32"), EngineKind::Llama);
    for name in ["config.json", "processor_config.json", "tokenizer.json", "tokenizer_config.json"] {
        let path = folder.path().join(name);
        let sound = fs::read(&path).unwrap();
        fuzz::run(4, &[&sound], |file| {
            fs::write(&path, file).unwrap();
            load(&model, &task(cache.path())).is_ok()
        });
        fs::write(path, sound).unwrap();
    }
}
