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
        let is_all = self.band.width == crop.width() && 2 * self.band.height > crop.height();
        self.crop.size() == crop.size() && (is_all || crop.equals_outside(&self.crop, &[self.band]))
    }

    pub fn has_form_of(&self, line: &Line) -> bool {
        numerals::form(&line.text()) == self.form
    }
}
