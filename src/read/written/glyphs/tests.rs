//! Fonts that no recogniser has seen, drawn from a seed.

use std::{fs, os::unix::fs::PermissionsExt};

use image::{Rgb, RgbImage};
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::*;
use crate::{
    ocr::{Line, Ocr, Step},
    picture::Picture,
    read::written::{Outcome, WrittenReader},
    spec::Question,
    value::Kind,
};

/// Ten random glyphs of 5×7 dots.
struct Font {
    dots: [[[bool; 5]; 7]; 10],
    scale: u32,
    gap: u32,
    ink: [u8; 3],
    ground: [u8; 3],
}

impl Font {
    fn random(rng: &mut StdRng) -> Self {
        let mut dots: [[[bool; 5]; 7]; 10] = rng.random();
        for glyph in &mut dots {
            (0..7).for_each(|y| glyph[y][y % 5] = true);
        }
        let mut colors = [0..70, 170..255].map(|levels| [(); 3].map(|()| rng.random_range(levels.clone())));
        colors.rotate_left(rng.random_range(0..2));
        Self {
            dots,
            scale: rng.random_range(2..5),
            gap: rng.random_range(1..3),
            ink: colors[0],
            ground: colors[1],
        }
    }

    fn draw(&self, text: &str, left: u32) -> Picture {
        let Self { scale, gap, .. } = *self;
        let image = RgbImage::from_fn(82 * scale, 11 * scale, |x, y| {
            let (x, y) = (x.wrapping_sub(left + 2 * scale) / scale, (y / scale).wrapping_sub(2));
            let digit = text
                .as_bytes()
                .get((x / (5 + gap)) as usize)
                .map(|digit| &self.dots[usize::from(digit - b'0')]);
            let dot = digit.and_then(|glyph| glyph.get(y as usize)?.get((x % (5 + gap)) as usize));
            Rgb(if dot == Some(&true) { self.ink } else { self.ground })
        });
        image.into()
    }
}

fn reader(lessons: Lessons) -> WrittenReader {
    WrittenReader::new(&Question::new("What number is shown?", Kind::Integer(Default::default())), lessons)
}

fn sure(reader: &mut WrittenReader, ocr: &Ocr, crop: &Picture) -> Option<String> {
    match reader.read(ocr, crop).unwrap() {
        Outcome::Sure(sure) => Some(sure.text),
        _ => None,
    }
}

#[test]
fn a_font_is_read_once_each_digit_has_been_taught_once_and_an_untaught_digit_is_not_guessed() {
    let (ocr, folder) = (Ocr::builtin().unwrap(), tempfile::tempdir().unwrap());
    for seed in 0..12 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (font, lessons) = (Font::random(rng), Lessons::at(folder.path().join(seed.to_string())));
        let first = &mut reader(lessons.clone());
        assert_eq!(first.teach(&ocr, &font.draw("30142", 0), "30142").unwrap(), "01234");
        assert_eq!(sure(first, &ocr, &font.draw("1284", 0)), None, "seed {seed}");
        first.teach(&ocr, &font.draw("56789", 3), "56789").unwrap();

        let restarted = &mut reader(lessons);
        for _ in 0..8 {
            let text = (rng.random_range(0..1_000_000) / 10_i32.pow(rng.random_range(0..6))).to_string();
            let crop = font.draw(&text, rng.random_range(0..9));
            assert_eq!(sure(restarted, &ocr, &crop), Some(text), "seed {seed}");
        }
    }
}

#[test]
fn one_agreement_teaches_nothing_two_do_and_the_user_outranks_them() {
    let font = Font::random(&mut StdRng::seed_from_u64(1));
    let mut glyphs = Glyphs::new(Lessons::default());
    // What an unsure recogniser says of a crop: one step for each dot's width.
    let unsure = |text: &str| {
        let step = |at: u32| match text.chars().nth((at.wrapping_sub(2) / (5 + font.gap)) as usize) {
            Some(digit) if (at - 2) % (5 + font.gap) == 2 => Step::new(0.4, [(digit, 0.6)]),
            _ => Step::new(1.0, []),
        };
        Line::new(font.draw("", 0).bounds(), (0..82).map(step).collect())
    };
    let agree = |glyphs: &mut Glyphs, shown: &str, said: &str| {
        glyphs.learn(&font.draw(shown, 0), &unsure(said), &unsure(said).characters, said);
    };
    let read = |glyphs: &Glyphs| {
        let line = glyphs.apply(&font.draw("7", 0), unsure("1"));
        (line.confidence() > 0.9).then(|| line.text())
    };
    for _ in 0..3 {
        agree(&mut glyphs, "72", "12");
    }
    assert_eq!(read(&glyphs), None);
    for shown in ["73", "74", "75"] {
        agree(&mut glyphs, shown, shown);
    }
    assert_eq!(read(&glyphs).as_deref(), Some("7"));
    glyphs.teach(&font.draw("7", 0), std::iter::empty(), "4").unwrap();
    for shown in ["73", "74", "75"] {
        agree(&mut glyphs, shown, shown);
    }
    assert_eq!(read(&glyphs).as_deref(), Some("4"));
}

#[test]
fn a_text_that_does_not_fit_the_ink_is_refused() {
    let font = Font::random(&mut StdRng::seed_from_u64(2));
    for (shown, said) in [("1234", "123"), ("11", "12"), ("", "1"), ("1", " "), ("12", "1\n2")] {
        let taught = Glyphs::new(Lessons::default()).teach(&font.draw(shown, 0), std::iter::empty(), said);
        assert!(matches!(taught, Err(TeachError::Text(_))), "{shown} {said}");
    }
}

#[test]
fn the_file_is_private_and_one_of_a_later_format_is_left_alone() {
    let (font, folder) = (Font::random(&mut StdRng::seed_from_u64(3)), tempfile::tempdir().unwrap());
    let path = folder.path().join("glyphs/a.json");
    let teach =
        || Glyphs::new(Lessons::at(path.clone())).teach(&font.draw("12", 0), std::iter::empty(), "12");
    teach().unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    fs::write(&path, r#"{"version": 2}"#).unwrap();
    assert!(teach().unwrap_err().to_string().contains("format 2; upgrade"));
    assert_eq!(fs::read_to_string(&path).unwrap(), r#"{"version": 2}"#);
}
