//! Causal attention with grouped queries, and a norm on each head before RoPE.

use mlx_rs::{
    Array,
    error::Result,
    fast::{self, ScaledDotProductAttentionMask as Mask},
};

use super::Lane;
use crate::{
    engine::mlx::{
        arrays,
        layers::{Matrix, RmsNorm},
        store::Store,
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
    /// Its place among the attention layers.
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

    pub fn apply(&self, x: &Array, lanes: &[Lane], store: &mut Store) -> Result<Array> {
        let [rows, _] = arrays::shape(x)?;
        let heads = |matrix: &Matrix| matrix.apply(x)?.reshape(&[rows, -1, self.head_size]);
        let queries = self.query_norm.apply(&heads(&self.query)?)?;
        let keys = self.key_norm.apply(&heads(&self.key)?)?;
        let values = heads(&self.value)?;
        let scale = (self.head_size as f32).sqrt().recip();

        let mut mixed = Vec::new();
        for lane in lanes {
            let length = lane.rows.end - lane.rows.start;
            let first = lane.attention.length() - length;
            let own = |all| arrays::rows(all, &lane.rows)?.expand_dims(0)?.swap_axes(1, 2);
            let turned = |all| fast::rope(own(all)?, self.head_size, false, self.rope_base, 1.0, first, None);
            let keys = store.write(&lane.attention, 2 * self.slot, &turned(&keys)?)?;
            let values = store.write(&lane.attention, 2 * self.slot + 1, &own(&values)?)?;
            // MLX lines the last query up with the last key.
            let mask = (length > 1).then_some(Mask::Causal);
            let heads =
                fast::scaled_dot_product_attention(turned(&queries)?, keys, values, scale, mask, None)?;
            mixed.push(heads.swap_axes(1, 2)?.reshape(&[length, -1])?);
        }
        self.out.apply(&arrays::join_rows(&mixed)?)
    }
}
