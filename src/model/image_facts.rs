//! Each family's settings for resizing a picture and cutting it into tiles.

use anyhow::{Result, ensure};

use crate::{limits, picture::Filter};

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

impl ImageFacts {
    /// Refuses settings with which no picture could be cut into views.
    pub(super) fn check(&self) -> Result<()> {
        let side = |pixels: u32| (1..=8192).contains(&pixels);
        let valid = match self {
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
        ensure!(valid, "its image settings are impossible: {self:?}");
        Ok(())
    }
}

impl Lfm2Images {
    /// transformers' defaults, which most of the published models keep.
    pub(super) fn defaults(token_side: u32) -> Self {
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
