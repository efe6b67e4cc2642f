//! SmolVLM: square tiles of one size, then the whole picture on one more.
//!
//! Transformers enlarges every picture to `longest_edge` and stretches it over the tiles, so that a
//! small crop costs 13 tower runs or more. Here it costs one, and nothing is stretched.

use super::{Piece, cells};
use crate::{
    model::{Detail, Framing, View},
    picture::{Filter, Picture, Rect},
};

pub struct Tiling {
    pub tile: u32,
    pub tile_tokens: u32,
    pub longest_edge: u32,
}

impl Tiling {
    pub fn lay_out(&self, picture: &Picture, detail: Detail) -> Vec<Piece> {
        let mut pieces = Vec::new();
        // Screen text stays legible at two thirds of its size.
        if detail.tiles && picture.width().max(picture.height()) > self.tile * 3 / 2 {
            let sheet = self.sheet(picture);
            let side = self.tile;
            for (column, row) in cells((sheet.width() / side, sheet.height() / side)) {
                let square =
                    Rect { x: (column * side) as i32, y: (row * side) as i32, width: side, height: side };
                pieces.push(Piece::Text(format!(
                    "<fake_token_around_image><row_{}_col_{}>",
                    row + 1,
                    column + 1
                )));
                pieces.extend(sheet.crop(square).map(|tile| self.view(tile, Framing::Stretched)));
                if square.right() == i64::from(sheet.width()) {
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
    fn sheet(&self, picture: &Picture) -> Picture {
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
