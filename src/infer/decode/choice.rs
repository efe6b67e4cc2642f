//! Picking one token from a row of logits.

use rand::{SeedableRng, distr::weighted::WeightedIndex, prelude::Distribution, rngs::StdRng};

use crate::{infer::Sampling, model::Token};

/// A token this far below the best has a probability under 1e-7, and is not worth an `exp`.
const NEGLIGIBLE: f32 = 16.0;

pub struct Chooser(Option<(Sampling, StdRng)>);

impl Chooser {
    pub fn new(sampling: Option<Sampling>) -> Self {
        Self(sampling.map(|sampling| (sampling, StdRng::seed_from_u64(sampling.seed))))
    }

    /// `None` unless the best logit is a finite number.
    pub fn choose(&mut self, logits: &mut [f32], earlier: &[Token]) -> Option<Token> {
        if let Some((sampling, _)) = &self.0 {
            penalise(logits, earlier, sampling.repetition_penalty);
        }
        let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        if !top.is_finite() {
            return None;
        }
        let index = match &mut self.0 {
            None => logits.iter().position(|&logit| logit == top)?,
            Some((sampling, random)) => {
                let weights = logits.iter().map(|logit| ((logit - top) / sampling.temperature).exp());
                let kept = weights.map(|weight| if weight >= sampling.min_p { weight } else { 0.0 });
                WeightedIndex::new(kept).ok()?.sample(random)
            }
        };
        Some(index as Token)
    }
}

/// The tokens that are worth counting, each with its probability over that of the logit `top`.
pub fn weights(logits: &[f32], top: f32) -> impl Iterator<Item = (Token, f32)> {
    let likely = (0..).zip(logits).filter(move |(_, logit)| **logit > top - NEGLIGIBLE);
    likely.map(move |(token, logit)| (token, (logit - top).exp()))
}

fn penalise(logits: &mut [f32], earlier: &[Token], penalty: f32) {
    let mut seen = earlier.to_vec();
    seen.sort_unstable();
    seen.dedup();
    for token in seen {
        let logit = &mut logits[token as usize];
        *logit =
            if *logit > 0.0 { *logit / penalty } else { *logit * penalty }.clamp(f32::NEG_INFINITY, f32::MAX);
    }
}
