//! A flash or a fade of the whole crop: in each channel, one gain and one offset for every pixel.

use std::ops::RangeInclusive;

use super::planes::{Planes, count, span};

/// Past these, so little is left of one picture that a change could hide in its rounding.
const GAINS: RangeInclusive<f32> = 0.25..=4.0;
/// A crop that spans fewer levels has no glyphs to speak of.
const LEAST_SPAN: u8 = 32;
/// Levels of rounding and dither.
const NOISE: u8 = 2;
/// How far a gamma curve may take a tint off its line.
const BEND: u8 = 16;
/// Enough pixels to fit a line to.
const SAMPLES: usize = 256;

pub(super) fn explains(a: &Planes, b: &Planes) -> bool {
    let has_glyphs = |planes: &Planes| planes.channels.iter().any(|channel| span(channel) >= LEAST_SPAN);
    a.channels.iter().zip(&b.channels).all(|(a, b)| follows(a, b)) && has_glyphs(a) && has_glyphs(b)
}

fn follows(a: &[u8], b: &[u8]) -> bool {
    let Some((gain, offset)) = fit(a, b) else { return false };
    // The duller picture is predicted from the clearer one, so that rounding is not magnified.
    let (clear, dull, gain, offset) =
        if gain > 1.0 { (b, a, 1.0 / gain, -offset / gain) } else { (a, b, gain, offset) };
    let within = |levels| lies_on(clear, dull, (gain, offset), levels);
    let is_tinted = gain < 0.95 || offset.abs() > BEND.into();
    within(NOISE) || is_tinted && within(BEND) && is_one_curve(clear, dull)
}

/// Least squares.
fn fit(a: &[u8], b: &[u8]) -> Option<(f32, f32)> {
    let (mut n, mut sum_a, mut sum_b, mut sum_aa, mut sum_ab) = (0, 0, 0, 0, 0);
    for at in (0..a.len()).step_by((a.len() / SAMPLES) | 1) {
        let (a, b) = (i64::from(a[at]), i64::from(b[at]));
        (n, sum_a, sum_b, sum_aa, sum_ab) = (n + 1, sum_a + a, sum_b + b, sum_aa + a * a, sum_ab + a * b);
    }
    let variance = n * sum_aa - sum_a * sum_a;
    let gain = if variance < n * n { 1.0 } else { (n * sum_ab - sum_a * sum_b) as f32 / variance as f32 };
    GAINS.contains(&gain).then(|| (gain, (sum_b as f32 - gain * sum_a as f32) / n as f32))
}

fn lies_on(clear: &[u8], dull: &[u8], (gain, offset): (f32, f32), tolerance: u8) -> bool {
    let (gain, offset) = ((gain * 256.0).round() as u16, offset.round() as i16);
    let strays = |clear: u8, dull: u8| {
        let expected = (((u16::from(clear) * gain + 128) >> 8) as i16 + offset).clamp(0, 255);
        dull.abs_diff(expected as u8) > tolerance
    };
    clear.chunks(1024).zip(dull.chunks(1024)).all(|(clear, dull)| count(clear, dull, strays) == 0)
}

/// Whether pixels that are alike in one picture are alike in the other.
fn is_one_curve(clear: &[u8], dull: &[u8]) -> bool {
    let mut curve = [u16::MAX; 256];
    clear.iter().zip(dull).all(|(&clear, &dull)| {
        let (expected, dull) = (&mut curve[usize::from(clear)], u16::from(dull));
        *expected == dull || {
            if *expected == u16::MAX {
                *expected = dull;
            }
            expected.abs_diff(dull) <= (2 * NOISE).into()
        }
    })
}
