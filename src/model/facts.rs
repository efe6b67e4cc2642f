//! What the layers above an engine must know about a model.

mod decoder;
mod projector;
#[cfg(test)]
mod tests;
mod tower;

use std::path::Path;

use anyhow::{Result, ensure};

pub use self::decoder::check_vocabulary;
pub use self::projector::{filter_name, key};
pub use self::tower::perceptron_modules;
use super::{Checkpoint, ModelError, checkpoint::Layer, gguf::Header};
use crate::{digest::Digest, limits, picture::Filter};

/// Each decoder architecture that is supported, with the type of its projector.
const PAIRS: [(&str, &str); 3] = [("lfm2", "lfm2"), ("llama", "idefics3"), ("qwen35", "qwen3vl_merger")];

#[derive(Clone, Debug, PartialEq)]
pub struct Facts {
    pub chat_template: String,
    pub images: ImageFacts,
    /// The most tokens in one sequence.
    pub context: u32,
    /// The f32 recurrent state of one sequence; zero where every layer attends.
    pub recurrent_bytes: usize,
    /// Keys and values in 16 bits, over all layers.
    pub attention_bytes_per_token: usize,
    /// Changes when the files do.
    pub identity: Digest,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ImageFacts {
    Idefics3 { tile: u32, tile_tokens: u32, longest_edge: u32 },
    Lfm2(Lfm2Images),
    Qwen { token_side: u32 },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lfm2Images {
    /// The side of the square of pixels that one token covers.
    pub token_side: u32,
    pub min_tokens: u32,
    pub max_tokens: u32,
    pub tile: u32,
    pub min_tiles: u32,
    pub max_tiles: u32,
    pub splitting: bool,
    pub thumbnail: bool,
    /// A picture is tiled once it has this many times the pixels of `max_tokens` tokens.
    pub tolerance: f64,
    pub filter: Filter,
}

impl Facts {
    /// Also refuses files on which llama.cpp would abort the process, rather than fail to load.
    pub(super) fn of_gguf(decoder: &Path, projector: &Path, identity: Digest) -> Result<Self, ModelError> {
        let text = Header::open(decoder)?;
        let shape = decoder::Shape::read(&text).map_err(ModelError::unusable(decoder))?;
        let chat_template = decoder::chat_template(&text).map_err(ModelError::unusable(decoder))?;
        let images =
            projector::read(&Header::open(projector)?, &shape).map_err(ModelError::unusable(projector))?;
        let decoder::Shape { context, recurrent_bytes, attention_bytes_per_token, .. } = shape;
        Ok(Self { chat_template, images, context, recurrent_bytes, attention_bytes_per_token, identity })
    }

    pub(super) fn of_checkpoint(checkpoint: &Checkpoint, identity: Digest) -> Result<Self, ModelError> {
        let text = &checkpoint.config.decoder;
        let count = |kind| text.layers.iter().filter(|&&layer| layer == kind).count();
        Ok(Self {
            chat_template: checkpoint.chat_template()?,
            images: checkpoint.config.images.clone(),
            context: text.context,
            recurrent_bytes: count(Layer::Conv) * (text.conv_kernel as usize - 1) * text.width as usize * 4,
            attention_bytes_per_token: count(Layer::Attention)
                * 2
                * (text.kv_heads * text.head_size) as usize
                * 2,
            identity,
        })
    }
}

impl ImageFacts {
    /// Refuses settings with which no picture could be cut into views.
    pub(super) fn check(&self) -> Result<()> {
        let side = |pixels: u32| (1..=8192).contains(&pixels);
        let sound = match self {
            Self::Idefics3 { tile, tile_tokens, longest_edge } => {
                side(*tile) && *tile_tokens > 0 && side(*longest_edge)
            }
            Self::Lfm2(it) => {
                limits::IMAGE_TOKENS.check(it.max_tokens as usize)?;
                side(it.token_side)
                    && side(it.tile)
                    && it.tile.is_multiple_of(it.token_side)
                    && (1..=it.max_tokens).contains(&it.min_tokens)
                    && (1..=it.max_tiles).contains(&it.min_tiles)
                    && it.max_tiles <= 100
                    && it.tolerance > 0.0
            }
            Self::Qwen { token_side } => side(*token_side),
        };
        ensure!(sound, "its image settings are impossible: {self:?}");
        Ok(())
    }
}

impl Lfm2Images {
    /// transformers' defaults, which most of the published models keep.
    pub(super) fn usual(token_side: u32) -> Self {
        Self {
            token_side,
            min_tokens: 64,
            max_tokens: 256,
            tile: 512,
            min_tiles: 2,
            max_tiles: 10,
            splitting: true,
            thumbnail: true,
            tolerance: 2.0,
            filter: Filter::Bilinear,
        }
    }
}
