//! The shapes of the vision tower and the projector.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::JsonSettings;
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Idefics3,
    Lfm2,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TowerConfig {
    pub width: u32,
    pub mlp_width: u32,
    /// The number of layers that run. A checkpoint may hold more.
    pub layers: u32,
    pub heads: u32,
    pub patch: u32,
    /// The side of the square table of position embeddings, in patches.
    pub table_side: u32,
    pub norm_eps: f32,
}

impl TowerConfig {
    pub(super) fn resolve(family: Family, config: &Value) -> Result<Self> {
        let vision = JsonSettings(vec![&config["vision_config"]]);
        vision.require("hidden_act", "gelu_pytorch_tanh")?;
        // These are transformers' defaults, which it leaves out of a saved config.
        let (width, heads, patch) = match family {
            Family::Idefics3 => (1152, 16, 32),
            Family::Lfm2 => (768, 12, 16),
        };
        let width: u32 = vision.or("hidden_size", width)?;
        let heads = vision.or("num_attention_heads", heads)?;
        ensure!(
            width > 0 && width.is_multiple_of(heads),
            "the tower's width does not split into {heads} heads"
        );
        let patch: u32 = vision.or("patch_size", patch)?;
        ensure!((1..=64).contains(&patch), "a patch size of {patch} is not supported");
        let table_side = match family {
            Family::Idefics3 => vision.or("image_size", 224u32)? / patch,
            Family::Lfm2 => vision.or("num_patches", 256u32)?.isqrt(),
        };
        ensure!((1..=512).contains(&table_side), "a position table {table_side} wide is not supported");
        let stored: u32 = vision.or("num_hidden_layers", 12)?;
        limits::MODEL_LAYERS.check(stored as usize)?;
        // Early LFM2-VL checkpoints hold a last layer that they were trained without.
        let last: i32 = JsonSettings(vec![config]).or("vision_feature_layer", -1)?;
        ensure!(last < 0 && last.unsigned_abs() <= stored, "vision_feature_layer {last} is not supported");
        Ok(Self {
            width,
            mlp_width: vision.or("intermediate_size", 3072)?,
            layers: stored + 1 - last.unsigned_abs(),
            heads,
            patch,
            table_side,
            norm_eps: vision.or("layer_norm_eps", 1e-6)?,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProjectorConfig {
    /// The side of the square of patches that become one token.
    pub merge: u32,
    /// The hidden width of LFM2-VL's two-layer projector. Idefics3 has one layer, and so `None`.
    pub hidden: Option<u32>,
    /// Whether a LayerNorm comes first.
    pub norm: bool,
}

impl ProjectorConfig {
    pub(super) fn resolve(family: Family, top: &JsonSettings) -> Result<Self> {
        let merge = top.optional(&["downsample_factor", "scale_factor"])?.unwrap_or(2);
        ensure!((1..=16).contains(&merge), "merging {merge} patches a side is not supported");
        if family == Family::Idefics3 {
            return Ok(Self { merge, hidden: None, norm: false });
        }
        top.require("projector_hidden_act", "gelu")?;
        let hidden = Some(top.or("projector_hidden_size", 2560)?);
        Ok(Self { merge, hidden, norm: top.or("projector_use_layernorm", true)? })
    }
}
