//! The ways in which a line is shown to the recogniser. Each reads some fonts that the others cannot.

use crate::{
    ocr::{self, Line, Ocr, OcrError},
    picture::{Picture, Rect},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    /// The whole crop as one line, with its own contrast, so that an unlit display stays faint.
    Whole,
    Color,
    Grey,
    /// In colour, with more room above and below, in case the detector's box clips the glyphs.
    Loose,
}

impl View {
    /// Reads the line in `band`, which is the detector's box with room at each end.
    pub fn recognize(self, ocr: &Ocr, crop: &Picture, band: Rect) -> Result<Line, OcrError> {
        let room = band.height.div_ceil(5);
        let (band, prepare): (_, fn(&Picture) -> Picture) = match self {
            Self::Whole => (crop.bounds(), Picture::clone),
            Self::Color => (band, Picture::with_full_contrast),
            Self::Grey => (band, ocr::dark_on_light),
            Self::Loose => {
                (Rect { y: band.y - room as i32, height: band.height + 2 * room, ..band }, Picture::clone)
            }
        };
        let seen = band.intersect(crop.bounds()).filter(|_| ocr.is_for_screens());
        ocr.recognize(crop, seen.map_or(band, |seen| without_flat_ends(crop, seen)), prepare)
    }
}

/// A band of the crop, less most of the plain background at each end. The recogniser's time goes by the width.
fn without_flat_ends(crop: &Picture, band: Rect) -> Rect {
    let (start, end, margin) = (band.x as u32, band.right() as u32, band.height / 4);
    let changes_at = |x: &u32| {
        (band.y as u32..band.bottom() as u32)
            .any(|y| crop.image().get_pixel(*x, y) != crop.image().get_pixel(x - 1, y))
    };
    let left = (start + 1..end).find(changes_at).map_or(start, |x| x.saturating_sub(margin).max(start));
    let right = (start + 1..end).rfind(changes_at).map_or(end, |x| (x + margin).min(end));
    Rect { x: left as i32, width: right - left, ..band }
}
