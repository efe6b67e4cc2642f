//! A watch's own font: glyphs that the user has taught it, or on which OCR and the model have agreed.
//!
//! A screen draws a glyph the same way each time, so a known one is found by its shape, and then
//! overrules what the recogniser said at that place.

mod error;
mod font;
mod ink;
mod lessons;
mod segments;
#[cfg(test)]
mod tests;

pub(super) use self::font::Glyphs;
pub use self::{error::TeachError, lessons::Lessons};
