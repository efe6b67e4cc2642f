//! Tiling for Idefics3 (SmolVLM): square tiles of one size, then one more that shows the whole picture.
//!
//! Transformers enlarges every picture to `longest_edge` and stretches it over the tiles, so that a small
//! crop costs 13 tower runs or more. Here it costs one, and nothing is stretched.

use super::{Piece, cells};
use crate::{
    model::{Framing, View},
    picture::{Filter, Picture, Rect},
    spec::Detail,
};

pub struct Tiling {
    pub tile: u32,
    pub tile_tokens: u32,
    pub longest_edge: u32,
}

impl Tiling {
    pub fn lay_out(&self, picture: &Picture, detail: Detail) -> Vec<Piece> {
        let mut pieces = Vec::new();
        // A picture up to 1.5 tiles wide is shrunk instead, as screen text is legible at two thirds size.
        if detail.tiles && picture.width().max(picture.height()) > self.tile * 3 / 2 {
            let padded = self.padded(picture);
            let side = self.tile;
            for (column, row) in cells((padded.width() / side, padded.height() / side)) {
                let square =
                    Rect { x: (column * side) as i32, y: (row * side) as i32, width: side, height: side };
                let label = format!("<fake_token_around_image><row_{}_col_{}>", row + 1, column + 1);
                pieces.push(Piece::Text(label));
                pieces.extend(padded.crop(square).map(|tile| self.view(tile, Framing::Stretched)));
                if square.right() == i64::from(padded.width()) {
                    pieces.push(Piece::text("\n"));
                }
            }
            pieces.push(Piece::text("\n"));
        }
        pieces.push(Piece::text("<fake_token_around_image><global-img>"));
        pieces.push(self.view(picture.clone(), Framing::Padded));
        pieces.push(Piece::text("<fake_token_around_image>"));
        pieces
    }

    /// The picture, padded to whole tiles. The padding is black rather than the picture's own
    /// background, so that a change in one tile cannot alter another.
    fn padded(&self, picture: &Picture) -> Picture {
        let fitted = match picture.width().max(picture.height()) > self.longest_edge {
            true => picture.fit((self.longest_edge, self.longest_edge), Filter::Lanczos),
            false => picture.clone(),
        };
        let size = (fitted.width().next_multiple_of(self.tile), fitted.height().next_multiple_of(self.tile));
        fitted.pad(size, (0, 0), [0; 3])
    }

    fn view(&self, source: Picture, framing: Framing) -> Piece {
        let (size, tokens) = ((self.tile, self.tile), self.tile_tokens as usize);
        Piece::View(View { source, size, framing, filter: Filter::Lanczos, tokens })
    }
}
