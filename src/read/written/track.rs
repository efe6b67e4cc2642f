//! Where the last value stood. While that line keeps its form, one pass of the recogniser reads it.

use super::{doubt::Decoded, fields::Field, numerals, view::View};
use crate::{
    ocr::Line,
    picture::{Picture, Rect},
};

pub(super) struct Track {
    crop: Picture,
    pub band: Rect,
    pub view: View,
    pub field: Field,
    form: String,
}

impl Track {
    /// `None` for text of several lines.
    pub fn of(Decoded { band, view, field, line, .. }: &Decoded, crop: &Picture) -> Option<Self> {
        let (crop, field, form) =
            (crop.clone(), Field { line: 0, ..field.clone() }, numerals::form(&line.text()));
        (field.lines == 1).then_some(Self { crop, band: *band, view: *view, field, form })
    }

    /// Whether the band still holds all that matters: the rest of the crop has no room for another line,
    /// or has not changed.
    pub fn covers(&self, crop: &Picture) -> bool {
        let Rect { x, y, width, height } = self.band;
        let (row_bytes, [left, right]) =
            (crop.width() as usize * 3, [x as usize, x as usize + width as usize].map(|x| x * 3));
        let is_same_outside =
            |(row, (old, new)): (i32, (&[u8], &[u8]))| match (y..y + height as i32).contains(&row) {
                true => old[..left] == new[..left] && old[right..] == new[right..],
                false => old == new,
            };
        let rows = self.crop.rgb().chunks_exact(row_bytes).zip(crop.rgb().chunks_exact(row_bytes));
        self.crop.size() == crop.size()
            && (width == crop.width() && 2 * height > crop.height() || (0..).zip(rows).all(is_same_outside))
    }

    pub fn has_form_of(&self, line: &Line) -> bool {
        numerals::form(&line.text()) == self.form
    }
}
