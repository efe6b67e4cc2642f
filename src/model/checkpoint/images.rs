//! How a checkpoint wants its pictures, gathered from the up to three files that say so.

use anyhow::{Result, bail};
use serde_json::Value;

use super::{
    config::{Family, Projector, Tower},
    json::Settings,
};
use crate::{
    model::{ImageFacts, Lfm2Images},
    picture::Filter,
};

pub fn resolve(
    family: Family,
    tower: &Tower,
    projector: &Projector,
    [config, processor, preprocessor]: [&Value; 3],
) -> Result<ImageFacts> {
    let settings = Settings(vec![&processor["image_processor"], processor, preprocessor, config]);
    settings.only("image_mean", vec![0.5; 3])?;
    settings.only("image_std", vec![0.5; 3])?;
    let images = match family {
        Family::Idefics3 => {
            let tile: u32 = Settings(vec![&config["vision_config"]]).get(&["image_size"])?;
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

fn lfm2(settings: &Settings, config: &Value, token_side: u32) -> Result<Lfm2Images> {
    settings.only("use_image_special_tokens", true)?;
    let writer = settings.or("image_processor_type", String::new())?;
    // mlx-vlm saves its processor with tiling off, and turns it on again when it loads.
    let by_mlx = writer == "Lfm2VlNumpyImageProcessor";
    let tiling = if by_mlx { &Settings(vec![config]) } else { settings };
    let filter = match settings.or("resample", if by_mlx { 3 } else { 2 })? {
        // The first release's own code resized before this processor ran, with Pillow's default.
        _ if writer == "Siglip2ImageProcessor" => Filter::Bicubic,
        1 => Filter::Lanczos,
        2 => Filter::Bilinear,
        3 => Filter::Bicubic,
        other => bail!("the setting resample is {other}, and only 1, 2 and 3 are supported"),
    };
    let usual = Lfm2Images::usual(token_side);
    Ok(Lfm2Images {
        token_side,
        min_tokens: settings.or("min_image_tokens", usual.min_tokens)?,
        max_tokens: settings.or("max_image_tokens", usual.max_tokens)?,
        tile: settings.or("tile_size", usual.tile)?,
        min_tiles: tiling.or("min_tiles", usual.min_tiles)?,
        max_tiles: tiling.or("max_tiles", usual.max_tiles)?,
        splitting: tiling.or("do_image_splitting", usual.splitting)?,
        thumbnail: tiling.or("use_thumbnail", usual.thumbnail)?,
        tolerance: settings.or("max_pixels_tolerance", usual.tolerance)?,
        filter,
    })
}
