//! How SmolVLM reads a crop best. The crop lies on a whole tile, as it misreads far more on a smaller one.

use crate::{
    model::recipe::{Attempt, Prefill, PromptRecipe},
    picture::{Filter, Picture},
    spec::{Question, Task},
    value::Kind,
};

/// The height of a crop on the tile. Much above or below these, `%` turns into a digit.
const FIRST_HEIGHT: u32 = 80;
const SECOND_HEIGHT: u32 = 56;
/// Opens a code fence for text to be read out. Even there the model may add a full stop, but it is less
/// sure of one than of those that it sees.
const CODE_FENCE: Prefill =
    Prefill { text: " The text reads:\n```\n", stop: Some("``"), least_full_stop: 0.9 };

pub fn recipe(question: &Question) -> PromptRecipe {
    let brief =
        || PromptRecipe { instruction: "Give a very brief answer.".to_owned(), prefill: Prefill::default() };
    match question.kind {
        // Given a list of choices, it takes the first. Offered "none", it never says so.
        Kind::Integer(_) | Kind::Number(_) | Kind::Duration(_) | Kind::Pattern(_) | Kind::Choice(_) => {
            brief()
        }
        // Told to answer yes or no, it denies the colour that it sees.
        Kind::Boolean if question.is_about_color => brief(),
        // Between quotes, it ends any text with a full stop.
        Kind::Text if !question.is_prose() => {
            PromptRecipe { instruction: String::new(), prefill: CODE_FENCE }
        }
        _ => PromptRecipe::plain(question),
    }
}

pub fn show(crop: &Picture, question: &Question, attempt: Attempt, tile: u32) -> Picture {
    let crop = if question.is_about_shapes() { crop.with_full_contrast() } else { crop.clone() };
    // A tall crop may hold small writing, and one that is not of writing may fill the tile.
    let least = if question.task == Task::Read { crop.height() / 2 } else { crop.height() * 2 };
    let first = crop.fit((tile, FIRST_HEIGHT.max(least).min(tile)), Filter::Bicubic);
    let fitted = match attempt {
        Attempt::First => first,
        // A wide crop cannot shrink as far and stay legible, but it must look different.
        Attempt::SecondLook => {
            let height =
                (first.height() * SECOND_HEIGHT / FIRST_HEIGHT).max(first.height().min(SECOND_HEIGHT));
            crop.fit((tile - tile / 8, height), Filter::Bicubic)
        }
    };
    fitted.centered((tile, tile), crop.border_color())
}
