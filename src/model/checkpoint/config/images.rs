//! Reads a checkpoint's image settings, which are spread over as many as three files.

use anyhow::{Result, bail};
use serde_json::Value;

use super::{Family, JsonSettings, ProjectorConfig, TowerConfig};
use crate::{
    model::{ImageFacts, Lfm2Images},
    picture::Filter,
};

pub fn resolve(
    family: Family,
    tower: &TowerConfig,
    projector: &ProjectorConfig,
    [config, processor, preprocessor]: [&Value; 3],
) -> Result<ImageFacts> {
    let settings = JsonSettings(vec![&processor["image_processor"], processor, preprocessor, config]);
    settings.require("image_mean", vec![0.5; 3])?;
    settings.require("image_std", vec![0.5; 3])?;
    let images = match family {
        Family::Idefics3 => {
            let tile: u32 = JsonSettings(vec![&config["vision_config"]]).get(&["image_size"])?;
            let longest_edge = settings.or("size/longest_edge", 4 * tile)?;
            ImageFacts::Idefics3 {
                tile,
                tile_tokens: (tower.table_side / projector.merge).pow(2),
                longest_edge,
            }
        }
        Family::Lfm2 => ImageFacts::Lfm2(lfm2(&settings, config, tower.patch * projector.merge)?),
    };
    images.check()?;
    Ok(images)
}

fn lfm2(settings: &JsonSettings, config: &Value, token_side: u32) -> Result<Lfm2Images> {
    settings.require("use_image_special_tokens", true)?;
    let writer = settings.or("image_processor_type", String::new())?;
    // mlx-vlm saves its processor with tiling off, and turns it on again when it loads.
    let by_mlx = writer == "Lfm2VlNumpyImageProcessor";
    let tiling = if by_mlx { &JsonSettings(vec![config]) } else { settings };
    let filter = match settings.or("resample", if by_mlx { 3 } else { 2 })? {
        // LFM2-VL's first release resized with Pillow's default filter before this processor ran.
        _ if writer == "Siglip2ImageProcessor" => Filter::Bicubic,
        1 => Filter::Lanczos,
        2 => Filter::Bilinear,
        3 => Filter::Bicubic,
        other => bail!("the setting resample is {other}, and only 1, 2 and 3 are supported"),
    };
    let defaults = Lfm2Images::defaults(token_side);
    Ok(Lfm2Images {
        token_side,
        min_tokens: settings.or("min_image_tokens", defaults.min_tokens)?,
        max_tokens: settings.or("max_image_tokens", defaults.max_tokens)?,
        tile: settings.or("tile_size", defaults.tile)?,
        min_tiles: tiling.or("min_tiles", defaults.min_tiles)?,
        max_tiles: tiling.or("max_tiles", defaults.max_tiles)?,
        splitting: tiling.or("do_image_splitting", defaults.splitting)?,
        thumbnail: tiling.or("use_thumbnail", defaults.thumbnail)?,
        tolerance: settings.or("max_pixels_tolerance", defaults.tolerance)?,
        filter,
    })
}
