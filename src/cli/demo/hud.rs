//! A game's HUD and a scene, drawn here and offered to the daemon as its screen.

use std::sync::Arc;

use image::{Rgb, RgbImage};
use parking_lot::Mutex;

use crate::{
    capture::{Grab, Listing, Region, Screen, Source, Still, Unavailable},
    draw,
    picture::{Picture, Rect},
    spec::Target,
};

pub struct Gauge {
    pub name: &'static str,
    /// Where its number is drawn, under its name.
    pub rect: Rect,
    color: [u8; 3],
}

pub const GAUGES: [Gauge; 2] = [
    Gauge { name: "health", rect: Rect { x: 20, y: 40, width: 120, height: 64 }, color: [255, 96, 80] },
    Gauge { name: "ammo", rect: Rect { x: 180, y: 40, width: 120, height: 64 }, color: [255, 214, 90] },
];

/// The part of the picture under the gauges.
pub const SCENE: Rect = Rect { x: 0, y: 120, width: 320, height: 200 };

/// A number for each gauge.
pub type Values = [u32; GAUGES.len()];

#[derive(Clone)]
pub struct Hud {
    shown: Arc<Mutex<Picture>>,
}

impl Hud {
    pub fn new(values: Values) -> Self {
        Self { shown: Arc::new(Mutex::new(paint(values))) }
    }

    pub fn show(&self, values: Values) {
        *self.shown.lock() = paint(values);
    }
}

fn paint(values: Values) -> Picture {
    let mut image = RgbImage::from_fn(SCENE.width, SCENE.bottom() as u32, |x, y| {
        Rgb(if y as i32 >= SCENE.y { landscape(x as i32, y as i32 - SCENE.y) } else { [24, 26, 34] })
    });
    for (Gauge { name, rect, color }, value) in GAUGES.iter().zip(values) {
        draw::text(&mut image, &name.to_uppercase(), (rect.x + 20, 14), 20, [150, 156, 170]);
        draw::text(&mut image, &value.to_string(), (rect.x + 20, rect.y + 4), 56, *color);
    }
    image.into()
}

/// A house with a red roof, on a meadow under the sun.
fn landscape(x: i32, y: i32) -> [u8; 3] {
    let from_ridge = (x - 120).abs();
    match y {
        50..95 if from_ridge <= (y - 50) * 3 / 2 => [200, 40, 35],
        122..165 if from_ridge < 11 => [110, 70, 40],
        110..132 if (24..42).contains(&from_ridge) => [90, 150, 210],
        95..165 if from_ridge < 54 => [240, 230, 205],
        150.. => [70, 160, 70],
        _ if (x - 260).pow(2) + (y - 45).pow(2) < 26 * 26 => [255, 220, 60],
        _ => [135, 200, 245],
    }
}

impl Screen for Hud {
    fn list(&self) -> Result<Listing, Unavailable> {
        Ok(Listing::default())
    }

    fn open(&self, _target: &Target) -> Box<dyn Source> {
        Box::new(self.clone())
    }
}

impl Source for Hud {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        let shown = self.shown.lock().clone();
        Still::now(shown).grab(regions)
    }
}
