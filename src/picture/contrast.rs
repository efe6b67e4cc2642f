//! Detects pictures that have no edges, and stretches the contrast of faint ones.

use image::RgbImage;

use super::Picture;

/// A smaller range of levels is stretched only partly, so that noise is not amplified into shapes.
const MIN_RANGE: u8 = 32;
/// The largest step between neighbouring pixels of a gradient. Legible text has larger steps.
const SMOOTH_STEP: u8 = 4;

impl Picture {
    /// Whether the picture has no edge, and so no writing.
    pub fn is_smooth(&self) -> bool {
        let (rgb, row_bytes) = (self.rgb(), self.width() as usize * 3);
        let gentle = |a: &[u8], b: &[u8]| a.iter().zip(b).all(|(a, b)| a.abs_diff(*b) <= SMOOTH_STEP);
        rgb.chunks_exact(row_bytes).all(|row| gentle(row, &row[3..])) && gentle(rgb, &rgb[row_bytes..])
    }

    /// The lowest level of each channel, and how far its highest lies above that.
    pub fn channel_ranges(&self) -> ([u8; 3], [u8; 3]) {
        let (mut low, mut high) = ([u8::MAX; 3], [0; 3]);
        for pixel in self.image().pixels() {
            low = std::array::from_fn(|channel| low[channel].min(pixel[channel]));
            high = std::array::from_fn(|channel| high[channel].max(pixel[channel]));
        }
        (low, std::array::from_fn(|channel| high[channel].saturating_sub(low[channel])))
    }

    /// Stretches the contrast to remove a tint or a fade. Each channel starts at 0, and the widest reaches
    /// 255.
    pub fn with_full_contrast(&self) -> Picture {
        let (floors, ranges) = self.channel_ranges();
        let gain = 255.0 / f32::from(ranges.into_iter().fold(MIN_RANGE, u8::max));
        let mut image = RgbImage::clone(self.image());
        let stretched: [u8; 256] = std::array::from_fn(|level| (level as f32 * gain).round() as u8);
        for pixel in image.pixels_mut() {
            (0..3).for_each(|channel| {
                pixel[channel] = stretched[usize::from(pixel[channel] - floors[channel])]
            });
        }
        image.into()
    }
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;

    #[test]
    fn a_gradient_is_smooth_until_it_has_a_faint_mark() {
        let mut image = RgbImage::from_fn(60, 20, |x, y| Rgb([x as u8 * 4, y as u8, 0]));
        assert!(Picture::from(image.clone()).is_smooth());
        image.get_pixel_mut(59, 19)[2] = 5;
        assert!(!Picture::from(image).is_smooth());
    }

    #[test]
    fn a_tint_is_taken_out_and_noise_is_not_blown_up() {
        let stretched = |pixels: [[u8; 3]; 2]| {
            Picture::from(RgbImage::from_fn(2, 1, |x, _| Rgb(pixels[x as usize]))).with_full_contrast()
        };
        assert_eq!(stretched([[240, 20, 20], [180, 20, 20]]).rgb(), [255, 0, 0, 0, 0, 0]);
        assert_eq!(stretched([[11; 3], [10; 3]]).rgb(), [8, 8, 8, 0, 0, 0]);
    }
}
