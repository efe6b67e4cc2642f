//! A GGUF projector's metadata. mtmd aborts on a key of the wrong type.

use anyhow::{Context, Result, ensure};

use super::{
    ImageFacts, Lfm2Images,
    decoder::{Shape, check_epsilon, check_small_tensors},
    tower::Tower,
};
use crate::{model::gguf::Header, picture::Filter};

/// Where the image settings are. llama.cpp has no key for those under `glanced`.
pub mod key {
    pub const FILTER: &str = "clip.vision.image_resize_algo";
    pub const LONGEST_EDGE: &str = "clip.vision.preproc_image_size";
    pub const MAX_TILES: &str = "clip.vision.preproc_max_tiles";
    pub const MAX_TOKENS: &str = "glanced.vision.max_tokens";
    pub const MERGE: &str = "clip.vision.projector.scale_factor";
    pub const MIN_TILES: &str = "clip.vision.preproc_min_tiles";
    pub const MIN_TOKENS: &str = "glanced.vision.min_tokens";
    pub const THUMBNAIL: &str = "glanced.vision.thumbnail";
    pub const TILE: &str = "clip.vision.preproc_tile_size";
    pub const TOLERANCE: &str = "clip.vision.preproc_max_pixels_tolerance";
}

pub fn filter_name(filter: Filter) -> &'static str {
    match filter {
        Filter::Bilinear => "bilinear",
        Filter::Bicubic => "bicubic",
        Filter::Lanczos => "lanczos",
    }
}

pub fn read(header: &Header, decoder: &Shape) -> Result<ImageFacts> {
    let sees = header.optional("clip.has_vision_encoder")? == Some(true);
    ensure!(sees, "this is not a projector for images");
    let kind =
        header.optional::<&str>("clip.projector_type")?.or(header.optional("clip.vision.projector_type")?);
    let (kind, wanted) = (kind.unwrap_or_default(), decoder.projector_type);
    ensure!(
        kind == wanted,
        "this is a {kind:?} projector, and the decoder needs its own, of the type {wanted:?}"
    );
    check_key_types(header)?;
    check_small_tensors(header)?;

    let tower = Tower::read(header, kind)?;
    let width = tower.check()?;
    ensure!(
        width == u64::from(decoder.width),
        "it is {width} wide and the decoder {}: take both files from the same model",
        decoder.width
    );
    let token_side = tower.token_side();
    let images = match kind {
        "lfm2" => ImageFacts::Lfm2(lfm2(header, decoder, token_side)?),
        "idefics3" => {
            let tile: u32 = header.get("clip.vision.image_size")?;
            let longest_edge = header.optional(key::LONGEST_EDGE)?.unwrap_or(tile);
            ImageFacts::Idefics3 { tile, tile_tokens: (tile / token_side).saturating_pow(2), longest_edge }
        }
        _ => ImageFacts::Qwen { token_side },
    };
    images.check()?;
    Ok(images)
}

/// Older files state none of these settings. The published models that differ from the usual ones
/// are then told by their shapes, which a renamed file or a fine-tune keeps.
fn lfm2(header: &Header, decoder: &Shape, token_side: u32) -> Result<Lfm2Images> {
    let first_generation = header.tensor("mm.input_norm.weight").is_some();
    let first_450m = first_generation && decoder.width == 1024;
    let second_3b = decoder.vocabulary == 128_000;
    let usual = Lfm2Images::usual(token_side);
    let filter = match header.optional::<&str>(key::FILTER)? {
        Some(name) => [Filter::Bilinear, Filter::Bicubic, Filter::Lanczos]
            .into_iter()
            .find(|&filter| filter_name(filter) == name)
            .with_context(|| format!("the filter {name:?} is not supported"))?,
        None if first_generation || second_3b => Filter::Bicubic,
        None => usual.filter,
    };
    let max_tiles = header.optional(key::MAX_TILES)?.unwrap_or(usual.max_tiles);
    Ok(Lfm2Images {
        token_side,
        min_tokens: header.optional(key::MIN_TOKENS)?.unwrap_or(usual.min_tokens),
        max_tokens: header.optional(key::MAX_TOKENS)?.unwrap_or(usual.max_tokens),
        tile: header.optional(key::TILE)?.unwrap_or(usual.tile),
        min_tiles: header.optional(key::MIN_TILES)?.unwrap_or(if second_3b { 1 } else { usual.min_tiles }),
        max_tiles,
        splitting: max_tiles > 1,
        thumbnail: header.optional(key::THUMBNAIL)?.unwrap_or(!first_450m),
        tolerance: header.optional::<f32>(key::TOLERANCE)?.map_or(usual.tolerance, f64::from),
        filter,
    })
}

/// The keys that mtmd reads and this module has no other use for.
fn check_key_types(header: &Header) -> Result<()> {
    for key in ["clip.has_audio_encoder", "clip.has_gen_audio_encoder"] {
        ensure!(header.optional(key)? != Some(true), "projectors for sound are not supported");
    }
    for key in ["clip.use_gelu", "clip.use_silu"] {
        header.optional::<bool>(key)?;
    }
    for key in ["general.name", "general.description", "clip.vision.mm_patch_merge_type"] {
        header.optional::<&str>(key)?;
    }
    for key in ["feed_forward_length", "projection_dim", "image_size", "n_wa_pattern"] {
        header.optional::<u32>(&format!("clip.vision.{key}"))?;
    }
    header.optional::<u32>("clip.minicpmv_query_num")?;
    header.optional::<i32>("clip.minicpmv_version")?;
    check_epsilon(header, "clip.vision.attention.layer_norm_epsilon")
}
