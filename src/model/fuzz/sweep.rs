//! Removes each key and tensor of a GGUF pair in turn, or changes its size or type.

use std::{fs, path::Path};

use tempfile::TempDir;

use super::answers;
use crate::{
    fuzz,
    model::{
        EngineKind,
        files::tests::{choice, load, loading, pair},
        gguf::{GgmlType, Header, TensorInfo, Value, Writer},
    },
    testing::fixture,
};

/// The step between cases. It is a prime above their number, so a short run spreads out and a long one visits
/// every case.
const STRIDE: u64 = 7919;

/// Optional keys that llama.cpp reads. Each entry has the file's index, a key prefix (`%` stands for the
/// architecture), a value of the keys' type, and the key suffixes.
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

#[derive(Debug)]
enum Damage {
    Key(String, Option<Value>),
    Tensor(String, Option<TensorInfo>),
}

impl Damage {
    fn apply(&self, mut header: Header) -> Header {
        match self {
            Self::Key(key, value) => {
                header.values.remove(key);
                header.values.extend(value.clone().map(|value| (key.clone(), value)));
            }
            Self::Tensor(name, tensor) => {
                header.tensors.retain(|tensor| tensor.name != *name);
                header.tensors.extend(tensor.clone());
            }
        }
        header
    }

    /// Lists every case for one header. File 0 is the decoder, and file 1 the projector.
    fn all(file: usize, header: &Header) -> Vec<Self> {
        let architecture: &str = header.get("general.architecture").unwrap();
        let mut values = header.values.clone();
        let mut all: Vec<_> = values.keys().map(|key| Self::Key(key.clone(), None)).collect();
        for (_, start, value, ends) in OPTIONAL.iter().filter(|optional| optional.0 == file) {
            for end in ends.split(' ') {
                values.entry(start.replace('%', architecture) + end).or_insert(value.clone());
            }
        }
        for (key, value) in values {
            all.extend(other_values(&value).into_iter().map(|value| Self::Key(key.clone(), Some(value))));
        }
        for tensor in &header.tensors {
            let others = other_tensors(tensor).map(Some).chain([None]);
            all.extend(others.map(|other| Self::Tensor(tensor.name.clone(), other)));
        }
        all
    }
}

/// Values at the edges of this one's type, and one of another type.
fn other_values(value: &Value) -> Vec<Value> {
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
        Value::U16(_) | Value::I32(_) | Value::Skipped => vec![0.into(), i32::MAX.into(), 1u32.into()],
    }
}

fn other_tensors(tensor: &TensorInfo) -> impl Iterator<Item = TensorInfo> {
    let longer = [&[tensor.shape[0] * 2], &tensor.shape[1..]].concat();
    let retyped =
        [GgmlType::F16, GgmlType::BF16, GgmlType::Q8_0].map(|kind| TensorInfo { kind, ..tensor.clone() });
    let others = retyped.into_iter().chain([TensorInfo { shape: longer, ..tensor.clone() }]);
    others.filter(move |other| other != tensor && other.kind.bytes(&other.shape).is_some())
}

/// Writes a GGUF file with this header, in which every weight is zero.
fn write(path: &Path, header: &Header) {
    let mut file = Vec::new();
    let mut writer = Writer::start(&mut file, header).unwrap();
    for tensor in &header.tensors {
        writer.data(&vec![0; tensor.kind.bytes(&tensor.shape).unwrap() as usize]).unwrap();
        writer.end_tensor().unwrap();
    }
    fs::write(path, file).unwrap();
}

fn sweep(name: &str) {
    let folder = TempDir::new().unwrap();
    let valid = pair(load(&choice(fixture(name), None, EngineKind::Llama), &loading(folder.path())).unwrap());
    let valid = valid.map(|path| Header::open(&path).unwrap());
    let paths = ["decoder.gguf", "mmproj.gguf"].map(|name| folder.path().join(name));
    let restore = |file: usize| write(&paths[file], &valid[file]);
    (0..2).for_each(restore);
    assert!(answers(&paths[0]), "the sound pair was refused");

    let cases_of =
        |file: usize| Damage::all(file, &valid[file]).into_iter().map(move |damage| (file, damage));
    let cases: Vec<_> = (0..2).flat_map(cases_of).collect();
    let (count, mut outcomes) = (cases.len() as u64, [0; 2]);
    for (seed, _) in fuzz::rounds(100).take(cases.len()) {
        let (file, damage) = &cases[(seed % count * STRIDE % count) as usize];
        println!("{:.140}", format!("{damage:?}"));
        write(&paths[*file], &damage.apply(valid[*file].clone()));
        outcomes[usize::from(answers(&paths[0]))] += 1;
        restore(*file);
    }
    println!("of {count} cases, {} answered and {} were refused", outcomes[1], outcomes[0]);
    assert!(outcomes[0] > 0, "no damage was noticed");
}

#[test]
fn fuzz_each_part_of_lfm2() {
    sweep("lfm2-norm");
}

#[test]
fn fuzz_each_part_of_qwen() {
    sweep("qwen35");
}
