//! What the layers above an engine must know about a model.

use crate::{digest::Digest, picture::Filter};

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
