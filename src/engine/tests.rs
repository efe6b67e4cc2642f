//! Compares every engine with what transformers computes. tests/fixtures/README.md describes the data.

use std::any::Any;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::*;
use crate::{
    model::{EngineKind, PromptStyle, Token},
    testing::{Loaded, formula, load, messages, read_fixture, size, tiny},
};

/// The logits have a standard deviation near 1. llama.cpp keeps keys and values in 16 bits, and looks
/// its GELU up in a 16-bit table, which costs up to 4e-3. The tolerance is half of the least gap
/// between a greedy token and the next, so no error within it can change a token.
const LLAMA_TOLERANCE: f32 = 0.015;
/// A GPU multiplies F32 with fewer bits. The greedy tokens must still be equal.
const GPU_TOLERANCE: f32 = 0.05;

impl dyn Engine {
    /// Measures the memory that all sequences really hold, to check the prefix cache's accounting.
    pub fn state_bytes(&self) -> usize {
        let engine: &dyn Any = self;
        #[cfg(feature = "mlx")]
        if let Some(engine) = engine.downcast_ref::<mlx::Mlx>() {
            return engine.state_bytes();
        }
        engine.downcast_ref::<llama::Llama>().unwrap().state_bytes()
    }
}

#[test]
fn llama_matches_transformers() {
    for model in ["lfm2-plain", "lfm2-norm", "qwen35"] {
        matches_transformers(model, EngineKind::Llama, LLAMA_TOLERANCE);
    }
}

#[test]
fn pixels_that_fill_no_patch_are_not_seen() {
    let engine = &mut *load(&tiny("lfm2-plain", EngineKind::Llama)).engine;
    let mut encode = |view| engine.encode(&[view], &CancellationToken::new());
    let view = formula((64, 32), 1);
    assert_eq!(encode(view.pad((70, 47), (0, 0), [255; 3])).unwrap(), encode(view.clone()).unwrap());
    assert!(encode(view.pad((80, 32), (0, 0), [255; 3])).is_err(), "half a token is left over");
}

#[cfg(feature = "mlx")]
#[test]
fn mlx_matches_transformers() {
    for model in ["lfm2-plain", "lfm2-norm"] {
        matches_transformers(model, EngineKind::Mlx, 1e-4);
    }
}

fn numbers<T: serde::de::DeserializeOwned>(list: &Value) -> Vec<T> {
    serde_json::from_value(list.clone()).unwrap()
}

pub fn distance(ours: &[f32], theirs: &[f32]) -> f32 {
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

pub fn best(logits: &[f32]) -> Token {
    (0..).zip(logits).max_by(|a, b| a.1.total_cmp(b.1)).unwrap().0
}

pub fn append(
    engine: &mut dyn Engine,
    sequence: &Sequence,
    tokens: &[Token],
    view: Option<&Features>,
) -> Logits {
    engine.feed(&[Feed { sequence, tokens, view, outputs: 1 }]).unwrap().remove(0).remove(0)
}

fn matches_transformers(model: &str, kind: EngineKind, tolerance: f32) {
    let Loaded { mut engine, prompter } = load(&tiny(model, kind));
    let engine = &mut *engine;
    let tolerance = if kind == EngineKind::Llama && engine.capacity().batch_limits == BatchLimits::GPU {
        GPU_TOLERANCE
    } else {
        tolerance
    };
    for case in read_fixture(&format!("{model}/reference.json"))["cases"].as_array().unwrap() {
        let name = format!("{model}, {}", case["name"]);
        let images = case["images"].as_array().unwrap();
        let messages =
            messages(&case["messages"], images.iter().map(|image| formula(size(&image["size"]), 0)));
        let style = PromptStyle { detail: Default::default(), conversation: false };
        assert_eq!(prompter.spell_out(&messages, style).0, numbers::<Token>(&case["prompt_ids"]), "{name}");

        let drawn = |view: &Value| formula(size(&view["size"]), view["seed"].as_u64().unwrap() as u32);
        let views: Vec<_> =
            images.iter().flat_map(|image| image["views"].as_array().unwrap()).map(drawn).collect();
        let mut features = engine.encode(&views, &CancellationToken::new()).unwrap().unwrap().into_iter();
        let sequence = engine.fork(None).unwrap();
        let mut logits = Vec::new();
        for segment in prompter.prompt(&messages, style).unwrap() {
            let view = segment.view.map(|_| features.next().unwrap());
            logits = append(engine, &sequence, &segment.tokens, view.as_ref());
        }

        let (rows, mut worst) = (numbers::<Vec<f32>>(&case["logits"]), 0f32);
        let mut tokens = Vec::new();
        for step in 0..32 {
            worst = worst.max(rows.get(step).map_or(0.0, |row| distance(&logits, row)));
            tokens.push(best(&logits));
            logits = append(engine, &sequence, &tokens[step..], None);
        }
        println!("{name} on {kind}: logits differ by at most {worst:.1e}");
        assert!(worst < tolerance, "{name}: logits differ by {worst}");
        assert_eq!(tokens, numbers::<Token>(&case["tokens"]), "{name}");
        engine.release(sequence);
    }
}

crate::testing::on_tiny_models!(
    the_cuts_of_a_prompt_do_not_matter,
    forks_and_batches_keep_sequences_apart,
    other_sequences_do_not_alter_one_bit,
    a_view_has_the_same_features_in_any_batch,
);

async fn the_cuts_of_a_prompt_do_not_matter(settings: crate::infer::InferSettings) {
    let engine = &mut *load(&settings).engine;
    let tokens: Vec<Token> = (30..54).collect();
    let [whole, ones, twos] = [tokens.len(), 1, 2].map(|length| {
        let sequence = engine.fork(None).unwrap();
        tokens.chunks(length).map(|chunk| append(engine, &sequence, chunk, None)).last().unwrap()
    });
    let sequence = engine.fork(None).unwrap();
    let feed = |(tokens, outputs)| Feed { sequence: &sequence, tokens, view: None, outputs };
    let joined = engine.feed(&[(&tokens[..5], 0), (&tokens[5..], 1)].map(feed)).unwrap();
    assert!(joined[0].is_empty() && distance(&whole, &joined[1][0]) < LLAMA_TOLERANCE);
    assert!(distance(&whole, &ones) < LLAMA_TOLERANCE && distance(&whole, &twos) < LLAMA_TOLERANCE);
}

async fn forks_and_batches_keep_sequences_apart(settings: crate::infer::InferSettings) {
    let engine = &mut *load(&settings).engine;
    let (start, endings): (&[Token], [&[Token]; 3]) = (&[30, 31, 32, 33], [&[40], &[50, 51, 52], &[60, 61]]);
    let trunk = engine.fork(None).unwrap();
    append(engine, &trunk, start, None);
    let branches = endings.map(|_| engine.fork(Some(&trunk)).unwrap());
    engine.release(trunk);
    let feeds: Vec<_> = branches
        .iter()
        .zip(endings)
        .map(|(sequence, tokens)| Feed { sequence, tokens, view: None, outputs: tokens.len() })
        .collect();
    for (ending, rows) in endings.into_iter().zip(engine.feed(&feeds).unwrap()) {
        let alone = engine.fork(None).unwrap();
        append(engine, &alone, start, None);
        assert_eq!(rows.len(), ending.len());
        for (&token, row) in ending.iter().zip(rows) {
            assert!(distance(&row, &append(engine, &alone, &[token], None)) < LLAMA_TOLERANCE);
        }
        engine.release(alone);
    }
}

async fn other_sequences_do_not_alter_one_bit(settings: crate::infer::InferSettings) {
    let engine = &mut *load(&settings).engine;
    if engine.capacity().batch_limits == BatchLimits::GPU {
        return eprintln!("skipped: a GPU sums attention in blocks of the pool");
    }
    let prompt: Vec<Token> = (0..601).map(|at| 30 + at % 97).collect();
    // The first sequence is not released, so the second lies further into the KV cache.
    let [first, second] = [(); 2].map(|()| {
        let sequence = engine.fork(None).unwrap();
        [&prompt[..100], &prompt[100..], &[40]].map(|tokens| append(engine, &sequence, tokens, None))
    });
    assert_eq!(first, second);
}

async fn a_view_has_the_same_features_in_any_batch(settings: crate::infer::InferSettings) {
    let engine = &mut *load(&settings).engine;
    // The batch has two equal shapes, one rotated, one that needs padding, and one too short to join them.
    let sizes = [(96, 64), (32, 32), (64, 96), (160, 32), (96, 64)];
    let views: Vec<_> = (1..).zip(sizes).map(|(seed, size)| formula(size, seed)).collect();
    let cancel = CancellationToken::new();
    for (view, together) in views.iter().zip(engine.encode(&views, &cancel).unwrap().unwrap()) {
        let alone = engine.encode(std::slice::from_ref(view), &cancel).unwrap().unwrap().remove(0);
        assert_eq!((alone.grid, together.grid), ((view.width() / 32, view.height() / 32), alone.grid));
        assert!(distance(&alone.rows, &together.rows) < LLAMA_TOLERANCE);
    }
    // A graph that is used again must not keep the positions of other shapes.
    let [wide, tall] = [0, 2].map(|at| std::slice::from_ref(&views[at]));
    let [first, _, again] = [wide, tall, wide].map(|view| engine.encode(view, &cancel));
    assert_eq!(first, again);
    cancel.cancel();
    assert_eq!(engine.encode(&views, &cancel), Ok(None));
}
