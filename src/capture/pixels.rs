//! A frame's pixels, in whatever form its back end has them.

use image::RgbImage;

use crate::picture::{Picture, Rect};

/// One frame, left in the system's memory until a part of it is wanted.
pub trait Pixels: Send + Sync {
    fn size(&self) -> (u32, u32);

    fn crop(&self, rect: Rect) -> Option<Picture>;
}

impl Pixels for Picture {
    fn size(&self) -> (u32, u32) {
        Picture::size(self)
    }

    fn crop(&self, rect: Rect) -> Option<Picture> {
        Picture::crop(self, rect)
    }
}

/// Rows may be padded. `None` if the rect does not lie wholly in the bytes.
pub fn crop_bgra(bytes: &[u8], row_bytes: usize, rect: Rect) -> Option<Picture> {
    let (left, top) = (usize::try_from(rect.x).ok()?, usize::try_from(rect.y).ok()?);
    let mut rgb = Vec::with_capacity(rect.width as usize * rect.height as usize * 3);
    for y in top..top + rect.height as usize {
        let row = bytes.get(y * row_bytes..(y + 1) * row_bytes)?;
        let (pixels, _) = row.get(left * 4..(left + rect.width as usize) * 4)?.as_chunks();
        rgb.extend(pixels.iter().flat_map(|&[blue, green, red, _]| [red, green, blue]));
    }
    RgbImage::from_raw(rect.width, rect.height, rgb).map(Picture::from)
}
