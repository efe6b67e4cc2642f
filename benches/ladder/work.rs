//! The requests that are timed, in a form that every contender can send.

use std::{io::Cursor, time::Duration};

use anyhow::Result;
use image::{ImageFormat, Rgb, RgbImage};

use crate::draw;

const BACKGROUND: Rgb<u8> = Rgb([24, 28, 40]);
pub const INK: [u8; 3] = [255; 3];

#[derive(Clone)]
pub struct Turn {
    pub role: Role,
    pub image: Option<Image>,
    pub text: String,
}

#[derive(Clone)]
pub enum Image {
    Png(Vec<u8>),
    /// Raw pixels, as a watch has them. Only glanced accepts these.
    Pixels(RgbImage),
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
        Ok(Self { role: Role::User, image: Some(Image::Png(file)), text: text.to_owned() })
    }
}

#[derive(Clone)]
pub struct Work {
    pub turns: Vec<Turn>,
    /// The answer's length is forced, so that all contenders do the same work.
    pub tokens: u32,
    pub draft: String,
    pub no_cache: bool,
}

impl Work {
    pub fn new(turns: impl Into<Vec<Turn>>, tokens: u32) -> Self {
        Self { turns: turns.into(), tokens, draft: String::new(), no_cache: false }
    }
}

/// The latency that the client sees, on a connection that is already open.
pub struct Timing {
    pub first_token: Duration,
    pub total: Duration,
    /// From receiving the request to the first token, as glanced reports it.
    pub inside: Duration,
    pub text: String,
}

pub fn crop(number: u32) -> RgbImage {
    let mut crop = RgbImage::from_pixel(120, 70, BACKGROUND);
    draw::text(&mut crop, &number.to_string(), (6, 12), 44, INK);
    crop
}

/// A 1080p screen with different text in every part.
pub fn screen() -> RgbImage {
    let mut screen = RgbImage::from_pixel(1920, 1080, BACKGROUND);
    for line in 0..36 {
        let words: String = (0..24).map(|word| format!("{:07} ", (24 * line + word) * 7919)).collect();
        draw::text(&mut screen, &words, (8, 8 + 30 * line), 20, INK);
    }
    screen
}
