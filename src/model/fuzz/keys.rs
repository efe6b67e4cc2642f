//! Each key of a GGUF pair in turn: missing, zero, huge, or of another type.

use std::{fs, path::Path};

use tempfile::TempDir;

use super::answers;
use crate::{
    fuzz,
    model::{
        EngineKind,
        files::tests::{choice, fixture, load, pair, task},
        gguf::{Header, Value, Writer},
    },
};

/// What llama.cpp reads from the decoder and mtmd from the projector, though a file may well lack
/// it. Each is named by how it starts, with `%` for the architecture, and has a value of its type.
const OPTIONAL: [(usize, &str, Value, &str); 8] = [
    (0, "%.", Value::Bool(true), "attention.causal rope.scaling.finetuned"),
    (
        0,
        "%.",
        Value::U32(1),
        "attention.key_length attention.key_length_swa attention.sliding_window attention.value_length \
         attention.value_length_swa classifier.pooling_type embedding_length_out expert_count \
         expert_group_count expert_group_used_count expert_used_count nextn_predict_layers pooling_type \
         rope.dimension_count rope.dimension_count_swa rope.scaling.original_context_length vocab_size",
    ),
    (0, "%.rope.", Value::F32(1.0), "scale_linear scaling.alpha scaling.attn_factor scaling.factor"),
    (0, "tokenizer.ggml.", Value::Bool(true), "add_bos_token add_eos_token add_space_prefix"),
    (0, "tokenizer.ggml.", Value::U32(1), "eom_token_id eot_token_id mask_token_id scores suppress_tokens"),
    (1, "clip.", Value::Bool(true), "has_audio_encoder use_silu"),
    (1, "clip.", Value::U32(1), "minicpmv_query_num minicpmv_version"),
    (
        1,
        "clip.vision.",
        Value::U32(1),
        "attention.head_count_kv attention.head_dim feature_layer image_grid_pinpoints image_max_pixels \
         image_min_pixels n_wa_pattern preproc_image_size spatial_merge_size",
    ),
];

/// Values at the edges of this one's type, and one of another type.
fn spoilt(value: &Value) -> Vec<Value> {
    match value {
        Value::U32(_) => vec![0u32.into(), 1u32.into(), 65_536u32.into(), u32::MAX.into(), "1".into()],
        Value::F32(_) => vec![0f32.into(), f32::MAX.into(), f32::NAN.into(), 1u32.into()],
        Value::Bool(_) => vec![false.into(), true.into(), 1u32.into()],
        Value::Text(_) => vec!["".into(), "x".repeat(100_000).into(), 1u32.into()],
        Value::Integers(all) => {
            let filled = [0, 1, -1, i32::MAX].map(|number| vec![number; all.len()].into());
            [&filled[..], &[Value::Integers(vec![]), 1u32.into(), vec![1f32; all.len()].into()]].concat()
        }
        Value::Reals(all) => {
            let filled = [0.0, f32::MAX].map(|number| vec![number; all.len()].into());
            [&filled[..], &[Value::Reals(vec![]), 1f32.into(), vec![1; all.len()].into()]].concat()
        }
        Value::Texts(all) => {
            let (halved, blank) = (all[..all.len() / 2].to_vec(), vec![String::new(); all.len()]);
            vec![Value::Texts(vec![]), halved.into(), blank.into(), "x".into(), vec![1; all.len()].into()]
        }
        Value::I32(_) | Value::Skipped => vec![0.into(), i32::MAX.into(), 1u32.into()],
    }
}

/// A file's header, and its tensors' data.
fn split(path: &Path) -> (Header, Vec<u8>) {
    let whole = fs::read(path).unwrap();
    let mut rest = whole.as_slice();
    let header = Header::read(&mut rest, whole.len() as u64).unwrap();
    (header, whole[(whole.len() - rest.len()).next_multiple_of(32)..].to_vec())
}

fn join(path: &Path, header: &Header, data: &[u8]) {
    let mut file = Vec::new();
    Writer::start(&mut file, header).unwrap().data(data).unwrap();
    fs::write(path, file).unwrap();
}

fn sweep(name: &str) {
    let folder = TempDir::new().unwrap();
    let sound = pair(load(&choice(fixture(name), None, EngineKind::Llama), &task(folder.path())).unwrap());
    let sound = sound.map(|path| split(&path));
    let paths = ["decoder.gguf", "mmproj.gguf"].map(|name| folder.path().join(name));
    let restore = |file: usize| join(&paths[file], &sound[file].0, &sound[file].1);
    (0..2).for_each(restore);
    assert!(answers(&paths[0]), "the sound pair was refused");

    let architecture: &str = sound[0].0.get("general.architecture").unwrap();
    let mut cases = Vec::new();
    for (file, (header, _)) in sound.iter().enumerate() {
        let mut values = header.values.clone();
        cases.extend(values.keys().map(|key| (file, key.clone(), None)));
        for (_, start, value, ends) in OPTIONAL.iter().filter(|optional| optional.0 == file) {
            for end in ends.split(' ') {
                values.entry(start.replace('%', architecture) + end).or_insert(value.clone());
            }
        }
        for (key, value) in values {
            cases.extend(spoilt(&value).into_iter().map(|value| (file, key.clone(), Some(value))));
        }
    }

    let mut outcomes = [0; 2];
    for (seed, _) in fuzz::rounds(cases.len() as u64).take(cases.len()) {
        let (file, key, value) = cases[seed as usize % cases.len()].clone();
        println!("FUZZ_SEED={seed}: {name}, {key} = {:.40}", format!("{value:?}"));
        let mut header = sound[file].0.clone();
        header.values.remove(&key);
        header.values.extend(value.map(|value| (key, value)));
        join(&paths[file], &header, &sound[file].1);
        outcomes[usize::from(answers(&paths[0]))] += 1;
        restore(file);
    }
    println!("of {} cases, {} answered and {} were refused", cases.len(), outcomes[1], outcomes[0]);
    assert!(outcomes[0] > 0, "no damage was noticed");
}

#[test]
fn fuzz_each_key_of_lfm2() {
    sweep("lfm2-plain");
}

#[test]
fn fuzz_each_key_of_qwen() {
    sweep("qwen35");
}
