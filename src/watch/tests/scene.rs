//! Random HUDs: a line of text over a background that moves.

use ab_glyph::{Font, FontRef, ScaleFont, point};
use image::{Rgb, RgbImage};
use rand::{Rng, rngs::StdRng, seq::IndexedRandom};

type Color = [u8; 3];

#[derive(Clone, Copy, Debug)]
pub enum Background {
    Plain,
    Waves,
    Tiles,
    Noise,
}

#[derive(Clone, Debug)]
pub struct Scene {
    pub size: (u32, u32),
    pub font: usize,
    /// The line's height in pixels.
    pub height: f32,
    /// At the top and at the bottom.
    pub fill: [Color; 2],
    pub outline: Option<Color>,
    pub opacity: f32,
    /// The colour of an opaque letter before the text.
    pub label: Option<Color>,
    pub background: Background,
    /// The background varies between these.
    pub shades: [Color; 2],
    /// Laid over everything, and how thickly.
    pub tint: (Color, f32),
}

const FONTS: [fn() -> &'static [u8]; 12] = [
    dejavu::sans::regular,
    dejavu::sans::bold,
    dejavu::sans::oblique,
    dejavu::sans::extra_light,
    dejavu::sans_condensed::regular,
    dejavu::sans_condensed::bold_oblique,
    dejavu::sans_mono::regular,
    dejavu::sans_mono::bold,
    dejavu::serif::regular,
    dejavu::serif::bold,
    dejavu::serif::italic,
    dejavu::serif_condensed::bold_italic,
];

impl Scene {
    /// With room for a label and four characters.
    pub fn random(rng: &mut StdRng) -> Self {
        let height = rng.random_range(3.0f32..6.0).powi(2);
        let top: Color = rng.random();
        let shade = if rng.random_ratio(1, 6) { top.map(|level| level ^ 7) } else { rng.random() };
        let backgrounds = [Background::Plain, Background::Waves, Background::Tiles, Background::Noise];
        Self {
            size: ((3.3 * height) as u32 + 6, height as u32 + rng.random_range(2..8)),
            font: rng.random_range(0..FONTS.len()),
            height,
            fill: [top, if rng.random_ratio(1, 3) { rng.random() } else { top }],
            outline: rng.random_ratio(1, 3).then(|| [rng.random_range(0..2) * 255; 3]),
            opacity: if rng.random_ratio(1, 6) { rng.random_range(0.5..1.0) } else { 1.0 },
            label: rng.random_ratio(1, 3).then(|| rng.random()),
            background: *backgrounds.choose(rng).unwrap(),
            shades: [shade, rng.random()],
            tint: ([0; 3], 0.0),
        }
    }

    /// Every character takes the same room, so that a change to one moves no other.
    pub fn draw(&self, text: &str, time: u32) -> RgbImage {
        let (label, text) = (self.cover(if self.label.is_some() { "H" } else { "" }, 0), self.cover(text, 1));
        let (width, height) = self.size;
        RgbImage::from_fn(width, height, |x, y| {
            let at = |x: u32, y: u32| (y.min(height - 1) * width + x.min(width - 1)) as usize;
            let mut color = mix(self.shades[0], self.shades[1], self.pattern(x + 5 * time, y + 2 * time));
            if let Some(outline) = self.outline {
                let around = [at(x.max(1) - 1, y), at(x + 1, y), at(x, y.max(1) - 1), at(x, y + 1)];
                color = mix(
                    color,
                    outline,
                    around.map(|at| text[at]).into_iter().fold(0.0, f32::max) * self.opacity,
                );
            }
            let fill = mix(self.fill[0], self.fill[1], y as f32 / height as f32);
            color = mix(color, fill, text[at(x, y)] * self.opacity);
            color = mix(color, self.label.unwrap_or(color), label[at(x, y)]);
            Rgb(mix(color, self.tint.0, self.tint.1))
        })
    }

    fn pattern(&self, x: u32, y: u32) -> f32 {
        let scatter = |x: u32, y: u32| ((x * 7919 + y * 104_729).wrapping_pow(3) >> 8 & 255) as f32 / 255.0;
        match self.background {
            Background::Plain => 0.0,
            Background::Waves => 0.5 + 0.5 * (x as f32 / 19.0 + (y as f32 / 11.0).sin()).sin(),
            Background::Tiles => scatter(x / 23, y / 13),
            Background::Noise => scatter(x, y),
        }
    }

    fn cover(&self, text: &str, first_cell: u32) -> Vec<f32> {
        let (width, height) = self.size;
        let font = FontRef::try_from_slice(FONTS[self.font]()).unwrap();
        let baseline = (height as f32 - self.height) / 2.0 + font.as_scaled(self.height).ascent();
        let mut cover = vec![0.0; (width * height) as usize];
        for (letter, cell) in text.chars().zip(first_cell..) {
            let pen = point(3.0 + 0.65 * self.height * cell as f32, baseline);
            let glyph = font.glyph_id(letter).with_scale_and_position(self.height, pen);
            let Some(outline) = font.outline_glyph(glyph) else { continue };
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, covered| {
                let (x, y) = (x + corner.x as u32, y + corner.y as u32);
                if x < width && y < height {
                    let pixel = &mut cover[(y * width + x) as usize];
                    *pixel = covered.clamp(*pixel, 1.0);
                }
            });
        }
        cover
    }
}

fn mix(under: Color, over: Color, share: f32) -> Color {
    let level = |at: usize| (f32::from(under[at]) * (1.0 - share) + f32::from(over[at]) * share + 0.5) as u8;
    [level(0), level(1), level(2)]
}
