//! Causal attention with grouped queries, and a norm on each head before RoPE.

use mlx_rs::{
    Array,
    error::Result,
    fast::{self, ScaledDotProductAttentionMask as Mask},
};

use super::ActiveSequence;
use crate::{
    engine::mlx::{
        arrays,
        kv_cache::KvCache,
        layers::{Matrix, RmsNorm},
        tensors::Tensors,
    },
    model::CheckpointConfig,
};

pub struct Attention {
    query: Matrix,
    key: Matrix,
    value: Matrix,
    out: Matrix,
    query_norm: RmsNorm,
    key_norm: RmsNorm,
    head_size: i32,
    rope_base: f32,
    /// This layer's index among the attention layers.
    slot: usize,
}

impl Attention {
    pub fn load(tensors: &mut Tensors, config: &CheckpointConfig, module: &str, slot: usize) -> Result<Self> {
        let text = &config.decoder;
        Ok(Self {
            query: tensors.matrix(&format!("{module}.q_proj"))?,
            key: tensors.matrix(&format!("{module}.k_proj"))?,
            value: tensors.matrix(&format!("{module}.v_proj"))?,
            out: tensors.matrix(&format!("{module}.out_proj"))?,
            query_norm: tensors.rms_norm(&format!("{module}.q_layernorm"), text.norm_eps)?,
            key_norm: tensors.rms_norm(&format!("{module}.k_layernorm"), text.norm_eps)?,
            head_size: text.head_size as i32,
            rope_base: text.rope_base,
            slot,
        })
    }

    pub fn apply(&self, x: &Array, batch: &[ActiveSequence], kv_cache: &mut KvCache) -> Result<Array> {
        let [rows, _] = arrays::shape(x)?;
        let heads = |matrix: &Matrix| matrix.apply(x)?.reshape(&[rows, -1, self.head_size]);
        let queries = self.query_norm.apply(&heads(&self.query)?)?;
        let keys = self.key_norm.apply(&heads(&self.key)?)?;
        let values = heads(&self.value)?;
        let scale = (self.head_size as f32).sqrt().recip();

        let mut mixed = Vec::new();
        for active in batch {
            let length = active.rows.end - active.rows.start;
            let first = active.attention.length() - length;
            let own = |all| arrays::rows(all, &active.rows)?.expand_dims(0)?.swap_axes(1, 2);
            let with_rope =
                |all| fast::rope(own(all)?, self.head_size, false, self.rope_base, 1.0, first, None);
            let keys = kv_cache.write(&active.attention, 2 * self.slot, &with_rope(&keys)?)?;
            let values = kv_cache.write(&active.attention, 2 * self.slot + 1, &own(&values)?)?;
            // MLX aligns a causal mask at the last query and key, so it also fits a cached prefix.
            let mask = (length > 1).then_some(Mask::Causal);
            let heads =
                fast::scaled_dot_product_attention(with_rope(&queries)?, keys, values, scale, mask, None)?;
            mixed.push(heads.swap_axes(1, 2)?.reshape(&[length, -1])?);
        }
        self.out.apply(&arrays::join_rows(&mixed)?)
    }
}
