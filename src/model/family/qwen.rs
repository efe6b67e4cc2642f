//! Qwen3.5: every picture is one view, between markers that the template writes.

use super::{Piece, smart_size, tokens_in};
use crate::{
    model::{Framing, View},
    picture::{Filter, Picture},
    spec::Detail,
};

const MIN_TOKENS: u32 = 64;
/// The default limit for one view. Transformers allows 16,384 tokens, which take minutes on a CPU.
const MAX_TOKENS: u32 = 1024;

pub fn lay_out(token_side: u32, picture: &Picture, detail: Detail) -> Vec<Piece> {
    let most = detail.image_tokens.unwrap_or(MAX_TOKENS);
    let size = smart_size(picture.size(), token_side, [MIN_TOKENS.min(most), most]);
    let (source, tokens) = (picture.clone(), tokens_in(size, token_side));
    vec![Piece::View(View { source, size, framing: Framing::Stretched, filter: Filter::Bicubic, tokens })]
}
