//! Decodes and encodes image files.

#[cfg(test)]
mod tests;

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
    #[error("the JPEG file is cut short; save or copy it again")]
    CutShort,
    #[error("not a readable PNG, JPEG, WebP, BMP, GIF or TIFF image: {0}")]
    Unreadable(#[from] ImageError),
}

impl Picture {
    /// Reads an image file as a viewer shows it: turned upright, and over white where transparent.
    pub fn decode(file: &[u8]) -> Result<Picture, DecodeError> {
        let (mut decoder, _) = open(file)?;
        if is_unfinished_jpeg(file) {
            return Err(DecodeError::CutShort);
        }
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(if image.has_alpha() { over_white(image) } else { image.into_rgb8() }.into())
    }

    /// Counts an image file's pixels from its header, without decoding it.
    pub fn pixels_in(file: &[u8]) -> Result<usize, DecodeError> {
        Ok(open(file)?.1)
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

/// A decoder for a file that is within the limits, and the number of its pixels.
fn open(file: &[u8]) -> Result<(impl ImageDecoder, usize), DecodeError> {
    limits::IMAGE_BYTES.check(file.len())?;
    let reader = ImageReader::new(Cursor::new(file)).with_guessed_format().map_err(ImageError::from)?;
    let decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let pixels = (width as usize).saturating_mul(height as usize);
    limits::IMAGE_PIXELS.check(pixels)?;
    if pixels == 0 { Err(DecodeError::Empty) } else { Ok((decoder, pixels)) }
}

/// Detects a truncated JPEG, whose missing rows the decoder would silently fill with grey.
fn is_unfinished_jpeg(file: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    let Some(mut rest) = file.strip_prefix(&[0xff, 0xd8]) else { return false };
    // The header segments are skipped, because an embedded thumbnail has its own end marker.
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
        && let Some(next) = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..)
        && marker != 0xff
    {
        rest = next;
    }
    !rest.windows(2).any(|pair| pair == END_OF_IMAGE)
}

fn over_white(image: DynamicImage) -> RgbImage {
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|level| ((level * alpha + 255 * (255 - alpha) + 127) / 255) as u8))
    })
}
