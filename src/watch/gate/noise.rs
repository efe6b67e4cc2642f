//! The noise of a source, as a video codec or a camera adds it.
//!
//! Two crops that were read as one value differ by noise alone. The gate learns how large that
//! difference gets, and then ignores differences of that size. It takes the peak over the crop and not
//! a sum, so a change of one small mark still stands out.

use crate::picture::Picture;

/// The sides of the squares over which a difference is averaged. Noise fades in the larger ones, and a stroke does not.
const SQUARES: [usize; 3] = [1, 2, 4];
/// At each size, a difference is never noise if it reaches this share of the crop's contrast.
const CEILINGS: [f32; 3] = [0.4, 0.2, 0.12];
/// Noise may be this many times as large as any that was seen.
const ALLOWANCE: f32 = 1.5;
/// The share of the learnt noise that is kept at each new sample, so that a source which has become clean is taken as such.
const RETENTION: f32 = 0.9;

/// The largest difference between two crops at each size of square, in levels of 0 to 255.
#[derive(Clone, Copy, Default)]
pub(super) struct Peaks([f32; 3]);

impl Peaks {
    /// `None` if the crops, which have one size, differ too much for any noise.
    pub fn between(a: &Picture, b: &Picture) -> Option<Self> {
        let contrast = f32::from(a.channel_ranges().1.into_iter().max()?);
        // A new value ends the work here, at its first stroke.
        if a.rgb().iter().zip(b.rgb()).any(|(a, b)| f32::from(a.abs_diff(*b)) >= CEILINGS[0] * contrast) {
            return None;
        }
        let row = a.width() as usize * 3;
        let mut sums: Vec<i16> =
            a.rgb().iter().zip(b.rgb()).map(|(&a, &b)| i16::from(a) - i16::from(b)).collect();
        let mut peaks = [0.0; 3];
        for ((side, ceiling), peak) in SQUARES.into_iter().zip(CEILINGS).zip(&mut peaks) {
            // Four squares of half the side make one square.
            for stride in [side / 2 * 3, side / 2 * row].into_iter().filter(|&stride| stride > 0) {
                (0..sums.len().saturating_sub(stride)).for_each(|at| sums[at] += sums[at + stride]);
            }
            *peak = f32::from(sums.iter().map(|sum| sum.abs()).max()?) / (side * side) as f32;
            if *peak >= ceiling * contrast {
                return None;
            }
        }
        Some(Self(peaks))
    }
}

/// The largest differences that were found to be noise.
#[derive(Default)]
pub(super) struct Noise(Peaks);

impl Noise {
    pub fn learn(&mut self, Peaks(sample): Peaks) {
        self.0 = Peaks(std::array::from_fn(|at| sample[at].max(self.0.0[at] * RETENTION)));
    }

    pub fn explains(&self, Peaks(peaks): Peaks) -> bool {
        peaks.iter().zip(self.0.0).all(|(peak, noise)| *peak <= ALLOWANCE * noise)
    }
}
