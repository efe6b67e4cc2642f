//! Scaling and padding.

use fast_image_resize::{
    FilterType, ResizeAlg, ResizeOptions, Resizer,
    images::{TypedImage, TypedImageRef},
    pixels::U8x3,
};
use image::{Rgb, RgbImage, imageops};

use super::Picture;

/// A resampling filter. All are antialiased when shrinking, as Pillow's and torchvision's are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    Bilinear,
    Bicubic,
    Lanczos,
}

impl Picture {
    /// Stretches the picture to exactly this size.
    pub fn resize(&self, size: (u32, u32), filter: Filter) -> Picture {
        self.resize_window([0.0, 0.0, self.width().into(), self.height().into()], size, filter)
    }

    /// Stretches `[left, top, width, height]` of the picture, which must lie within it, to this
    /// size. The filter also reads the pixels round the window.
    pub fn resize_window(&self, window: [f64; 4], (width, height): (u32, u32), filter: Filter) -> Picture {
        let [left, top, across, down] = window;
        // The width goes first, as in transformers. Each pass clips to 8 bits, so the order shows at edges.
        let rows = self.resample([left, 0.0, across, self.height().into()], (width, self.height()), filter);
        rows.resample([0.0, top, width.into(), down], (width, height), filter)
    }

    fn resample(&self, window: [f64; 4], (width, height): (u32, u32), filter: Filter) -> Picture {
        if self.size() == (width, height) && window == [0.0, 0.0, width.into(), height.into()] {
            return self.clone();
        }
        let kernel = match filter {
            Filter::Bilinear => FilterType::Bilinear,
            Filter::Bicubic => FilterType::CatmullRom,
            Filter::Lanczos => FilterType::Lanczos3,
        };
        let [left, top, across, down] = window;
        let options =
            ResizeOptions::new().resize_alg(ResizeAlg::Convolution(kernel)).crop(left, top, across, down);
        let mut resized = RgbImage::new(width, height);
        // The untyped call would compile a resizer for every pixel format, which takes minutes.
        let source = TypedImageRef::<U8x3>::from_buffer(self.width(), self.height(), self.rgb())
            .expect("an RgbImage holds three bytes a pixel");
        let mut target = TypedImage::<U8x3>::from_buffer(width, height, &mut resized)
            .expect("an RgbImage holds three bytes a pixel");
        Resizer::new()
            .resize_typed(&source, &mut target, &options)
            .expect("the window lies within the picture");
        resized.into()
    }

    /// Scales the picture, keeping its shape, to the largest size that fits in the box.
    pub fn fit(&self, (width, height): (u32, u32), filter: Filter) -> Picture {
        let (w, h) = (f64::from(self.width()), f64::from(self.height()));
        let scale = (f64::from(width) / w).min(f64::from(height) / h);
        let side = |length: f64| ((length * scale).round() as u32).max(1);
        self.resize((side(w), side(h)), filter)
    }

    /// Puts the picture on a plain canvas, with its top left corner at `(x, y)`.
    pub fn pad(&self, (width, height): (u32, u32), (x, y): (u32, u32), color: [u8; 3]) -> Picture {
        let mut canvas = RgbImage::from_pixel(width, height, Rgb(color));
        imageops::replace(&mut canvas, self.image(), x.into(), y.into());
        canvas.into()
    }

    /// Puts the picture in the middle of a plain canvas that is no smaller.
    pub fn centered(&self, size: (u32, u32), color: [u8; 3]) -> Picture {
        self.pad(size, ((size.0 - self.width()) / 2, (size.1 - self.height()) / 2), color)
    }

    /// The median colour of the outermost pixels. Padding in this colour looks like more background.
    pub fn border_color(&self) -> [u8; 3] {
        let (width, height) = self.size();
        let rows = (0..width).flat_map(|x| [(x, 0), (x, height - 1)]);
        let columns = (0..height).flat_map(|y| [(0, y), (width - 1, y)]);
        let mut border: Vec<_> = rows.chain(columns).map(|(x, y)| self.image().get_pixel(x, y).0).collect();
        let middle = border.len() / 2;
        std::array::from_fn(|channel| border.select_nth_unstable_by_key(middle, |p| p[channel]).1[channel])
    }
}
