//! Picking one token from a row of logits.

use rand::{SeedableRng, distr::weighted::WeightedIndex, prelude::Distribution, rngs::StdRng};

use super::logits;
use crate::{infer::Sampling, model::Token};

pub struct Sampler(Option<(Sampling, StdRng)>);

impl Sampler {
    pub fn new(sampling: Option<Sampling>) -> Self {
        Self(sampling.map(|sampling| (sampling, StdRng::seed_from_u64(sampling.seed))))
    }

    /// `None` unless the best logit is a finite number.
    pub fn choose(&mut self, logits: &mut [f32], earlier: &[Token]) -> Option<Token> {
        if let Some((sampling, _)) = &self.0 {
            penalise(logits, earlier, sampling.repetition_penalty);
        }
        let top = logits::top(logits);
        if !top.is_finite() {
            return None;
        }
        let index = match &mut self.0 {
            None => logits::find(logits, top)?,
            Some((sampling, random)) => {
                let weights = logits.iter().map(|logit| ((logit - top) / sampling.temperature).exp());
                let kept = weights.map(|weight| if weight >= sampling.min_p { weight } else { 0.0 });
                WeightedIndex::new(kept).ok()?.sample(random)
            }
        };
        Some(index as Token)
    }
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
