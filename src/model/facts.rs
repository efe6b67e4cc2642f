//! The facts about a model that prompts and caches need. Reading them also validates GGUF files.

mod decoder;
pub mod key;
mod projector;
#[cfg(test)]
mod tests;
mod tower;

use std::path::Path;

pub use self::decoder::check_vocabulary;
pub use self::projector::filter_name;
pub use self::tower::mlp_modules;
use super::{Checkpoint, ImageFacts, ModelError, checkpoint::Layer, gguf::Header};
use crate::digest::Digest;

#[derive(Clone, Debug, PartialEq)]
pub struct Facts {
    pub chat_template: String,
    pub images: ImageFacts,
    /// The most tokens in one sequence.
    pub context: u32,
    /// The size of one sequence's recurrent state. It is zero if the model has only attention layers.
    pub recurrent_bytes: usize,
    /// The size of one token's 16-bit keys and values, summed over all layers.
    pub attention_bytes_per_token: usize,
    /// A fingerprint of the model's files, which is part of every cache key.
    pub identity: Digest,
}

impl Facts {
    /// Reads a GGUF pair, and refuses files on which llama.cpp would abort instead of returning an error.
    pub(super) fn of_gguf(decoder: &Path, projector: &Path, identity: Digest) -> Result<Self, ModelError> {
        let text = Header::open(decoder)?;
        let shape = decoder::DecoderFacts::read(&text).map_err(ModelError::unusable(decoder))?;
        let chat_template = decoder::chat_template(&text).map_err(ModelError::unusable(decoder))?;
        let images =
            projector::read(&Header::open(projector)?, &shape).map_err(ModelError::unusable(projector))?;
        let decoder::DecoderFacts { context, recurrent_bytes, attention_bytes_per_token, .. } = shape;
        Ok(Self { chat_template, images, context, recurrent_bytes, attention_bytes_per_token, identity })
    }

    pub(super) fn of_checkpoint(checkpoint: &Checkpoint, identity: Digest) -> Result<Self, ModelError> {
        let text = &checkpoint.config.decoder;
        let count = |kind| text.layers.iter().filter(|&&layer| layer == kind).count();
        let kv_width = (text.kv_heads * text.head_size) as usize;
        Ok(Self {
            chat_template: checkpoint.chat_template()?,
            images: checkpoint.config.images.clone(),
            context: text.context,
            recurrent_bytes: count(Layer::Conv) * (text.conv_kernel as usize - 1) * text.width as usize * 4,
            attention_bytes_per_token: count(Layer::Attention) * 2 * kv_width * 2,
            identity,
        })
    }
}
