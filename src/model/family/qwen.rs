//! Qwen3.5: every picture is one view, between markers that the template writes.

use super::{Piece, smart_size, tokens_in};
use crate::{
    model::{Detail, Framing, View},
    picture::{Filter, Picture},
};

const FEWEST_TOKENS: u32 = 64;
/// Transformers allows 16,384, which takes a CPU minutes.
const MOST_TOKENS: u32 = 1024;

pub fn lay_out(token_side: u32, picture: &Picture, detail: Detail) -> Vec<Piece> {
    let most = detail.image_tokens.unwrap_or(MOST_TOKENS);
    let size = smart_size(picture.size(), token_side, [FEWEST_TOKENS.min(most), most]);
    let (source, tokens) = (picture.clone(), tokens_in(size, token_side));
    vec![Piece::View(View { source, size, framing: Framing::Stretched, filter: Filter::Bicubic, tokens })]
}
