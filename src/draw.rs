//! Text on images, in a font that is built in.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, ScaleFont, point};
use image::RgbImage;

static FONT: LazyLock<FontRef<'static>> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::bold()).expect("DejaVu Sans is a valid font"));

/// Draws one line, `height` pixels high, from its top left corner. What does not fit is cut off.
pub fn text(image: &mut RgbImage, text: &str, (left, top): (i32, i32), height: u32, color: [u8; 3]) {
    let font = FONT.as_scaled(height as f32);
    let mut pen = point(left as f32, (top as f32 + font.ascent()).round());
    for id in text.chars().map(|letter| font.glyph_id(letter)) {
        let glyph = id.with_scale_and_position(font.scale(), pen);
        pen.x += font.h_advance(id).round();
        let Some(outline) = font.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, coverage| {
            let (x, y) = (x.checked_add_signed(corner.x as i32), y.checked_add_signed(corner.y as i32));
            let Some(pixel) = x.zip(y).and_then(|(x, y)| image.get_pixel_mut_checked(x, y)) else { return };
            for (level, ink) in pixel.0.iter_mut().zip(color) {
                let under = f32::from(*level);
                *level = (under + (f32::from(ink) - under) * coverage.min(1.0)).round() as u8;
            }
        });
    }
}
