//! How SmolVLM reads a crop best. `docs/reading.md` has the measurements.

use crate::{
    model::{Look, Task, task::Manner},
    picture::{Filter, Picture},
    value::Kind,
};

/// The height of a crop on the tile. Much above or below these, `%` turns into a digit.
const FIRST_HEIGHT: u32 = 80;
const SECOND_HEIGHT: u32 = 56;

pub fn manner(task: &Task<'_>) -> Manner {
    let brief = || Manner { instruction: "Give a very brief answer.".to_owned(), opening: "" };
    match task.kind {
        // Given a list of choices, it takes the first. Offered "none", it never says so.
        Kind::Integer(_) | Kind::Number(_) | Kind::Pattern(_) | Kind::Choice(_) => brief(),
        // Told to answer yes or no, it denies the colour that it sees.
        Kind::Boolean if task.subject.color => brief(),
        // Between quotes, it ends any text with a full stop.
        Kind::Text if !task.is_prose() => {
            Manner { instruction: String::new(), opening: " The text reads:\n```\n" }
        }
        _ => task.plain_manner(),
    }
}

pub fn show(crop: &Picture, task: &Task<'_>, tile: u32) -> Picture {
    let crop = if task.is_about_shapes() { crop.with_full_contrast() } else { crop.clone() };
    // A tall crop may hold small writing, and one that is not of writing may fill the tile.
    let least = if task.subject.writing { crop.height() / 2 } else { crop.height() * 2 };
    let first = crop.fit((tile, FIRST_HEIGHT.max(least).min(tile)), Filter::Bicubic);
    let fitted = match task.look {
        Look::First => first,
        // A wide crop cannot shrink as far and stay legible, but it must look different.
        Look::Second => {
            let height =
                (first.height() * SECOND_HEIGHT / FIRST_HEIGHT).max(first.height().min(SECOND_HEIGHT));
            crop.fit((tile - tile / 8, height), Filter::Bicubic)
        }
    };
    fitted.centered((tile, tile), crop.border_color())
}
