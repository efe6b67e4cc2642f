//! The requests that are timed, in a form that every contender can send.

use std::{io::Cursor, time::Duration};

use ab_glyph::{Font, FontRef, ScaleFont};
use anyhow::Result;
use image::{ImageFormat, Rgb, RgbImage};

#[derive(Clone)]
pub struct Turn {
    pub role: Role,
    /// A PNG file.
    pub image: Option<Vec<u8>>,
    pub text: String,
}

#[derive(Clone, Copy)]
pub enum Role {
    System,
    User,
    Assistant,
}

impl Turn {
    pub fn text(role: Role, text: impl Into<String>) -> Self {
        Self { role, image: None, text: text.into() }
    }

    pub fn about(image: &RgbImage, text: &str) -> Result<Self> {
        let mut file = Vec::new();
        image.write_to(&mut Cursor::new(&mut file), ImageFormat::Png)?;
        Ok(Self { role: Role::User, image: Some(file), text: text.to_owned() })
    }
}

#[derive(Clone)]
pub struct Work {
    pub turns: Vec<Turn>,
    /// The answer's length is forced, so that all contenders do the same work.
    pub tokens: u32,
    pub draft: String,
}

impl Work {
    pub fn new(turns: impl Into<Vec<Turn>>, tokens: u32) -> Self {
        Self { turns: turns.into(), tokens, draft: String::new() }
    }
}

/// As the client sees it, on a connection that is already open.
pub struct Timing {
    pub first_token: Duration,
    pub total: Duration,
    pub text: String,
}

pub fn crop(number: u32) -> Result<RgbImage> {
    let mut crop = RgbImage::from_pixel(120, 70, Rgb([24, 28, 40]));
    write(&mut crop, &number.to_string(), (10.0, 50.0), 44.0)?;
    Ok(crop)
}

/// A 1080p screen with different text in every part.
pub fn screen() -> Result<RgbImage> {
    let mut screen = RgbImage::from_pixel(1920, 1080, Rgb([24, 28, 40]));
    for line in 0..36 {
        let words: String = (0..24).map(|word| format!("{:07} ", (24 * line + word) * 7919)).collect();
        write(&mut screen, &words, (8.0, 24.0 + 30.0 * line as f32), 20.0)?;
    }
    Ok(screen)
}

pub fn write(image: &mut RgbImage, text: &str, (mut x, baseline): (f32, f32), size: f32) -> Result<()> {
    let font = FontRef::try_from_slice(dejavu::sans_mono::bold())?.into_scaled(size);
    for character in text.chars() {
        let glyph = font.glyph_id(character).with_scale_and_position(size, (x, baseline));
        x += font.h_advance(glyph.id);
        let Some(outline) = font.font().outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|across, down, cover| {
            if let Some(pixel) = image.get_pixel_mut_checked(corner.x as u32 + across, corner.y as u32 + down)
            {
                pixel.0 = pixel.0.map(|level| level.max((cover * 255.0) as u8));
            }
        });
    }
    Ok(())
}
