//! What the gate costs for a 200×100 crop, beside a comparison of pixels.

#[path = "../src/watch/gate"]
mod gate {
    pub mod glyphs;
}
#[path = "../src/watch/tests/scene.rs"]
mod scene;

use std::{hint::black_box, time::Instant};

use image::RgbImage;
use rand::{SeedableRng, rngs::StdRng};

use self::{
    gate::glyphs::{Glyphs, Planes, Style},
    scene::{Background, Scene},
};

const RUNS: usize = 501;
const INK: [u8; 3] = [255, 220, 40];

fn main() {
    let scene = Scene {
        size: (200, 100),
        font: 1,
        height: 60.0,
        fill: [INK; 2],
        outline: Some([0; 3]),
        opacity: 1.0,
        label: None,
        background: Background::Waves,
        shades: [[20, 40, 90], [70, 110, 170]],
        ..Scene::random(&mut StdRng::seed_from_u64(0))
    };
    let tinted = |color, time| Scene { tint: (color, 0.3), ..scene.clone() }.draw("1234", time);
    let (first, copy) = (scene.draw("1234", 0), scene.draw("1234", 0));
    report("exact comparison", || black_box(&first).as_raw() == copy.as_raw());
    let cases = [
        ("tint", None, tinted([255, 0, 0], 0)),
        ("moving background", None, scene.draw("1234", 3)),
        ("new digit", None, scene.draw("1284", 3)),
        ("text_color, moving background", Some(INK), scene.draw("1234", 3)),
        ("text_color, fade", Some(INK), tinted([0; 3], 3)),
        ("text_color, new digit", Some(INK), scene.draw("1284", 3)),
    ];
    for (name, color, second) in &cases {
        let style = Style { color: *color, numeric: true };
        let glyphs = |image: &RgbImage| Glyphs::new(Planes::new(black_box(image), 200, None), style);
        let analysed = glyphs(&first);
        report(name, || analysed.same(&glyphs(second), style));
    }

    let style = Style { color: None, numeric: true };
    let [a, b] = [&first, &copy].map(|image| Glyphs::new(Planes::new(image, 200, None), style));
    let rank = || (0..13).map(|_| black_box(&a).unlikeness(&b)).sum::<u32>();
    report("ranking a full memory", || rank() == 0 && a.contrast == b.contrast);
}

fn report(name: &str, same: impl Fn() -> bool) {
    let time = |_| {
        let start = Instant::now();
        black_box(same());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..RUNS).map(time).collect();
    times.sort_unstable();
    let verdict = if same() { "same" } else { "changed" };
    println!("{name:32}{:7.1} µs  {verdict}", times[RUNS / 2].as_secs_f64() * 1e6);
}
