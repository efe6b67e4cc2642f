//! Image files to and from pictures.

use std::io::Cursor;

use image::{
    DynamicImage, ImageDecoder, ImageEncoder, ImageError, ImageReader, Rgb, RgbImage,
    codecs::png::{CompressionType, FilterType, PngEncoder},
};

use super::Picture;
use crate::limits::{self, OverLimit};

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error("the image has no pixels")]
    Empty,
    #[error("not a readable PNG, JPEG, WebP, BMP, GIF or TIFF image: {0}")]
    Unreadable(#[from] ImageError),
}

impl Picture {
    /// Reads an image file as a viewer shows it: turned upright, and over white where transparent.
    pub fn decode(file: &[u8]) -> Result<Picture, DecodeError> {
        limits::IMAGE_BYTES.check(file.len())?;
        let reader = ImageReader::new(Cursor::new(file)).with_guessed_format().map_err(ImageError::from)?;
        let mut decoder = reader.into_decoder()?;
        let (width, height) = decoder.dimensions();
        limits::IMAGE_PIXELS.check((width as usize).saturating_mul(height as usize))?;
        if width == 0 || height == 0 {
            return Err(DecodeError::Empty);
        }
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(if image.has_alpha() { over_white(image) } else { image.into_rgb8() }.into())
    }

    pub fn to_png(&self) -> Result<Vec<u8>, ImageError> {
        let mut file = Vec::new();
        PngEncoder::new_with_quality(&mut file, CompressionType::Fast, FilterType::Adaptive).write_image(
            self.rgb(),
            self.width(),
            self.height(),
            image::ExtendedColorType::Rgb8,
        )?;
        Ok(file)
    }
}

fn over_white(image: DynamicImage) -> RgbImage {
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|level| ((level * alpha + 255 * (255 - alpha) + 127) / 255) as u8))
    })
}
