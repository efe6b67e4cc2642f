use image::codecs::jpeg::JpegEncoder;
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{
    super::gate::{Admitted, Gate},
    scene::{Background, Scene},
    *,
};
use crate::{
    capture::Placement,
    spec::GateMode,
    value::{Kind, Numeric, Value},
};

fn number(text_color: Option<[u8; 3]>) -> WatchSpec {
    WatchSpec { text_color, ..asking("a", "?", Kind::Integer(Numeric::default())) }
}

fn show(gate: &mut Gate, image: &RgbImage) -> Option<Admitted> {
    gate.admit(&image.clone().into(), Placement { origin: (0, 0), scale: 1.0 }, Instant::now())
}

/// Whether the second picture is let through, once the first has been read as `value`.
fn opens(config: &WatchSpec, value: impl Into<Value>, first: &RgbImage, second: &RgbImage) -> bool {
    let mut gate = Gate::new(config);
    show(&mut gate, first)
        .unwrap()
        .feedback
        .give(&Answer { value: value.into(), ..answer(0, ServedBy::Model) });
    show(&mut gate, second).is_some()
}

/// Bold bright text over dark waves.
fn clear_scene(rng: &mut StdRng) -> Scene {
    let mut color = |levels: std::ops::Range<u8>| [(); 3].map(|()| rng.random_range(levels.clone()));
    let (fill, shades) = ([color(170..255); 2], [color(0..30), color(40..90)]);
    let (height, font) = (rng.random_range(22.0..40.0), [1, 5, 7, 9, 11][rng.random_range(0..5)]);
    let size = ((3.3 * height) as u32 + 6, height as u32 + 4);
    Scene {
        size,
        font,
        height,
        fill,
        shades,
        opacity: 1.0,
        label: None,
        background: Background::Waves,
        ..Scene::random(rng)
    }
}

#[test]
fn a_changed_digit_sign_or_point_opens_the_gate() {
    let cases = std::env::var("GLANCED_GATE_CASES").map_or(1500, |cases| cases.parse().unwrap());
    let (mut tried, mut missed) = (0, Vec::new());
    for seed in 0..cases {
        let rng = &mut StdRng::seed_from_u64(seed);
        let before = Scene::random(rng);
        let tint = if rng.random_ratio(1, 3) {
            ([rng.random_range(0..2) * 255, 0, 0], rng.random_range(0.0..0.7))
        } else {
            before.tint
        };
        let after = Scene { tint, ..before.clone() };
        let mut texts = [[b' ', b'0' + rng.random_range(0..10), b' ', b' ']; 2];
        let at = rng.random_range(0..4);
        for text in &mut texts {
            text[3] = if seed % 2 == 0 { b' ' } else { b'7' };
        }
        let (side, digit) = (rng.random_range(0..2), b'0' + rng.random_range(0..10));
        texts[side][at] = [b'-', digit, b'.', digit][at];
        let [old, new] = texts.each_ref().map(|text| str::from_utf8(text).unwrap());
        let time = rng.random_range(0..4);

        // The change must be there to see, in the frame that has it and in the one that does not.
        let (first, second) = (before.draw(old, 0), after.draw(new, time));
        let shows = |a: &RgbImage, b: &RgbImage| {
            let differs = |(a, b): &(&Rgb<u8>, &Rgb<u8>)| (0..3).any(|at| a[at].abs_diff(b[at]) >= 64);
            a.pixels().zip(b.pixels()).filter(differs).count() >= 3
        };
        if !shows(&second, &after.draw(old, time)) || !shows(&first, &before.draw(new, 0)) {
            continue;
        }
        let color = (before.fill[0] == before.fill[1]).then_some(before.fill[0]);
        for color in [None, color].into_iter().take(1 + usize::from(color.is_some())) {
            tried += 1;
            if !opens(&number(color), 1, &first, &second) {
                missed.push(format!("seed {seed}: {old:?} to {new:?}, time {time}, {color:?}, {after:?}"));
            }
        }
    }
    assert!(tried > cases / 2, "only {tried} changes could be seen");
    assert!(missed.is_empty(), "{} of {tried} missed:\n{}", missed.len(), missed.join("\n"));
}

/// The picture as a camera and a codec would pass it on.
fn noisy(image: &RgbImage, grain: i16, quality: u8, rng: &mut StdRng) -> RgbImage {
    let (mut image, mut file) = (image.clone(), Vec::new());
    image.iter_mut().for_each(|level| {
        *level = (i16::from(*level) + rng.random_range(-grain..=grain)).clamp(0, 255) as u8
    });
    image.write_with_encoder(JpegEncoder::new_with_quality(&mut file, quality)).unwrap();
    image::load_from_memory(&file).unwrap().into_rgb8()
}

#[test]
fn the_gate_learns_a_sources_noise_and_still_opens_for_every_change() {
    let (mut still, mut opened) = (0, 0);
    for seed in 0..60 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (scene, grain, quality) = (clear_scene(rng), rng.random_range(2..10), rng.random_range(50..95));
        let (mut gate, digit) = (Gate::new(&number(None)), rng.random_range(0..9));
        for text in [
            format!(" 3 {digit}"),
            format!(" 3 {}", digit + 1),
            format!(" 3.{}", digit + 1),
            format!("-3.{}", digit + 1),
        ] {
            let clean = scene.draw(&text, 0);
            for frame in 0..8 {
                let admitted = show(&mut gate, &noisy(&clean, grain, quality, rng));
                assert!(frame > 0 || admitted.is_some(), "seed {seed}: {text:?} was missed");
                still += usize::from(frame > 0);
                opened += usize::from(frame > 0 && admitted.is_some());
                admitted.inspect(|it| {
                    it.feedback.give(&Answer { value: text.as_str().into(), ..answer(0, ServedBy::Model) })
                });
            }
        }
    }
    // Learning takes a reading or two of each source.
    assert!(opened * 14 < still, "the gate opened on {opened} of {still} still frames");
}

#[test]
fn the_gate_stays_shut_on_a_tint_or_a_moving_background() {
    let mut opened = [0; 4];
    for seed in 0..100 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let scene = clear_scene(rng);
        let text = rng.random_range(10..10_000).to_string();
        let tinted = Scene { tint: (rng.random(), rng.random_range(0.05..0.6)), ..scene.clone() };
        let faded = Scene { tint: ([0; 3], rng.random_range(0.2..0.5)), ..scene.clone() };
        let gradient = Scene { fill: [scene.fill[0], [255, 120, 0]], ..scene.clone() };
        let (plain, colored) = (number(None), number(Some(scene.fill[0])));
        let first = scene.draw(&text, 0);
        let pairs = [
            (&plain, &first, tinted.draw(&text, 0)),
            (&colored, &first, scene.draw(&text, 3)),
            (&colored, &first, faded.draw(&text, 3)),
            (&plain, &gradient.draw(&text, 0), gradient.draw(&text, 3)),
        ];
        for (opened, (config, first, second)) in opened.iter_mut().zip(pairs) {
            *opened += u32::from(opens(config, 1, first, &second));
            assert!(opens(&WatchSpec { gate: GateMode::Exact, ..config.clone() }, 1, first, &second));
        }
    }
    assert!(opened[..2] == [0, 0] && opened[2] <= 10 && opened[3] <= 10, "{opened:?}");
}

#[test]
fn text_a_few_levels_from_its_background_is_still_followed() {
    for seed in 0..50 {
        let scene = clear_scene(&mut StdRng::seed_from_u64(seed));
        let scene = Scene { fill: [[255; 3]; 2], outline: None, shades: [[249; 3], [235; 3]], ..scene };
        for color in [None, Some([255; 3])] {
            assert!(opens(&number(color), 1, &scene.draw("13", 0), &scene.draw("18", 3)), "seed {seed}");
        }
    }
}

#[test]
fn only_an_answer_of_figures_lets_a_text_watch_compare_glyphs() {
    let scene = clear_scene(&mut StdRng::seed_from_u64(1));
    let (first, red) = (scene.draw("1:30", 0), Scene { tint: ([255, 0, 0], 0.4), ..scene }.draw("1:30", 0));
    let clock = asking("a", "What time is it?", Kind::Text);
    assert!(!opens(&clock, "1:30", &first, &red));
    for answer in ["green", "2 people", "It is 1:30, and the light is green."] {
        assert!(opens(&clock, answer, &first, &red), "{answer}");
    }
    assert!(opens(&asking("a", "?", Kind::Boolean), true, &first, &red));
}

#[test]
fn a_fade_to_nothing_opens_the_gate_however_slow() {
    let scene = clear_scene(&mut StdRng::seed_from_u64(1));
    let mut gate = Gate::new(&number(None));
    let frames =
        (0..=100).map(|step| Scene { tint: ([0; 3], step as f32 / 100.0), ..scene.clone() }.draw("5", 0));
    let opened: Vec<_> = frames.map(|frame| show(&mut gate, &frame).is_some()).collect();
    assert!(!opened[1..60].contains(&true) && opened[60..90].contains(&true));
}

#[test]
fn a_value_that_returns_is_sent_as_the_crop_that_was_read() {
    let scene = clear_scene(&mut StdRng::seed_from_u64(1));
    let mut gate = Gate::new(&number(Some(scene.fill[0])));
    for value in 10..20 {
        show(&mut gate, &scene.draw(&value.to_string(), 0))
            .unwrap()
            .feedback
            .give(&answer(value, ServedBy::Model));
    }
    gate.forget();
    for text in ["19", "12", "17"] {
        assert_eq!(show(&mut gate, &scene.draw(text, 4)).unwrap().crop, scene.draw(text, 0).into());
    }
    assert_eq!(show(&mut gate, &scene.draw("27", 4)).unwrap().crop, scene.draw("27", 4).into());
}

#[test]
fn a_reading_of_a_hard_frame_gives_way_to_a_clearer_frame() {
    let scene = clear_scene(&mut StdRng::seed_from_u64(1));
    let dimmed = |by| Scene { tint: ([0; 3], by), ..scene.clone() }.draw("42", 0);
    assert!(opens(&number(None), 42, &dimmed(0.6), &dimmed(0.0)));
    assert!(!opens(&number(None), 42, &dimmed(0.2), &dimmed(0.0)));
    assert!(opens(&number(None), Value::Null, &dimmed(0.2), &dimmed(0.0)));
    assert!(!opens(&number(None), Value::Null, &dimmed(0.0), &dimmed(0.2)));

    // Glyphs that are always hard to read cost one more call, and not one a frame.
    let mut gate = Gate::new(&number(Some(scene.fill[0])));
    let unsure = Answer { confidence: Some(0.2), ..answer(42, ServedBy::Model) };
    let admitted = (0..10).filter_map(|time| show(&mut gate, &scene.draw("42", time)));
    assert_eq!(admitted.map(|admitted| admitted.feedback.give(&unsure)).count(), 2);
}

#[test]
fn a_block_caret_is_no_change_but_a_bar_may_be_a_one() {
    let scene = Scene { background: Background::Plain, ..clear_scene(&mut StdRng::seed_from_u64(1)) };
    let (bare, (width, height)) = (scene.draw("42", 0), scene.size);
    let with_block = |text, block_width| {
        let mut image = scene.draw(text, 0);
        for (x, y) in (width - block_width..width).flat_map(|x| (2..height - 2).map(move |y| (x, y))) {
            image[(x, y)] = Rgb([255; 3]);
        }
        image
    };
    assert!(!opens(&number(None), 42, &bare, &with_block("42", height / 2)));
    assert!(opens(&number(None), 42, &bare, &with_block("43", height / 2)));
    assert!(opens(&number(None), 42, &bare, &with_block("42", height / 5)));
}

#[test]
fn an_ignored_box_does_not_spoil_a_tint() {
    let scene = clear_scene(&mut StdRng::seed_from_u64(1));
    let tinted = |text| Scene { tint: ([255, 0, 0], 0.3), ..scene.clone() }.draw(text, 0);
    let x = (2.4 * scene.height) as i32;
    let config = WatchSpec { ignore: vec![Rect { x, y: 0, width: 99, height: 99 }], ..number(None) };
    assert!(!opens(&config, 42, &scene.draw("42 a", 0), &tinted("42 b")));
    assert!(opens(&config, 42, &scene.draw("42 a", 0), &tinted("43 b")));
}

#[test]
fn crops_of_a_few_pixels_are_compared_without_a_panic() {
    let rng = &mut StdRng::seed_from_u64(1);
    for (width, height) in (1..12).flat_map(|width| (1..12).map(move |height| (width, height))) {
        for color in [None, Some([255; 3])] {
            let mut speckled =
                || RgbImage::from_fn(width, height, |_, _| Rgb([rng.random_range(0..2) * 255; 3]));
            let (first, second) = (speckled(), speckled());
            assert_eq!(opens(&number(color), 1, &first, &second), first != second);
        }
    }
}

#[test]
fn a_tolerated_crop_is_read_again_after_a_while_and_a_count_tolerates_none() {
    let scene = clear_scene(&mut StdRng::seed_from_u64(3));
    let (plain, tinted) = (scene.draw("42", 0), Scene { tint: ([255, 0, 0], 0.3), ..scene }.draw("42", 0));
    let (mut gate, start) = (Gate::new(&number(None)), Instant::now());
    let opened = [(&plain, 0), (&tinted, 100), (&tinted, 119), (&tinted, 120), (&tinted, 500)].map(
        |(image, second)| {
            let (crop, now) = (Picture::from(image.clone()), start + Duration::from_secs(second));
            let wanted = gate.wants_pixels(now);
            (
                wanted,
                gate.admit(&crop, Placement::unscaled(crop.bounds()), now).is_some_and(|it| it.crop == crop),
            )
        },
    );
    assert_eq!(opened, [(false, true), (false, false), (false, false), (true, true), (false, false)]);
    assert!(opens(&asking("a", "How many cars?", Kind::Integer(Numeric::default())), 42, &plain, &tinted));
}
