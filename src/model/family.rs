//! How each family of models cuts a picture into views, and what it writes between them.

mod idefics3;
mod lfm2;
mod piece;
mod qwen;
mod smolvlm;

pub use self::piece::Piece;
use self::piece::{cells, smart_size, tokens_in};
use super::{
    ImageFacts,
    recipe::{Attempt, PromptRecipe, second_view},
};
use crate::{
    picture::Picture,
    spec::{Detail, Question},
};

impl ImageFacts {
    /// What the chat template writes for a picture.
    pub fn placeholder(&self) -> &'static str {
        match self {
            Self::Idefics3 { .. } | Self::Lfm2(_) => "<image>",
            Self::Qwen { .. } => "<|image_pad|>",
        }
    }

    pub(super) fn recipe(&self, question: &Question) -> PromptRecipe {
        match self {
            Self::Idefics3 { .. } => smolvlm::recipe(question),
            Self::Lfm2(_) | Self::Qwen { .. } => PromptRecipe::plain(question),
        }
    }

    /// A crop, as the model reads it best.
    pub(super) fn show(&self, crop: &Picture, question: &Question, attempt: Attempt) -> Picture {
        match self {
            _ if question.is_prose() => crop.clone(),
            &Self::Idefics3 { tile, .. } => smolvlm::show(crop, question, attempt, tile),
            _ if attempt == Attempt::First => crop.clone(),
            Self::Lfm2(_) | Self::Qwen { .. } => second_view(crop, question),
        }
    }

    /// Cuts a picture into the views and text that replace its placeholder.
    pub fn lay_out(&self, picture: &Picture, detail: Detail) -> Vec<Piece> {
        match self {
            &Self::Idefics3 { tile, tile_tokens, longest_edge } => {
                idefics3::Tiling { tile, tile_tokens, longest_edge }.lay_out(picture, detail)
            }
            Self::Lfm2(images) => lfm2::lay_out(images, picture, detail),
            &Self::Qwen { token_side } => qwen::lay_out(token_side, picture, detail),
        }
    }
}
