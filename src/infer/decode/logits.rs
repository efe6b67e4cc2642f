//! Sums over a row of logits, eight at a time. On a GPU, plain loops would take as long as the step.

use wide::f32x8;

use crate::model::Token;

/// A token this far below the best has a probability under 1e-7, and is not worth an `exp`.
const NEGLIGIBLE: f32 = 16.0;
const LANES: usize = 8;

/// The last is filled up with tokens that cannot be chosen.
fn eights(logits: &[f32]) -> impl Iterator<Item = f32x8> {
    let (whole, rest) = logits.as_chunks::<LANES>();
    let last = std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(f32::NEG_INFINITY));
    whole.iter().copied().chain([last]).map(f32x8::from)
}

pub fn has_nan(logits: &[f32]) -> bool {
    eights(logits).fold(f32x8::ZERO, |found, eight| found | eight.is_nan()).any()
}

/// The row must hold no NaN.
pub fn top(logits: &[f32]) -> f32 {
    let tops = eights(logits).fold(f32x8::splat(f32::NEG_INFINITY), f32x8::fast_max);
    tops.to_array().into_iter().fold(f32::NEG_INFINITY, f32::max)
}

/// The first token with this logit.
pub fn find(logits: &[f32], logit: f32) -> Option<usize> {
    let start = LANES * eights(logits).position(|eight| eight.simd_eq(f32x8::splat(logit)).any())?;
    Some(start + logits[start..].iter().position(|&other| other == logit)?)
}

/// For powers from `-NEGLIGIBLE` to 0, within 1e-5. A general `exp` takes four times as long.
fn exp(powers: f32x8) -> f32x8 {
    // Taylor's series for the 32nd root, squared five times.
    let terms = [5.0, 4.0, 3.0, 2.0, 1.0].into_iter();
    let root = terms.fold(f32x8::ONE, |sum, term| sum * (powers * (1.0 / 32.0 / term)) + 1.0);
    (0..5).fold(root, |root, _| root * root)
}

/// Each eight that holds a token worth counting: its first token, and the weights.
fn likely_eights(logits: &[f32], top: f32) -> impl Iterator<Item = (Token, f32x8)> {
    eights(logits).enumerate().filter_map(move |(index, eight)| {
        let likely = eight.simd_gt(f32x8::splat(top - NEGLIGIBLE));
        likely.any().then(|| ((index * LANES) as Token, likely & exp(eight - top)))
    })
}

/// The tokens that are worth counting, each with its probability over that of the logit `top`.
pub fn weights(logits: &[f32], top: f32) -> impl Iterator<Item = (Token, f32)> {
    let all = likely_eights(logits, top).flat_map(|(first, weights)| (first..).zip(weights.to_array()));
    all.filter(|&(_, weight)| weight > 0.0)
}

/// The sum of the `weights`.
pub fn total(logits: &[f32], top: f32) -> f32 {
    likely_eights(logits, top).fold(f32x8::ZERO, |sum, (_, weights)| sum + weights).reduce_add()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn each_agrees_with_a_plain_loop() {
        let mut random = StdRng::seed_from_u64(1);
        for length in 1..100 {
            let mut row: Vec<f32> = (0..length).map(|_| random.random_range(-30.0..10.0)).collect();
            row[random.random_range(0..length)] = f32::NEG_INFINITY;
            row.insert(random.random_range(0..=length), 3.0);
            let best = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            assert_eq!((top(&row), find(&row, best)), (best, row.iter().position(|&logit| logit == best)));

            let likely: Vec<_> = (0..).zip(&row).filter(|(_, logit)| **logit > best - NEGLIGIBLE).collect();
            let ours: Vec<_> = weights(&row, best).collect();
            assert_eq!(ours.len(), likely.len());
            for ((token, weight), (expected, logit)) in ours.iter().zip(likely) {
                assert!(*token == expected && (weight - (logit - best).exp()).abs() < 1e-5);
            }
            assert!((total(&row, best) - ours.iter().map(|(_, weight)| weight).sum::<f32>()).abs() < 1e-4);

            assert!(!has_nan(&row));
            row[random.random_range(0..=length)] = f32::NAN;
            assert!(has_nan(&row));
        }
    }
}
