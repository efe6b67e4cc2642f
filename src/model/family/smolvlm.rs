//! How SmolVLM reads a crop best. `docs/reading.md` has the measurements.

use crate::{
    model::{Look, Task, task::Manner},
    picture::{Filter, Picture},
    value::Kind,
};

/// The height of a crop on the tile, at each look.
const HEIGHTS: [u32; 2] = [56, 128];

pub fn manner(task: &Task<'_>) -> Manner {
    let bare = |opening| Manner { instruction: String::new(), opening };
    match task.kind {
        Kind::Integer(_) | Kind::Number(_) | Kind::Pattern(_) => bare(""),
        Kind::Text if !task.is_prose() => bare(" The text reads \""),
        _ => task.plain_manner(),
    }
}

pub fn show(crop: &Picture, task: &Task<'_>, tile: u32) -> Picture {
    let crop = if task.is_about_shapes() { crop.with_full_contrast() } else { crop.clone() };
    let height = HEIGHTS[usize::from(task.look == Look::Second)].max(crop.height());
    crop.fit((tile, height.min(tile)), Filter::Bicubic).centered((tile, tile), crop.border_color())
}
