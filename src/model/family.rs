//! How each family of models cuts a picture into views, and what it writes between them.

mod idefics3;
mod lfm2;
mod qwen;
mod smolvlm;

use super::{Detail, ImageFacts, Task, View, task::Manner};
use crate::picture::Picture;

/// A picture, as it stands in a prompt.
#[derive(Debug)]
pub enum Piece {
    /// Tokenized with the template's own text, markers and all.
    Text(String),
    View(View),
}

impl Piece {
    fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn view(&self) -> Option<&View> {
        if let Self::View(view) = self { Some(view) } else { None }
    }
}

impl ImageFacts {
    /// What the chat template writes for a picture.
    pub fn placeholder(&self) -> &'static str {
        match self {
            Self::Idefics3 { .. } | Self::Lfm2(_) => "<image>",
            Self::Qwen { .. } => "<|image_pad|>",
        }
    }

    pub(super) fn manner(&self, task: &Task<'_>) -> Manner {
        match self {
            Self::Idefics3 { .. } => smolvlm::manner(task),
            Self::Lfm2(_) | Self::Qwen { .. } => task.plain_manner(),
        }
    }

    /// A crop, as the model reads it best.
    pub(super) fn show(&self, crop: &Picture, task: &Task<'_>) -> Picture {
        match self {
            &Self::Idefics3 { tile, .. } => smolvlm::show(crop, task, tile),
            Self::Lfm2(_) | Self::Qwen { .. } => task.plain_view(crop),
        }
    }

    /// What replaces one placeholder.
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

/// The columns and rows of a grid's cells, in reading order.
fn cells((columns, rows): (u32, u32)) -> impl Iterator<Item = (u32, u32)> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| (column, row)))
}

/// Transformers' "smart resize": near the picture's own shape and size, in whole soft tokens of
/// `side` pixels, between the two token counts. The order of operations is the reference's, since
/// its rounding errors decide some sizes.
fn smart_size((width, height): (u32, u32), side: u32, [fewest, most]: [u32; 2]) -> (u32, u32) {
    let (w, h, side) = (f64::from(width), f64::from(height), f64::from(side));
    let [smallest, largest] = [fewest, most].map(|tokens| f64::from(tokens) * side * side);
    let mut size = [w, h].map(|length| side.max((length / side).round_ties_even() * side));
    if size[0] * size[1] > largest {
        let shrink = (h * w / largest).sqrt();
        size = [w, h].map(|length| side.max((length / shrink / side).floor() * side));
    } else if size[0] * size[1] < smallest {
        let grow = (smallest / (h * w)).sqrt();
        size = [w, h].map(|length| (length * grow / side).ceil() * side);
    }
    (size[0] as u32, size[1] as u32)
}

fn tokens_in((width, height): (u32, u32), side: u32) -> usize {
    (width / side) as usize * (height / side) as usize
}
