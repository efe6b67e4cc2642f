//! Builds the metadata of imported GGUF files: llama.cpp's keys, and a few of glanced's own.

use super::Precision;
use crate::model::{
    Checkpoint, ImageFacts, ModelError,
    checkpoint::{CheckpointConfig, Family, GgufTokenType, Layer, TokenizerData},
    facts::{filter_name, key},
    gguf::{Header, Value},
};

fn general(architecture: &str, kind: &str, precision: Precision) -> Header {
    let mut header = Header::default();
    header.set("general.architecture", architecture);
    header.set("general.type", kind);
    header.set("general.file_type", precision.file_type);
    header.set("general.quantization_version", 2u32);
    header
}

pub fn decoder(checkpoint: &Checkpoint, precision: Precision) -> Result<Header, ModelError> {
    let (family, text) = (checkpoint.config.family, &checkpoint.config.decoder);
    let (architecture, splitting_rule) = match family {
        Family::Idefics3 => ("llama", "smollm"),
        Family::Lfm2 => ("lfm2", "lfm2"),
    };
    let mut header = general(architecture, "model", precision);
    let mut set = |key: &str, value: Value| header.set(format!("{architecture}.{key}"), value);
    set("block_count", (text.layers.len() as u32).into());
    set("context_length", text.context.into());
    set("embedding_length", text.width.into());
    set("feed_forward_length", text.mlp_width.into());
    set("vocab_size", text.vocabulary.into());
    set("attention.head_count", text.heads.into());
    set("attention.layer_norm_rms_epsilon", text.norm_eps.into());
    set("rope.freq_base", text.rope_base.into());
    match family {
        Family::Idefics3 => {
            set("attention.head_count_kv", text.kv_heads.into());
            for key in ["attention.key_length", "attention.value_length", "rope.dimension_count"] {
                set(key, text.head_size.into());
            }
        }
        Family::Lfm2 => {
            // A zero here is the only record that a layer is a convolution.
            let kv_heads = |layer: &Layer| if *layer == Layer::Conv { 0 } else { text.kv_heads as i32 };
            set("attention.head_count_kv", Value::Integers(text.layers.iter().map(kv_heads).collect()));
            set("shortconv.l_cache", text.conv_kernel.into());
        }
    }
    header.set("tokenizer.chat_template", checkpoint.chat_template()?);
    header.set("tokenizer.ggml.pre", splitting_rule);
    set_tokenizer(&mut header, checkpoint.tokenizer()?);
    Ok(header)
}

fn set_tokenizer(header: &mut Header, tokenizer: TokenizerData) {
    let TokenizerData { tokens, merges, bos, eos, unknown, padding } = tokenizer;
    let code = |kind| match kind {
        GgufTokenType::Normal => 1,
        GgufTokenType::Control => 3,
        GgufTokenType::Added => 4,
        GgufTokenType::Filler => 5,
    };
    let (tokens, kinds): (Vec<String>, Vec<i32>) =
        tokens.into_iter().map(|(text, kind)| (text, code(kind))).unzip();
    header.set("tokenizer.ggml.model", "gpt2");
    header.set("tokenizer.ggml.tokens", tokens);
    header.set("tokenizer.ggml.token_type", kinds);
    header.set("tokenizer.ggml.merges", merges);
    for (role, id) in [("bos", bos), ("eos", Some(eos)), ("unknown", unknown), ("padding", padding)] {
        if let Some(id) = id {
            header.set(format!("tokenizer.ggml.{role}_token_id"), id);
        }
    }
}

pub fn projector(config: &CheckpointConfig, precision: Precision) -> Header {
    let tower = &config.tower;
    let mut header = general("clip", "mmproj", precision);
    header.set("clip.has_vision_encoder", true);
    header.set("clip.use_gelu", true);
    header.set("clip.vision.patch_size", tower.patch);
    header.set("clip.vision.projection_dim", config.decoder.width);
    header.set("clip.vision.embedding_length", tower.width);
    header.set("clip.vision.feed_forward_length", tower.mlp_width);
    header.set("clip.vision.block_count", tower.layers);
    header.set("clip.vision.attention.head_count", tower.heads);
    header.set("clip.vision.attention.layer_norm_epsilon", tower.norm_eps);
    header.set("clip.vision.image_mean", vec![0.5f32; 3]);
    header.set("clip.vision.image_std", vec![0.5f32; 3]);
    header.set(key::MERGE, config.projector.merge);
    if let ImageFacts::Idefics3 { tile, longest_edge, .. } = config.images {
        header.set("clip.projector_type", "idefics3");
        header.set("clip.vision.image_size", tile);
        header.set(key::LONGEST_EDGE, longest_edge);
    }
    if let ImageFacts::Lfm2(images) = &config.images {
        header.set("clip.projector_type", "lfm2");
        header.set("clip.vision.image_size", tower.table_side * tower.patch);
        header.set(key::FILTER, filter_name(images.filter));
        header.set(key::MIN_TILES, if images.splitting { images.min_tiles } else { 1 });
        header.set(key::MAX_TILES, if images.splitting { images.max_tiles } else { 1 });
        header.set(key::TILE, images.tile);
        header.set(key::TOLERANCE, images.tolerance as f32);
        header.set(key::MIN_TOKENS, images.min_tokens);
        header.set(key::MAX_TOKENS, images.max_tokens);
        header.set(key::THUMBNAIL, images.thumbnail);
    }
    header
}
