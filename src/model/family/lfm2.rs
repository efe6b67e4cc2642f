//! Tiling for LFM2-VL, as in transformers: one view of any shape, or square tiles and a thumbnail.

use super::{Piece, cells, smart_size, tokens_in};
use crate::{
    model::{Framing, Lfm2Images, View},
    picture::Picture,
    spec::Detail,
};

pub fn lay_out(images: &Lfm2Images, picture: &Picture, detail: Detail) -> Vec<Piece> {
    let most = detail.image_tokens.unwrap_or(images.max_tokens);
    let whole = smart_size(picture.size(), images.token_side, [images.min_tokens.min(most), most]);
    let view = |size| {
        let tokens = tokens_in(size, images.token_side);
        View { source: picture.clone(), size, framing: Framing::Stretched, filter: images.filter, tokens }
    };
    let square = (images.tile, images.tile);
    let tiled = detail.tiles && images.splitting && needs_tiles(images, picture.size(), most);

    let mut pieces = vec![Piece::text("<|image_start|>")];
    match tiled.then(|| grid(images, picture.size())) {
        None => pieces.push(Piece::View(view(whole))),
        Some((1, 1)) => pieces.push(Piece::View(view(square))),
        Some(grid) => {
            for (column, row) in cells(grid) {
                pieces.push(Piece::Text(format!("<|img_row_{}_col_{}|>", row + 1, column + 1)));
                pieces.push(Piece::View(view(square).cell((column, row), grid)));
            }
            if images.thumbnail {
                pieces.extend([Piece::text("<|img_thumbnail|>"), Piece::View(view(whole))]);
            }
        }
    }
    pieces.push(Piece::text("<|image_end|>"));
    pieces
}

fn needs_tiles(images: &Lfm2Images, (width, height): (u32, u32), most_tokens: u32) -> bool {
    let side = f64::from(images.token_side);
    // As in transformers, a side is at least one patch here, but at least one token in `smart_size`.
    let rounded = |length| (side / 2.0).max((f64::from(length) / side).round_ties_even() * side);
    let fixed_to_one = (images.min_tiles, images.max_tiles) == (1, 1);
    !fixed_to_one
        && rounded(width) * rounded(height) > f64::from(most_tokens) * side * side * images.tolerance
}

/// Chooses the columns and rows of tiles whose aspect ratio is nearest to the picture's.
fn grid(images: &Lfm2Images, (width, height): (u32, u32)) -> (u32, u32) {
    let (w, h) = (f64::from(width), f64::from(height));
    let (mut best, mut least_error) = ((1, 1), f64::INFINITY);
    for count in images.min_tiles..=images.max_tiles {
        for columns in (1..=count).filter(|&columns| count.is_multiple_of(columns)) {
            let rows = count / columns;
            let error = (w / h - f64::from(columns) / f64::from(rows)).abs();
            let fills_half = w * h > 0.5 * f64::from(images.tile).powi(2) * f64::from(count);
            if error < least_error || (error == least_error && fills_half) {
                (best, least_error) = ((columns, rows), error);
            }
        }
    }
    best
}
