//! SigLIP2 NaFlex: a transformer over the patches of a view of any shape.

mod positions;

use std::mem;

use mlx_rs::{
    Array, Dtype,
    error::{Exception, Result},
    fast, ops, transforms,
};
use tokio_util::sync::CancellationToken;

use self::positions::Positions;
use super::{
    activation::{self, Activation},
    arrays,
    layers::{LayerNorm, Linear},
    tensors::Tensors,
};
use crate::{model::CheckpointConfig, picture::Picture};

pub struct Tower {
    /// The side of a patch, in pixels.
    patch: i32,
    embedding: Linear,
    positions: Positions,
    blocks: Vec<Block>,
    last_norm: LayerNorm,
    gelu: Activation,
    dtype: Dtype,
}

impl Tower {
    pub fn load(tensors: &mut Tensors, config: &CheckpointConfig) -> Result<Self> {
        let tower = &config.tower;
        Ok(Self {
            patch: tower.patch as i32,
            embedding: tensors.linear("tower.embeddings.patch_embedding")?,
            positions: Positions::load(tensors, tower.table_side)?,
            blocks: (0..tower.layers)
                .map(|index| Block::load(tensors, config, index))
                .collect::<Result<_>>()?,
            last_norm: tensors.layer_norm("tower.post_layernorm", tower.norm_eps)?,
            gelu: activation::tanh_gelu(),
            dtype: tensors.dtype(),
        })
    }

    /// Encodes views of one size as `[views, rows, columns, width]`. Returns `None` if cancelled.
    pub fn run(&mut self, views: &[&Picture], cancel: &CancellationToken) -> Result<Option<Array>> {
        let patches = self.patches(views)?;
        let [count, rows, columns, _] = arrays::shape(&patches)?;
        let positions = self.positions.resized(rows, columns)?.as_dtype(self.dtype)?;
        let mut x = self.embedding.apply(&patches.flatten(1, 2)?)?.add(positions)?;
        for block in &self.blocks {
            if cancel.is_cancelled() {
                x.eval()?;
                return Ok(None);
            }
            // Queue this layer before waiting for the previous one, so that the device is never idle.
            let next = block.apply(&x, &mut self.gelu)?;
            transforms::async_eval([&next])?;
            mem::replace(&mut x, next).eval()?;
        }
        self.last_norm.apply(&x)?.reshape(&[count, rows, columns, -1]).map(Some)
    }

    /// Cuts views into `[views, rows, columns, values]`, with interleaved channels scaled from -1 to 1.
    fn patches(&self, views: &[&Picture]) -> Result<Array> {
        let side = self.patch;
        let cut = |view: &&Picture| {
            let (rows, columns) = (view.height() as i32 / side, view.width() as i32 / side);
            let pixels = arrays::bytes(view.rgb(), &[rows, side, columns, side, 3]);
            let pixels =
                pixels.map_err(|_| Exception::custom(format!("the tower cannot take a {view:?}")))?;
            pixels.swap_axes(1, 2)?.flatten(2, -1)
        };
        let levels = ops::stack(&views.iter().map(cut).collect::<Result<Vec<_>>>()?, 0)?;
        let scaled = levels.as_dtype(Dtype::Float32)?.divide(Array::from_f32(127.5))?;
        scaled.subtract(Array::from_f32(1.0))?.as_dtype(self.dtype)
    }
}

struct Block {
    attention_norm: LayerNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    out: Linear,
    mlp_norm: LayerNorm,
    up: Linear,
    down: Linear,
    heads: i32,
}

impl Block {
    fn load(tensors: &mut Tensors, config: &CheckpointConfig, index: u32) -> Result<Self> {
        let name = |module| format!("tower.encoder.layers.{index}.{module}");
        Ok(Self {
            attention_norm: tensors.layer_norm(&name("layer_norm1"), config.tower.norm_eps)?,
            query: tensors.linear(&name("self_attn.q_proj"))?,
            key: tensors.linear(&name("self_attn.k_proj"))?,
            value: tensors.linear(&name("self_attn.v_proj"))?,
            out: tensors.linear(&name("self_attn.out_proj"))?,
            mlp_norm: tensors.layer_norm(&name("layer_norm2"), config.tower.norm_eps)?,
            up: tensors.linear(&name("mlp.fc1"))?,
            down: tensors.linear(&name("mlp.fc2"))?,
            heads: config.tower.heads as i32,
        })
    }

    fn apply(&self, x: &Array, gelu: &mut Activation) -> Result<Array> {
        let x = x.add(self.attend(&self.attention_norm.apply(x)?)?)?;
        x.add(self.down.apply(&gelu(&self.up.apply(&self.mlp_norm.apply(&x)?)?)?)?)
    }

    fn attend(&self, x: &Array) -> Result<Array> {
        let [views, patches, width] = arrays::shape(x)?;
        let heads =
            |linear: &Linear| linear.apply(x)?.reshape(&[views, patches, self.heads, -1])?.swap_axes(1, 2);
        let (queries, keys, values) = (heads(&self.query)?, heads(&self.key)?, heads(&self.value)?);
        let scale = (self.heads as f32 / width as f32).sqrt();
        let mixed = fast::scaled_dot_product_attention(queries, keys, values, scale, None, None)?;
        self.out.apply(&mixed.swap_axes(1, 2)?.flatten(2, -1)?)
    }
}
