//! Reads a GGUF projector's metadata, and validates it because mtmd aborts on a key of the wrong type.

use anyhow::{Context, Result, ensure};

use super::{
    decoder::{DecoderFacts, check_epsilon, check_small_tensors},
    key,
    tower::TowerHeader,
};
use crate::{
    model::{ImageFacts, Lfm2Images, gguf::Header},
    picture::Filter,
};

pub fn filter_name(filter: Filter) -> &'static str {
    match filter {
        Filter::Bilinear => "bilinear",
        Filter::Bicubic => "bicubic",
        Filter::Lanczos => "lanczos",
    }
}

pub fn read(header: &Header, decoder: &DecoderFacts) -> Result<ImageFacts> {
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

    let tower = TowerHeader::read(header, kind)?;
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

/// Reads LFM2's image settings. Older files have none, so the published models with other defaults are
/// recognised by their shapes, which survive a rename or a fine-tune.
fn lfm2(header: &Header, decoder: &DecoderFacts, token_side: u32) -> Result<Lfm2Images> {
    let first_generation = header.tensor("mm.input_norm.weight").is_some();
    let first_450m = first_generation && decoder.width == 1024;
    let second_3b = decoder.vocabulary == 128_000;
    let defaults = Lfm2Images::defaults(token_side);
    let filter = match header.optional::<&str>(key::FILTER)? {
        Some(name) => [Filter::Bilinear, Filter::Bicubic, Filter::Lanczos]
            .into_iter()
            .find(|&filter| filter_name(filter) == name)
            .with_context(|| format!("the filter {name:?} is not supported"))?,
        None if first_generation || second_3b => Filter::Bicubic,
        None => defaults.filter,
    };
    let max_tiles = header.optional(key::MAX_TILES)?.unwrap_or(defaults.max_tiles);
    Ok(Lfm2Images {
        token_side,
        min_tokens: header.optional(key::MIN_TOKENS)?.unwrap_or(defaults.min_tokens),
        max_tokens: header.optional(key::MAX_TOKENS)?.unwrap_or(defaults.max_tokens),
        tile: header.optional(key::TILE)?.unwrap_or(defaults.tile),
        min_tiles: header.optional(key::MIN_TILES)?.unwrap_or(if second_3b { 1 } else { defaults.min_tiles }),
        max_tiles,
        splitting: max_tiles > 1,
        thumbnail: header.optional(key::THUMBNAIL)?.unwrap_or(!first_450m),
        tolerance: header.optional::<f32>(key::TOLERANCE)?.map_or(defaults.tolerance, f64::from),
        filter,
    })
}

/// Checks the types of the keys that only mtmd reads.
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
