//! Bars in many styles, drawn from a seed.

use image::{Rgb, RgbImage, imageops};
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{grid::Color, *};
use crate::{
    draw,
    picture::Picture,
    value::{Bar, Direction},
};

#[derive(Debug)]
struct Style {
    length: u32,
    thickness: u32,
    margin: u32,
    border: u32,
    padding: u32,
    fill: Fill,
    has_gloss: bool,
    has_text: bool,
    is_rounded: bool,
    /// The number of segments, or 0.
    segments: u32,
    direction: Direction,
    is_light: bool,
}

#[derive(Clone, Copy, Debug)]
enum Fill {
    Plain(Color),
    /// From red to green along the bar.
    Gradient,
    /// From green to red as it drains.
    Draining,
}

impl Style {
    fn random(rng: &mut StdRng) -> Self {
        let plain = [[220, 40, 40], [40, 200, 70], [60, 110, 240], [240, 200, 40]][rng.random_range(0..4)];
        let (border, segments) = (rng.random_range(0..3), if rng.random_bool(0.2) { 20 } else { 0 });
        let direction = [Direction::Right, Direction::Right, Direction::Left, Direction::Up, Direction::Down]
            [rng.random_range(0..5)];
        Self {
            length: rng.random_range(6..16) * 20,
            thickness: rng.random_range(10..28),
            margin: rng.random_range(2..8),
            border,
            padding: if border > 0 { rng.random_range(0..3) } else { 0 },
            fill: [Fill::Plain(plain), Fill::Plain(plain), Fill::Gradient, Fill::Draining]
                [rng.random_range(0..4)],
            has_gloss: rng.random_bool(0.3),
            has_text: direction == Direction::Right && rng.random_bool(0.5),
            is_rounded: border == 0 && segments == 0 && rng.random_bool(0.3),
            segments,
            direction,
            is_light: rng.random_bool(0.2),
        }
    }

    fn draw(&self, percent: u32) -> Picture {
        let inset = self.margin + self.border + self.padding;
        let (width, height) = (self.length + 2 * inset, self.thickness + 2 * inset);
        let [ground, line, track] =
            if self.is_light { [245, 90, 215] } else { [18, 230, 55] }.map(|grey| [grey; 3]);
        let mix = |share: f32| [(230.0 - 190.0 * share) as u8, (40.0 + 170.0 * share) as u8, 40];
        let mut image = RgbImage::from_fn(width, height, |x, y| {
            let (across, down) = (x.min(width - 1 - x), y.min(height - 1 - y));
            let (depth, along) = (across.min(down), x.saturating_sub(inset));
            let is_corner = self.is_rounded && across + down < 2 * self.margin + 3;
            let is_gap = self.segments > 0
                && along + 2 < self.length
                && (along + 2) % (self.length / self.segments) < 2;
            Rgb(match self.fill {
                _ if depth < self.margin || is_corner => ground,
                _ if depth < self.margin + self.border => line,
                _ if depth < inset || is_gap || along * 100 >= percent * self.length => track,
                fill => {
                    let color = match fill {
                        Fill::Plain(color) => color,
                        Fill::Gradient => mix(along as f32 / self.length as f32),
                        Fill::Draining => mix(percent as f32 / 100.0),
                    };
                    let shade = if self.has_gloss { 1.0 - 0.35 * y as f32 / height as f32 } else { 1.0 };
                    color.map(|level| (f32::from(level) * shade) as u8)
                }
            })
        });
        if self.has_text {
            let corner = ((width / 2 - self.thickness * 2) as i32, inset as i32);
            draw::text(&mut image, &format!("{percent} / 100"), corner, self.thickness, [255; 3]);
        }
        Picture::from(match self.direction {
            Direction::Right => image,
            Direction::Left => imageops::flip_horizontal(&image),
            Direction::Up => imageops::rotate270(&image),
            Direction::Down => imageops::rotate90(&image),
        })
    }
}

#[test]
fn a_bar_of_any_style_is_measured_within_2() {
    let mut missed = Vec::new();
    for seed in 0..150 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (style, mut reader) = (Style::random(rng), BarReader::default());
        let unit = if style.segments > 0 { 5 } else { 1 };
        for percent in
            [100, rng.random_range(5..96), rng.random_range(5..96), 0, 100].map(|it| it / unit * unit)
        {
            let measured = reader.measure(&style.draw(percent), Bar::default());
            if measured.is_none_or(|measured| u32::from(measured).abs_diff(percent) > 2) {
                missed.push(format!("seed {seed}: {percent} as {measured:?}, {style:?}"));
            }
        }
    }
    assert!(missed.is_empty(), "{} missed:\n{}", missed.len(), missed.join("\n"));
}

#[test]
fn a_bar_with_no_track_is_measured_against_its_rect_whatever_its_colours() {
    for zones in [[[230, 40, 40]; 3], [[255, 0, 0], [255, 255, 0], [0, 255, 0]]] {
        for percent in [100, 90, 70, 40, 10] {
            let crop = RgbImage::from_fn(204, 16, |x, y| {
                let is_filled = (2..14).contains(&y) && (2..2 + 2 * percent).contains(&x);
                Rgb(if is_filled { zones[x as usize / 68] } else { [10, 10, 30] })
            });
            let measured = BarReader::default().measure(&crop.into(), Bar::default());
            assert!(
                measured.is_some_and(|it| u32::from(it).abs_diff(percent) <= 2),
                "{percent} as {measured:?}"
            );
        }
    }
}

#[test]
fn a_bar_whose_track_is_covered_is_not_full() {
    let bar = |length: u32| {
        RgbImage::from_fn(210, 20, |x, y| {
            Rgb(match x.min(length.saturating_sub(x)).min(y.min(19 - y)) {
                0..3 => [20; 3],
                3..5 => [240; 3],
                _ if x < 165 => [220, 40, 40],
                _ => [60; 3],
            })
        })
    };
    let mut reader = BarReader::default();
    assert_eq!(
        [209, 169].map(|length| reader.measure(&bar(length).into(), Bar::default())),
        [Some(80), None]
    );
}

#[test]
fn keys_name_the_direction_and_the_fill() {
    let two = RgbImage::from_fn(100, 10, |x, _| Rgb(if x < 30 { [200, 0, 0] } else { [0, 200, 0] })).into();
    let measure = |bar| BarReader::default().measure(&two, bar);
    assert_eq!(measure(Bar::default()), Some(30));
    assert_eq!(measure(Bar { direction: Some(Direction::Left), fill_color: None }), Some(70));
    assert_eq!(measure(Bar { direction: None, fill_color: Some([0, 255, 0]) }), Some(70));
}

#[test]
fn where_there_is_no_bar_there_is_no_value() {
    let rng = &mut StdRng::seed_from_u64(1);
    let flat = RgbImage::from_pixel(200, 24, Rgb([20, 30, 90]));
    let mut words = flat.clone();
    draw::text(&mut words, "GAME OVER", (10, 0), 24, [255; 3]);
    let noise = RgbImage::from_fn(200, 24, |_, _| Rgb(rng.random()));
    let sky = RgbImage::from_fn(200, 24, |x, y| Rgb([x as u8, 100 + y as u8, 220]));
    for (name, image) in [("flat", flat), ("words", words), ("noise", noise), ("sky", sky)] {
        assert_eq!(BarReader::default().measure(&image.into(), Bar::default()), None, "{name}");
    }
    for (width, height) in (1..12).flat_map(|width| (1..12).map(move |height| (width, height))) {
        let speck = RgbImage::from_fn(width, height, |_, _| Rgb([rng.random_range(0..2) * 255; 3]));
        assert!(BarReader::default().measure(&speck.into(), Bar::default()).is_none_or(|level| level <= 100));
    }
}
