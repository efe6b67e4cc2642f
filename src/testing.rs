//! The models and pictures that tests in several modules share.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use image::{Rgb, RgbImage};
use serde_json::Value;

use crate::{
    engine::{self, BatchLimits, Engine, EngineOptions},
    infer::InferSettings,
    model::{self, EngineKind, FALLBACK_MODEL, Message, ModelChoice, ModelFiles, Part, Prompter, Role},
    picture::Picture,
};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Holds the configs, templates and tensor lists of published models, which are not ours to include.
pub fn published_models() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/models")
}

/// A tiny random model, unquantised so that only the engine's own rounding remains.
pub fn tiny(name: &str, engine: EngineKind) -> InferSettings {
    let quant = name.starts_with("lfm2").then(|| "F32".to_owned());
    settings(ModelChoice { name: fixture(name).display().to_string(), quant, engine })
}

pub fn smolvlm() -> InferSettings {
    settings(ModelChoice { name: FALLBACK_MODEL.to_owned(), quant: None, engine: EngineKind::Llama })
}

/// Uses one thread, because tests run in parallel. The batch limits are a CPU's on any device, so that counts of work
/// are the same everywhere.
fn settings(model: ModelChoice) -> InferSettings {
    InferSettings {
        model,
        threads: Some(1),
        batch_limits: Some(BatchLimits::CPU),
        max_tokens: 8,
        ..InferSettings::default()
    }
}

pub fn files(settings: &InferSettings) -> ModelFiles {
    // `resolve` blocks, which a test's own runtime would not allow.
    let resolve = || model::resolve(&settings.model, &|_| {}, &|| false).unwrap();
    thread::scope(|scope| scope.spawn(resolve).join().unwrap())
}

pub struct Loaded {
    pub engine: Box<dyn Engine>,
    pub prompter: Prompter,
}

/// Loads a model's engine and prompter alone, without the caches or the worker thread.
pub fn load(settings: &InferSettings) -> Loaded {
    let files = files(settings);
    let options = EngineOptions { threads: 1, context: settings.context, sequences: 8 };
    let (engine, vocabulary) = engine::load(&files, options).unwrap();
    Loaded { engine, prompter: Prompter::new(&files.facts, vocabulary.into(), usize::MAX).unwrap() }
}

pub fn read_fixture(name: &str) -> Value {
    serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap()
}

pub fn size(pair: &Value) -> (u32, u32) {
    serde_json::from_value(pair.clone()).unwrap()
}

/// A fixture's conversation, with these pictures in the places of its images.
pub fn messages(list: &Value, pictures: impl IntoIterator<Item = Picture>) -> Vec<Message> {
    let mut pictures = pictures.into_iter();
    let mut part = |part: &Value| match part["text"].as_str() {
        Some(text) => Part::Text(text.to_owned()),
        None => Part::Image(pictures.next().unwrap()),
    };
    let message = |message: &Value| Message {
        role: [Role::System, Role::User, Role::Assistant]
            .into_iter()
            .find(|r| message["role"] == r.name())
            .unwrap(),
        parts: message["content"].as_array().unwrap().iter().map(&mut part).collect(),
    };
    list.as_array().unwrap().iter().map(message).collect()
}

/// The picture that the fixtures' script draws for this size and seed.
pub fn formula((width, height): (u32, u32), seed: u32) -> Picture {
    let level = |x: u32, y: u32, c: u32| {
        ((x / 24 + seed) * (y / 20 + 3 * c + 1) * 29 + x * (c + 1) + y * (3 - c) + 53 * seed) as u8
    };
    RgbImage::from_fn(width, height, |x, y| Rgb([0, 1, 2].map(|channel| level(x, y, channel)))).into()
}

/// Declares a module of tests for each tiny model on each engine that can run it. Every listed
/// function takes the model's settings.
macro_rules! on_tiny_models {
    ($($test:ident),+ $(,)?) => {
        $crate::testing::on_tiny_models!(@one lfm2_on_llama, "lfm2-plain", Llama, $($test),+);
        $crate::testing::on_tiny_models!(@one qwen_on_llama, "qwen35", Llama, $($test),+);
        #[cfg(feature = "mlx")]
        $crate::testing::on_tiny_models!(@one lfm2_on_mlx, "lfm2-plain", Mlx, $($test),+);
    };
    (@one $module:ident, $model:literal, $engine:ident, $($test:ident),+) => {
        mod $module {
            $(
                #[tokio::test]
                async fn $test() {
                    super::$test($crate::testing::tiny($model, $crate::model::EngineKind::$engine)).await;
                }
            )+
        }
    };
}
pub(crate) use on_tiny_models;
