//! Tests of the MLX engine alone. `engine::tests` compares both engines with transformers.

mod memory;

use mlx_rs::Dtype;
use serde_json::from_value;

use super::*;
use crate::{
    engine::tests::{append, best, distance},
    infer::InferSettings,
    model::{PromptStyle, Token, Weights},
    testing::{self, Loaded, formula, messages, read_fixture, size, tiny},
};

fn as_saved(model: &str) -> InferSettings {
    let mut settings = tiny(model, EngineKind::Mlx);
    settings.model.quant = None;
    settings
}

fn checkpoint(model: &str) -> Checkpoint {
    match testing::files(&as_saved(model)).weights {
        Weights::Safetensors { checkpoint, .. } => checkpoint,
        other => panic!("{other:?}"),
    }
}

fn open(checkpoint: &Checkpoint, in_f32: bool) -> Mlx {
    load(checkpoint, in_f32, EngineOptions { threads: 1, context: 8192, sequences: 128 }).unwrap()
}

#[test]
fn quantised_checkpoints_give_the_tokens_of_mlx_vlm() {
    for model in ["lfm2-4bit", "lfm2-8bit"] {
        let case = read_fixture(&format!("{model}/reference.json"));
        let view = formula(size(&case["size"]), case["seed"].as_u64().unwrap() as u32);
        let messages = messages(&case["messages"], [view.clone()]);
        let style = PromptStyle { detail: Default::default(), conversation: false };
        let tokens: Vec<Token> = from_value(case["tokens"].clone()).unwrap();
        let rows: Vec<Logits> = from_value(case["f32_logits"].clone()).unwrap();
        // Only f32 can be exact. In BF16 a near tie may fall either way, and on a CPU the quantised
        // product of MLX 0.32.2 rounds about ten times as much as that of mlx-vlm's 0.32.5.
        let rounding = 3.0 * case["bf16_error"].as_f64().unwrap() as f32;

        for (settings, tolerance) in [(tiny(model, EngineKind::Mlx), 1e-4), (as_saved(model), rounding)] {
            let name = format!("{model} with quant {:?}", settings.model.quant);
            let Loaded { mut engine, prompter } = testing::load(&settings);
            let prompt: Vec<Token> = from_value(case["prompt_ids"].clone()).unwrap();
            assert_eq!(prompter.spell_out(&messages, style).0, prompt, "{name}");
            let features = engine.encode(std::slice::from_ref(&view), &CancellationToken::new());
            let features = features.unwrap().unwrap().remove(0);
            let sequence = engine.fork(None).unwrap();
            let mut logits = Vec::new();
            for segment in prompter.prompt(&messages, style).unwrap() {
                logits = append(&mut *engine, &sequence, &segment.tokens, segment.view.map(|_| &features));
            }
            for (step, &token) in tokens.iter().enumerate() {
                if let Some(error) = rows.get(step).map(|row| distance(&logits, row)) {
                    println!("{name}: logits differ by {error:.1e}");
                    assert!(error < tolerance, "{name}: logits differ by {error}");
                }
                let shortfall = logits[best(&logits) as usize] - logits[token as usize];
                println!("{name}: token {step} is {shortfall} behind the best");
                assert!(shortfall < tolerance, "{name}: token {step} differs");
                logits = append(&mut *engine, &sequence, &[token], None);
            }
        }
    }
}

/// One f32 array would promote all later ones, so checking each stage's output covers every layer.
#[test]
fn the_dtype_of_the_checkpoint_is_kept() {
    for (model, in_f32, dtype) in [
        ("lfm2-norm", false, Dtype::Bfloat16),
        ("lfm2-4bit", false, Dtype::Bfloat16),
        ("lfm2-8bit", false, Dtype::Bfloat16),
        ("lfm2-4bit", true, Dtype::Float32),
    ] {
        let mut engine = open(&checkpoint(model), in_f32);
        let patches = engine.tower.run(&[&formula((64, 32), 1)], &CancellationToken::new()).unwrap().unwrap();
        let tokens = engine.projector.run(&patches).unwrap();
        let view = Features { grid: (2, 1), rows: arrays::read_rows(&tokens).unwrap().remove(0) };
        let inputs = engine.decoder.embed(&[30], Some(&view)).unwrap();
        let recurrent = engine.decoder.zero_recurrent_state().unwrap();
        let mut batch =
            [ActiveSequence { rows: 0..3, attention: engine.kv_cache.extend(None, 3).unwrap(), recurrent }];
        let hidden = engine.decoder.run(&inputs, &mut batch, &mut engine.kv_cache).unwrap();
        let logits = engine.decoder.logits(&hidden, &[2]).unwrap();
        let state = engine.kv_cache.arrays(&batch[0].attention).iter().chain(&batch[0].recurrent);
        for (index, array) in [&patches, &tokens, &hidden, &logits].into_iter().chain(state).enumerate() {
            assert_eq!(array.dtype(), dtype, "{model}, array {index}");
        }
    }
}

#[test]
fn misshapen_input_is_an_error() {
    let checkpoint = checkpoint("lfm2-plain");
    for size in [(8, 8), (40, 32), (48, 32), (16, 16)] {
        let encoded = open(&checkpoint, true).encode(&[formula(size, 1)], &CancellationToken::new());
        assert!(encoded.is_err(), "{size:?}");
    }
    let narrow = Features { grid: (2, 2), rows: vec![0.0; 12] };
    for (tokens, view, outputs) in [(&[512][..], None, 1), (&[30], None, 2), (&[30], Some(&narrow), 1)] {
        let mut engine = open(&checkpoint, true);
        let sequence = &engine.fork(None).unwrap();
        assert!(engine.feed(&[Feed { sequence, tokens, view, outputs }]).is_err(), "{tokens:?}");
    }
}
