//! Glyphs of a known colour, whatever moves behind them.

use super::planes::{Planes, border, count, highest_nearby};

/// Within this many levels of the colour, a pixel is wholly covered by opaque text.
const SOLID: u8 = 2;
/// Within this many it may be text that is thin or translucent.
const NEAR: u8 = 24;
/// The least that a pixel must move to count, if it was solid, and if not.
const SOLID_STEP: u8 = 3;
const STEP: u8 = 24;
/// How much of a pixel, in percent, a glyph must newly cover or lay bare.
const COVER_CHANGE: u32 = 45;
/// With fewer pixels than this, the glyphs are not found.
const LEAST_PIXELS: usize = 8;
/// A deeper fade leaves too few levels to restore.
const DEEPEST_FADE: f32 = 0.35;

pub(super) struct Colored {
    color: [u8; 3],
    width: usize,
    /// Of each pixel from the colour, in the channel where it is furthest.
    distances: Vec<u8>,
    /// The distance of whatever lies behind or round each pixel.
    backdrop: Vec<u8>,
    /// How close the background comes to the colour, going by the crop's edge.
    closest_background: u8,
}

impl Colored {
    pub fn find(planes: &Planes, color: [u8; 3]) -> Option<Self> {
        let mut distances = vec![0; planes.len()];
        for (channel, ink) in planes.channels.iter().zip(color) {
            distances.iter_mut().zip(channel).for_each(|(far, level)| *far = level.abs_diff(ink).max(*far));
        }
        let backdrop = highest_nearby(&distances, planes.width);
        let closest_background = border(&distances, planes.width).min()?;
        (count(&distances, &backdrop, is_glyph) >= LEAST_PIXELS).then_some(Self {
            color,
            width: planes.width,
            distances,
            backdrop,
            closest_background,
        })
    }

    pub fn distances(&self) -> &[u8] {
        &self.distances
    }

    pub fn same(&self, new: &Self, bold: bool) -> bool {
        // Whatever is clearly closer to the colour than the background comes may be part of a glyph.
        let clear_of_background = self.closest_background.min(new.closest_background) / 9 * 5;
        let reach = clear_of_background.max(if bold { SOLID } else { 2 * NEAR });
        let suspect = |a: u8, b: u8| {
            let (closest, step) = (a.min(b), a.abs_diff(b));
            (closest <= reach) & (step >= STEP) | (closest <= SOLID) & (step >= SOLID_STEP)
        };
        let changed = |at: usize| {
            let (a, b) = (self.distances[at], new.distances[at]);
            suspect(a, b) && (bold && a.min(b) == 0 || self.cover(at).abs_diff(new.cover(at)) >= COVER_CHANGE)
        };
        let runs = self.distances.chunks(32).zip(new.distances.chunks(32)).zip((0..).step_by(32));
        !runs
            .filter(|((a, b), _)| count(a, b, suspect) > 0)
            .any(|((a, _), at)| (at..at + a.len()).any(changed))
    }

    pub fn is_lost_in_background(&self, new: &Self) -> bool {
        self.closest_background.min(new.closest_background) <= NEAR
    }

    /// The new crop, brightened by as much as these glyphs have dimmed in it, and their colour there.
    pub fn unfade(&self, new: &Planes) -> Option<(Planes, [u8; 3])> {
        let brightness = |pixel: [u8; 3]| pixel.map(f32::from).iter().sum::<f32>();
        let closest = self.distances.iter().copied().min()?;
        let core = self.distances.iter().position(|&distance| distance == closest)?;
        let fade = brightness(new.pixel(core)) / brightness(self.color);
        if !(DEEPEST_FADE..1.0).contains(&fade) {
            return None;
        }
        let gain = (64.0 / fade).round() as u16;
        let restore = |&level: &u8| ((u16::from(level) * gain + 32) >> 6).min(255) as u8;
        let channels = new.channels.each_ref().map(|channel| channel.iter().map(restore).collect());
        let restored = Planes { width: new.width, channels };
        // Rounding has moved the colour a little.
        let color = restored.pixel(core);
        color
            .iter()
            .zip(self.color)
            .all(|(level, ink)| level.abs_diff(ink) <= NEAR)
            .then_some((restored, color))
    }

    /// In percent. Unlike its level, it stays the same at a glyph's soft edge when the background moves.
    fn cover(&self, at: usize) -> u32 {
        let distance = u32::from(self.distances[at].saturating_sub(SOLID));
        100 - 100 * distance / u32::from(self.backdrop[at].saturating_sub(SOLID).max(1))
    }

    /// Whether the text is opaque and its strokes thick, so that even a dot has a solid pixel.
    pub fn is_bold(&self, new: &Self) -> bool {
        let solid_in_both = |a: u8, b: u8| a.max(b) <= SOLID;
        let both: Vec<_> = self.distances.iter().zip(&new.distances).map(|(a, b)| *a.max(b)).collect();
        let solid = count(&both, &both, solid_in_both);
        let thick =
            |shift: usize| 4 * count(&both, both.get(shift..).unwrap_or_default(), solid_in_both) > solid;
        let wavering =
            count(&self.distances, &new.distances, |a, b| (a.min(b) <= SOLID) & (a.max(b) > SOLID));
        solid >= LEAST_PIXELS
            && 8 * wavering < solid
            && thick(2)
            && thick(2 * self.width)
            && thick(self.width + 1)
    }
}

/// Close to the colour, and beside something that is not.
fn is_glyph(distance: u8, backdrop: u8) -> bool {
    (distance <= NEAR) & (backdrop / 4 > distance)
}
