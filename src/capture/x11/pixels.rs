//! The server's pixel formats, turned into RGB.

use image::RgbImage;
use x11rb::protocol::xproto::{ImageOrder, Setup, VisualClass, Visualid};

use crate::capture::{State, Unavailable};

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pixel_bytes: usize,
    /// A row's bytes are a multiple of this.
    row_padding: usize,
    big_endian: bool,
    /// The positions of red, green and blue in a pixel.
    masks: [u32; 3],
}

impl Format {
    pub fn of(setup: &Setup, visual: Visualid) -> Result<Self, Unavailable> {
        let find = || {
            let mut depths = setup.roots.iter().flat_map(|screen| &screen.allowed_depths);
            let (depth, visual) =
                depths.find_map(|d| Some((d.depth, d.visuals.iter().find(|v| v.visual_id == visual)?)))?;
            let layout = setup.pixmap_formats.iter().find(|format| format.depth == depth)?;
            let masks = [visual.red_mask, visual.green_mask, visual.blue_mask];
            let readable = [VisualClass::TRUE_COLOR, VisualClass::DIRECT_COLOR].contains(&visual.class)
                && [8, 16, 24, 32].contains(&layout.bits_per_pixel)
                && !masks.contains(&0);
            readable.then_some(Self {
                pixel_bytes: usize::from(layout.bits_per_pixel / 8),
                row_padding: usize::from(layout.scanline_pad / 8).max(1),
                big_endian: setup.image_byte_order == ImageOrder::MSB_FIRST,
                masks,
            })
        };
        find().ok_or_else(|| {
            State::Unsupported
                .because("the source's colours come from a palette; run the X server at depth 24")
        })
    }

    pub fn row_bytes(&self, width: u32) -> usize {
        (width as usize * self.pixel_bytes).next_multiple_of(self.row_padding)
    }

    /// `None` if `data` is too short for the size.
    pub fn to_rgb(self, data: &[u8], (width, height): (u32, u32)) -> Option<RgbImage> {
        let rows = data.get(..self.row_bytes(width) * height as usize)?.chunks_exact(self.row_bytes(width));
        let usual = self.pixel_bytes == 4 && !self.big_endian && self.masks == [0xff_0000, 0xff00, 0xff];
        let mut image = RgbImage::new(width, height);
        for (row, rgb) in rows.zip(image.chunks_exact_mut(width as usize * 3)) {
            let rgb = rgb.as_chunks_mut::<3>().0.iter_mut();
            if usual {
                rgb.zip(row.as_chunks::<4>().0)
                    .for_each(|(rgb, &[blue, green, red, _])| *rgb = [red, green, blue]);
            } else {
                rgb.zip(row.chunks_exact(self.pixel_bytes)).for_each(|(rgb, pixel)| *rgb = self.color(pixel));
            }
        }
        Some(image)
    }

    fn color(&self, pixel: &[u8]) -> [u8; 3] {
        let append = |word: u32, byte: &u8| word << 8 | u32::from(*byte);
        let word = if self.big_endian { pixel.iter().fold(0, append) } else { pixel.iter().rfold(0, append) };
        self.masks.map(|mask| ((u64::from(word & mask) * 255 + u64::from(mask / 2)) / u64::from(mask)) as u8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_layout_gives_the_same_colours() {
        const EIGHT: [u32; 3] = [0xff_0000, 0xff00, 0xff];
        // Two rows of one pixel, red and then cyan; 9 is padding.
        let layouts: [(usize, bool, [u32; 3], [u8; 8]); 7] = [
            (4, false, EIGHT, [0, 0, 255, 9, 255, 255, 0, 9]),
            (4, true, EIGHT, [9, 255, 0, 0, 9, 0, 255, 255]),
            (4, false, [0xff, 0xff00, 0xff_0000], [255, 0, 0, 9, 0, 255, 255, 9]),
            (4, false, [0x3ff0_0000, 0xf_fc00, 0x3ff], [0, 0, 0xf0, 0x3f, 255, 255, 0x0f, 0]),
            (3, false, EIGHT, [0, 0, 255, 9, 255, 255, 0, 9]),
            (2, false, [0xf800, 0x7e0, 0x1f], [0, 0xf8, 9, 9, 255, 7, 9, 9]),
            (2, true, [0xf800, 0x7e0, 0x1f], [0xf8, 0, 9, 9, 7, 255, 9, 9]),
        ];
        for (pixel_bytes, big_endian, masks, data) in layouts {
            let format = Format { pixel_bytes, row_padding: 4, big_endian, masks };
            assert_eq!(
                format.to_rgb(&data, (1, 2)).unwrap().as_raw(),
                &[255, 0, 0, 0, 255, 255],
                "{format:?}"
            );
            assert_eq!(format.to_rgb(&data[..7], (1, 2)), None);
        }
    }
}
