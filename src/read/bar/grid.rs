//! A crop's colours, turned so that its bar lies from left to right.

use std::ops::Range;

use crate::picture::Picture;

pub type Color = [u8; 3];

pub struct Grid<'a> {
    crop: &'a Picture,
    is_upright: bool,
    pub length: usize,
    pub thickness: usize,
}

impl<'a> Grid<'a> {
    /// The bottom of an upright bar becomes its left end.
    pub fn new(crop: &'a Picture, is_upright: bool) -> Self {
        let (width, height) = (crop.width() as usize, crop.height() as usize);
        let (length, thickness) = if is_upright { (height, width) } else { (width, height) };
        Self { crop, is_upright, length, thickness }
    }

    pub fn at(&self, x: usize, y: usize) -> Color {
        let (x, y) = if self.is_upright { (y, self.length - 1 - x) } else { (x, y) };
        self.crop.image().get_pixel(x as u32, y as u32).0
    }

    /// The median of each channel, over an area that is not empty.
    pub fn median(&self, columns: Range<usize>, rows: impl Iterator<Item = usize>) -> Color {
        let mut colors: Vec<_> = rows.flat_map(|y| columns.clone().map(move |x| self.at(x, y))).collect();
        let middle = colors.len() / 2;
        std::array::from_fn(|channel| {
            colors.select_nth_unstable_by_key(middle, |color| color[channel]).1[channel]
        })
    }
}

/// The largest difference in any channel.
pub fn distance(a: Color, b: Color) -> u8 {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])).max(a[2].abs_diff(b[2]))
}

pub fn brightness(color: Color) -> u8 {
    color[0].max(color[1]).max(color[2])
}

pub fn chroma(color: Color) -> u8 {
    brightness(color) - color[0].min(color[1]).min(color[2])
}
