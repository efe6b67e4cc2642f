//! Settings, requests and model files that come near llama.cpp's asserts, which end the process.

// Only the library's fuzz targets use the rest of this file.
#[allow(dead_code)]
#[path = "../../../src/fuzz/mutate.rs"]
mod mutate;

use std::{fs, path::Path};

use glanced::proto::{AskRequest, Detail, Image, Model};
use rand::{Rng, seq::IndexedRandom};
use tonic::Code;

use crate::support::{Daemon, Home, TINY_MODEL, assert_refused, question};

const QWEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/qwen35");

fn picture(width: u32, height: u32, image_tokens: u32) -> AskRequest {
    let pixels = (0..width * height * 3).map(|at| (at % 251) as u8).collect();
    let detail = Some(Detail { image_tokens: Some(image_tokens), tiles: Some(false) });
    AskRequest { detail, ..question("What is it, at 12:30?", vec![Image::from_rgb(width, height, pixels)]) }
}

async fn model(daemon: &Daemon) -> Model {
    daemon.status().await.model.unwrap()
}

#[tokio::test]
async fn any_context_and_any_number_of_threads_answer_or_refuse() {
    for name in [TINY_MODEL, QWEN] {
        for context in [1, 2, 127, 129, 257] {
            let home = Home::new();
            let daemon = home.daemon(name, &format!("context = {context}")).await;
            let mut filling = picture(64, 64, 4);
            filling.decoding.as_mut().map(|it| (it.max_tokens, it.min_tokens) = (Some(300), 300)).unwrap();
            match daemon.ask(filling).await {
                Ok(answer) => {
                    assert_eq!(answer.work.map(|it| it.prompt_tokens + it.answer_tokens), Some(context))
                }
                refused if context <= 2 => assert_refused(refused, Code::InvalidArgument, "`context`"),
                Err(error) => panic!("{context}: {error}"),
            }
        }
    }
    let home = Home::new().with_env("GLANCED_THREADS", "512");
    let mut daemon = home.daemon(TINY_MODEL, "").await;
    daemon.process.await_stderr("is ready").await;
    assert_eq!(model(&daemon).await.hardware.unwrap().threads as usize, num_cpus::get().min(512));
}

#[tokio::test]
async fn a_picture_of_any_shape_and_text_of_any_kind_answer_or_refuse() {
    for name in [TINY_MODEL, QWEN] {
        let home = Home::new();
        let daemon = home.daemon(name, "context = 1024").await;
        let shapes = [(1, 1), (1, 300), (31, 33), (20_000, 1)];
        let pictures = shapes.into_iter().flat_map(|(w, h)| [1, 3].map(|tokens| picture(w, h, tokens)));
        // The tokenizer recurses once for each character of a word.
        let words = ["a", " ", "7", "\n", "\0", "!", "é", "\u{10ffff}", "\u{fdd0}"];
        let texts = words.map(|word| format!("?{}", word.repeat(((256 << 10) - 1) / word.len())));
        for request in pictures.chain(texts.map(|text| question(&text, vec![]))) {
            if let Err(refusal) = daemon.ask(request).await {
                assert_eq!(refusal.code(), Code::InvalidArgument, "{refusal}");
            }
        }
    }
}

/// Finds each key's and tensor's name in a GGUF file, and the offset of the type, value or shape after it.
fn names(file: &[u8]) -> Vec<(String, usize)> {
    let named = |at: usize| {
        let length = usize::try_from(u64::from_le_bytes(*file[at..].first_chunk()?)).ok()?;
        let name = file.get(at + 8..)?.get(..length).filter(|_| (7..64).contains(&length))?;
        let plain =
            name.contains(&b'.') && name.iter().all(|it| it.is_ascii_alphanumeric() || b"._".contains(it));
        plain.then(|| (String::from_utf8_lossy(name).into_owned(), at + 8 + length))
    };
    (0..file.len().min(40_000)).filter_map(named).collect()
}

/// A daemon on a pair of GGUF files that a test may damage while no model is loaded.
struct Bench {
    home: Home,
    daemon: Daemon,
    sound: Vec<Vec<u8>>,
}

impl Bench {
    const FILES: [&str; 2] = ["model/decoder.gguf", "model/mmproj.gguf"];

    async fn start(name: &str) -> Self {
        let home = Home::new();
        let mut first = home.daemon(name, "").await;
        first.process.await_stderr("is ready").await;
        let read = |path: &String| fs::read(Path::new(path)).unwrap();
        let sound: Vec<_> = model(&first).await.files.iter().map(read).collect();
        let home = Home::new();
        Self::FILES.iter().zip(&sound).for_each(|(name, file)| home.write(name, file));
        Self { daemon: Self::daemon(&home).await, home, sound }
    }

    async fn daemon(home: &Home) -> Daemon {
        let mut daemon = home.daemon("./model", "context = 256\n[cache]\nprefixes = 0").await;
        daemon.process.await_stderr("is ready").await;
        daemon
    }

    /// Returns whether the model answered, or the daemon's last output if it died.
    async fn try_with(&mut self, index: usize, file: &[u8]) -> Result<bool, String> {
        self.daemon.unload().await;
        self.home.write(Self::FILES[index], file);
        let answered = self.daemon.ask(picture(64, 64, 4)).await.is_ok();
        let alive = self.daemon.client.unload_model(glanced::proto::UnloadModelRequest {}).await.is_ok();
        self.home.write(Self::FILES[index], &self.sound[index]);
        if alive {
            return Ok(answered);
        }
        let dead = std::mem::replace(&mut self.daemon, Self::daemon(&self.home).await).process.finish().await;
        Err(format!("{}: {}", dead.status, dead.stderr.split("prints the readings").last().unwrap()))
    }
}

#[tokio::test]
async fn fuzz_llama_cpp_with_damaged_files() {
    let mut findings = Vec::new();
    for name in [TINY_MODEL, QWEN] {
        let mut bench = Bench::start(name).await;
        let places: Vec<_> = bench.sound.iter().map(|file| names(file)).collect();
        let mut outcomes = [0; 2];
        for (seed, mut random) in mutate::rounds(20) {
            let index = seed as usize % 2;
            let (key, end) = places[index].choose(&mut random).unwrap();
            let mut file = bench.sound[index].clone();
            // The damage hits the name's last letter, or a field after it.
            let at = if random.random_bool(0.2) {
                end - 1
            } else {
                end + [4, 4, 4, 0, 7, 8, 12, 16, 20].choose(&mut random).unwrap()
            };
            mutate::overwrite(&mut file, at, &mut random);
            match bench.try_with(index, &file).await {
                Ok(answered) => outcomes[usize::from(answered)] += 1,
                Err(end) => findings.push(format!("FUZZ_SEED={seed}, near {key}: {end}")),
            }
        }
        println!("{} answered, {} refused", outcomes[1], outcomes[0]);
        assert!(outcomes[0] > 0, "no damage was noticed");
    }
    assert!(findings.is_empty(), "{}", findings.join("\n"));
}
