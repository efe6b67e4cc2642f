//! LFM2's decoder: layers of gated short convolutions, and a few of attention.
//!
//! The tokens of all sequences in a pass are the rows of one matrix, so each weight is read once. Only
//! attention and convolution handle the sequences one by one.

mod attention;
mod conv;
mod sequence;

use mlx_rs::{Array, Dtype, error::Result, ops};

pub use self::sequence::ActiveSequence;
use self::{attention::Attention, conv::Conv};
use super::{
    activation::{self, GatedActivation},
    arrays,
    kv_cache::KvCache,
    layers::{Matrix, RmsNorm},
    tensors::Tensors,
};
use crate::{
    engine::Features,
    model::{CheckpointConfig, Layer, Token},
};

pub struct Decoder {
    embedding: Matrix,
    blocks: Vec<Block>,
    last_norm: RmsNorm,
    /// The output matrix, or `None` if it is tied to the embedding.
    head: Option<Matrix>,
    silu: GatedActivation,
    width: i32,
    dtype: Dtype,
}

impl Decoder {
    pub fn load(tensors: &mut Tensors, config: &CheckpointConfig) -> Result<Self> {
        let text = &config.decoder;
        let blocks =
            text.layers.iter().enumerate().map(|(index, &kind)| Block::load(tensors, config, index, kind));
        Ok(Self {
            blocks: blocks.collect::<Result<_>>()?,
            embedding: tensors.matrix("text.embed_tokens")?,
            last_norm: tensors.rms_norm("text.embedding_norm", text.norm_eps)?,
            head: (!text.tied).then(|| tensors.matrix("text.lm_head")).transpose()?,
            silu: activation::silu_gate(),
            width: text.width as i32,
            dtype: tensors.dtype(),
        })
    }

    pub fn zero_recurrent_state(&self) -> Result<Vec<Array>> {
        let histories = self.blocks.iter().filter_map(|block| match &block.mixer {
            Mixer::Conv(conv) => Some(ops::zeros_dtype(&[conv.history, self.width], self.dtype)),
            Mixer::Attention(_) => None,
        });
        histories.collect()
    }

    /// Returns the embeddings of the tokens, followed by those of the view.
    pub fn embed(&self, tokens: &[Token], view: Option<&Features>) -> Result<Vec<Array>> {
        let text = (!tokens.is_empty()).then(|| self.embedding.rows(tokens));
        let view = view.map(|view| {
            arrays::floats(&view.rows, &[arrays::count(view.tokens())?, self.width])?.as_dtype(self.dtype)
        });
        text.into_iter().chain(view).collect()
    }

    /// Returns the last layer's output, and advances each sequence's state. Nothing is evaluated yet.
    pub fn run(
        &mut self,
        inputs: &[Array],
        batch: &mut [ActiveSequence],
        kv_cache: &mut KvCache,
    ) -> Result<Array> {
        let mut x = arrays::join_rows(inputs)?;
        for block in &self.blocks {
            let normed = block.mixer_norm.apply(&x)?;
            x = x.add(match &block.mixer {
                Mixer::Attention(attention) => attention.apply(&normed, batch, kv_cache)?,
                Mixer::Conv(conv) => conv.apply(&normed, batch)?,
            })?;
            let normed = block.mlp_norm.apply(&x)?;
            x = x.add(
                block.down.apply(&(self.silu)(&block.gate.apply(&normed)?, &block.up.apply(&normed)?)?)?,
            )?;
        }
        Ok(x)
    }

    pub fn logits(&self, hidden: &Array, wanted_rows: &[i32]) -> Result<Array> {
        let [rows, _] = arrays::shape(hidden)?;
        let wanted = hidden.take_axis(arrays::indices(wanted_rows, rows)?, 0)?;
        self.head.as_ref().unwrap_or(&self.embedding).apply(&self.last_norm.apply(&wanted)?)
    }
}

struct Block {
    mixer_norm: RmsNorm,
    mixer: Mixer,
    mlp_norm: RmsNorm,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

enum Mixer {
    Attention(Attention),
    Conv(Conv),
}

impl Block {
    fn load(tensors: &mut Tensors, config: &CheckpointConfig, index: usize, kind: Layer) -> Result<Self> {
        let text = &config.decoder;
        let name = |module| format!("text.layers.{index}.{module}");
        let slot = text.layers.iter().take(index).filter(|&&earlier| earlier == kind).count();
        Ok(Self {
            mixer_norm: tensors.rms_norm(&name("operator_norm"), text.norm_eps)?,
            mixer: match kind {
                Layer::Attention => {
                    Mixer::Attention(Attention::load(tensors, config, &name("self_attn"), slot)?)
                }
                Layer::Conv => Mixer::Conv(Conv::load(tensors, config, &name("conv"), slot)?),
            },
            mlp_norm: tensors.rms_norm(&name("ffn_norm"), text.norm_eps)?,
            gate: tensors.matrix(&name("feed_forward.w1"))?,
            up: tensors.matrix(&name("feed_forward.w3"))?,
            down: tensors.matrix(&name("feed_forward.w2"))?,
        })
    }
}
