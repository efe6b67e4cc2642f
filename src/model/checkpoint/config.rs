//! Reads `config.json` into one form, whichever version of transformers or MLX wrote it.

mod images;
mod vision;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde_json::Value;

pub use self::vision::{Family, ProjectorConfig, TowerConfig};
use super::json::{self, JsonSettings};
use crate::{
    limits,
    model::{ImageFacts, ModelError},
};

#[derive(Clone, Debug, PartialEq)]
pub struct CheckpointConfig {
    pub family: Family,
    pub decoder: DecoderConfig,
    pub tower: TowerConfig,
    pub projector: ProjectorConfig,
    pub quantisation: Option<Quantisation>,
    pub images: ImageFacts,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DecoderConfig {
    pub vocabulary: u32,
    pub context: u32,
    pub width: u32,
    /// The real width of the MLP's tensors. LFM2's config states a number from which it is derived.
    pub mlp_width: u32,
    pub layers: Vec<Layer>,
    pub heads: u32,
    pub kv_heads: u32,
    pub head_size: u32,
    pub conv_kernel: u32,
    pub norm_eps: f32,
    pub rope_base: f32,
    /// Whether the embedding matrix also gives the logits.
    pub tied: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    Attention,
    Conv,
}

/// MLX's affine quantisation. It applies to exactly the modules that have `.scales`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantisation {
    pub bits: u32,
    pub group: u32,
}

impl CheckpointConfig {
    pub fn read(folder: &Path) -> Result<Self, ModelError> {
        let config = json::read(&folder.join("config.json"))?;
        let processor = json::read_optional(&folder.join("processor_config.json"))?;
        let preprocessor = json::read_optional(&folder.join("preprocessor_config.json"))?;
        Self::resolve(&config, &processor, &preprocessor).map_err(ModelError::unusable(folder))
    }

    pub(super) fn resolve(config: &Value, processor: &Value, preprocessor: &Value) -> Result<Self> {
        let top = JsonSettings(vec![config]);
        let family = match top.get::<String>(&["model_type"])?.as_str() {
            "lfm2_vl" | "lfm2-vl" => Family::Lfm2,
            "idefics3" | "smolvlm" => Family::Idefics3,
            other => bail!(
                "the architecture {other:?} is not supported: use LFM2-VL or SmolVLM, or Qwen3.5 as GGUF files"
            ),
        };
        let decoder = DecoderConfig::resolve(family, config)?;
        let tower = TowerConfig::resolve(family, config)?;
        let projector = ProjectorConfig::resolve(family, &top)?;
        let images = images::resolve(family, &tower, &projector, [config, processor, preprocessor])?;
        Ok(Self { family, decoder, tower, projector, quantisation: Quantisation::resolve(&top)?, images })
    }
}

impl DecoderConfig {
    fn resolve(family: Family, config: &Value) -> Result<Self> {
        let text = JsonSettings(vec![&config["text_config"]]);
        let lfm2 = family == Family::Lfm2;
        text.require("rope_scaling/rope_type", "default")?;
        text.require("rope_parameters/rope_type", "default")?;
        text.require("hidden_act", "silu")?;
        let width: u32 = text.get(&["hidden_size"])?;
        let heads: u32 = text.get(&["num_attention_heads"])?;
        let kv_heads = text.or("num_key_value_heads", heads)?;
        ensure!(
            heads > 0 && heads.is_multiple_of(kv_heads),
            "{heads} heads cannot share {kv_heads} KV heads"
        );
        let head_size = text.or("head_dim", width / heads)?;
        let split = head_size > 0 && head_size % 2 == 0 && head_size.checked_mul(heads) == Some(width);
        ensure!(split, "a width of {width} does not split into {heads} heads of an even size");
        let conv_kernel = text.or("conv_L_cache", 3)?;
        ensure!(conv_kernel > 1, "the setting conv_L_cache must be at least 2");
        let rope_base = text.optional(&["rope_parameters/rope_theta", "rope_theta"])?;
        let tied = JsonSettings(vec![&config["text_config"], config]);
        Ok(Self {
            vocabulary: text.get(&["vocab_size"])?,
            context: text.get(&["max_position_embeddings"])?,
            width,
            mlp_width: if lfm2 { adjusted_mlp_width(&text)? } else { text.get(&["intermediate_size"])? },
            layers: layers(&text)?,
            heads,
            kv_heads,
            head_size,
            conv_kernel,
            norm_eps: text.optional(&["norm_eps", "rms_norm_eps"])?.unwrap_or(if lfm2 { 1e-5 } else { 1e-6 }),
            rope_base: rope_base.unwrap_or(if lfm2 { 1e6 } else { 1e4 }),
            tied: tied.optional(&["tie_embedding", "tie_word_embeddings"])?.unwrap_or(lfm2),
        })
    }
}

fn adjusted_mlp_width(text: &JsonSettings) -> Result<u32> {
    let stated: u32 = text.get(&["block_ff_dim", "intermediate_size"])?;
    if !text.or("block_auto_adjust_ff_dim", true)? {
        return Ok(stated);
    }
    let scaled = (2.0 * f64::from(stated) / 3.0).trunc() * text.or("block_ffn_dim_multiplier", 1.0)?;
    let rounded = (scaled as u32).checked_next_multiple_of(text.or("block_multiple_of", 256)?);
    rounded.ok_or_else(|| anyhow::anyhow!("the setting block_multiple_of is impossible"))
}

fn layers(text: &JsonSettings) -> Result<Vec<Layer>> {
    let count: usize = text.get(&["num_hidden_layers"])?;
    limits::MODEL_LAYERS.check(count)?;
    let named = |name: &String| match name.as_str() {
        "full_attention" => Ok(Layer::Attention),
        "conv" => Ok(Layer::Conv),
        other => bail!("layers of the type {other:?} are not supported"),
    };
    let layers: Vec<_> = match text.optional::<Vec<String>>(&["layer_types"])? {
        Some(names) => names.iter().map(named).collect::<Result<_>>()?,
        None => {
            let attending = text.or::<Vec<usize>>("full_attn_idxs", (0..count).collect())?;
            (0..count)
                .map(|at| if attending.contains(&at) { Layer::Attention } else { Layer::Conv })
                .collect()
        }
    };
    ensure!(layers.len() == count, "layer_types lists {} layers, not {count}", layers.len());
    ensure!(layers.contains(&Layer::Attention), "the decoder has no attention layer");
    Ok(layers)
}

impl Quantisation {
    fn resolve(top: &JsonSettings) -> Result<Option<Self>> {
        let Some(bits) = top.optional(&["quantization/bits"])? else { return Ok(None) };
        top.require("quantization/mode", "affine")?;
        let group = top.or("quantization/group_size", 64)?;
        let known = [2, 3, 4, 5, 6, 8].contains(&bits) && [32, 64, 128].contains(&group);
        ensure!(known, "MLX has no quantisation of {bits} bits in groups of {group}");
        Ok(Some(Self { bits, group }))
    }
}
