use anyhow::Result;
use tempfile::TempDir;

use super::*;
use crate::{
    model::{
        EngineKind,
        files::tests::{choice, load, loading, pair},
        gguf::{GgmlType, Value},
    },
    picture::Filter,
    testing::fixture,
};

fn headers(name: &str) -> [Header; 2] {
    let cache = TempDir::new().unwrap();
    let files = load(&choice(fixture(name), None, EngineKind::Llama), &loading(cache.path()));
    pair(files.unwrap()).map(|path| Header::open(&path).unwrap())
}

fn read([text, tower]: &[Header; 2]) -> Result<ImageFacts> {
    decoder::chat_template(text)?;
    projector::read(tower, &decoder::DecoderFacts::read(text)?)
}

#[test]
fn qwen_keeps_state_for_its_delta_nets() {
    let pair = headers("qwen35");
    assert_eq!(read(&pair).unwrap(), ImageFacts::Qwen { token_side: 32 });
    let shape = decoder::DecoderFacts::read(&pair[0]).unwrap();
    // Three layers, each with three rows of 256 and four states of 32 by 32.
    assert_eq!(shape.recurrent_bytes, 3 * (3 * 256 + 4 * 32 * 32) * 4);
    assert_eq!(shape.attention_bytes_per_token, 2 * 2 * 32 * 2);
}

#[test]
fn files_without_image_settings_are_told_by_their_shapes() {
    let images = |name, width, vocabulary| {
        let [text, mut tower] = headers(name);
        tower.values.retain(|key, _| !["glanced", "preproc", "resize"].iter().any(|it| key.contains(it)));
        for tensor in tower.tensors.iter_mut().filter(|tensor| tensor.name.starts_with("mm.2.")) {
            tensor.shape[0] = u64::from(width);
        }
        let shape =
            decoder::DecoderFacts { width, vocabulary, ..decoder::DecoderFacts::read(&text).unwrap() };
        let ImageFacts::Lfm2(it) = projector::read(&tower, &shape).unwrap() else { panic!("not LFM2") };
        (it.filter, it.min_tiles, it.thumbnail)
    };
    assert_eq!(images("lfm2-plain", 1024, 65_536), (Filter::Bilinear, 2, true), "LFM2.5-VL-450M");
    assert_eq!(images("lfm2-plain", 2048, 128_000), (Filter::Bicubic, 1, true), "LFM2.5-VL-3B");
    assert_eq!(images("lfm2-norm", 1024, 65_536), (Filter::Bicubic, 2, false), "LFM2-VL-450M");
}

#[test]
fn a_decoder_that_was_joined_from_parts_is_whole() {
    let mut pair = headers("qwen35");
    pair[0].set("split.count", Value::U16(0));
    read(&pair).unwrap();
}

#[test]
fn refuses_what_llama_cpp_would_abort_on() {
    let clean = headers("lfm2-plain");
    let refused = |spoil: &dyn Fn(&mut [Header; 2]), expected: &str| {
        let mut pair = clean.clone();
        spoil(&mut pair);
        let error = format!("{:#}", read(&pair).expect_err(expected));
        assert!(error.contains(expected), "{error}");
    };
    for (file, key, value, expected) in [
        (0, "general.architecture", Value::from("gemma3"), "\"gemma3\" is not supported"),
        (0, "split.count", Value::U16(2), "split into parts"),
        (0, "tokenizer.chat_template", "".into(), "no chat template"),
        (0, "tokenizer.ggml.tokens", Value::Texts(vec!["a".into(), "a\0b".into()]), "twice"),
        (0, "lfm2.block_count", 600u32.into(), "layers in a model"),
        (0, "lfm2.expert_used_count", 2u32.into(), "expert_used_count"),
        (0, "lfm2.rope.scaling.type", "other".into(), "RoPE"),
        (0, "lfm2.attention.value_length", 16u32.into(), "head sizes"),
        (0, "lfm2.attention.head_count_kv", vec![0, 0, 3, 0].into(), "head counts"),
        (0, "lfm2.shortconv.l_cache", 1u32.into(), "conv kernel"),
        (1, "clip.projector_type", "idefics3".into(), "needs its own"),
        (1, "clip.use_gelu", 1u32.into(), "wrong type"),
        (1, "clip.vision.attention.head_count", 5u32.into(), "sizes are impossible"),
        (1, "clip.vision.patch_size", 14u32.into(), "v.patch_embd.weight"),
        (1, key::MERGE, 4u32.into(), "mm.1.weight"),
        (1, key::MIN_TILES, 11u32.into(), "image settings"),
    ] {
        refused(&|pair| pair[file].set(key, value.clone()), expected);
    }
    refused(&|[_, tower]| tower.tensors.retain(|it| it.name != "v.blk.1.attn_k.weight"), "lacks the tensor");
    refused(&|[_, tower]| tower.tensors[0].name = "v.pre_ln.weight".to_owned(), "not a plain SigLIP");
    refused(&|[text, _]| text.tensors.iter_mut().for_each(|it| it.kind = GgmlType::F16), "must be F32");
    let narrow = |tensor: &mut crate::model::gguf::TensorInfo| tensor.shape[0] = 64;
    refused(
        &|[_, tower]| tower.tensors.iter_mut().filter(|it| it.name.starts_with("mm.2.")).for_each(narrow),
        "64 wide and the decoder 128",
    );
}

#[test]
fn refuses_the_damage_with_which_fuzzing_ended_the_daemon() {
    let clean = headers("qwen35");
    for (file, key, value, expected) in [
        (0, "qwen35.rope.dimension_sections", Value::from(vec![70_000, 3, 2, 0]), "RoPE sections"),
        (0, "qwen35.rope.dimension_sections", vec![-5, 3, 2, 0].into(), "RoPE sections"),
        (0, "qwen35.attention.layer_norm_rms_epsilon", (-1f32).into(), "cannot be -1"),
        (1, "clip.vision.attention.layer_norm_epsilon", f32::NAN.into(), "cannot be NaN"),
        (1, "clip.vision.block_count", 0u32.into(), "sizes are impossible"),
    ] {
        let mut pair = clean.clone();
        pair[file].set(key, value);
        assert!(read(&pair).expect_err(key).to_string().contains(expected), "{key}");
    }
    let [text, mut tower] = clean;
    tower.tensors.retain(|tensor| tensor.name != "v.blk.0.attn_qkv.bias");
    assert!(read(&[text, tower]).unwrap_err().to_string().contains("attn_qkv.bias"));
}

#[test]
fn no_value_of_any_key_causes_a_panic() {
    let values = [0, 1, 3, 1 << 16, u32::MAX].map(Value::U32);
    for clean in [headers("lfm2-norm"), headers("qwen35")] {
        let mut refusals = 0;
        for (file, header) in clean.iter().enumerate() {
            for key in header.values.keys() {
                for value in values.iter().chain([&Value::Skipped, &Value::Integers(vec![-1; 4])]) {
                    let mut pair = clean.clone();
                    pair[file].set(key, value.clone());
                    refusals += usize::from(read(&pair).is_err());
                }
            }
        }
        assert!(refusals > 100, "{refusals}");
    }
}
