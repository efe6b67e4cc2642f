//! How sure the model was of an answer.

use super::choice::weights;
use crate::model::{Token, TokenKind, Vocabulary};

pub enum Confidence {
    /// Of prose, which can be put in many ways: the geometric mean of its tokens' probabilities.
    Typical { log_sum: f32, tokens: u32 },
    /// Of a value, which one wrong token spoils: the least of them.
    Weakest(Option<f32>),
}

impl Confidence {
    pub fn new(of_value: bool) -> Self {
        if of_value { Self::Weakest(None) } else { Self::Typical { log_sum: 0.0, tokens: 0 } }
    }

    /// `share` is the probability that the grammar left to these logits.
    pub fn add(&mut self, vocabulary: &Vocabulary, logits: &[f32], chosen: Token, share: f32) {
        let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let total: f32 = weights(logits, top).map(|(_, weight)| weight).sum();
        match self {
            Self::Typical { log_sum, tokens } => {
                *log_sum += logits[chosen as usize] - top - total.ln();
                *tokens += 1;
            }
            Self::Weakest(least) => {
                let gist = |token| gist(vocabulary, token);
                let alike = weights(logits, top).filter(|&(token, _)| gist(token).eq(gist(chosen)));
                let probability = share * alike.map(|(_, weight)| weight).sum::<f32>() / total;
                *least = Some(least.unwrap_or(1.0).min(probability));
            }
        }
    }

    pub fn get(&self) -> f32 {
        match *self {
            Self::Typical { tokens: 0, .. } => 0.0,
            Self::Typical { log_sum, tokens } => (log_sum / tokens as f32).exp(),
            Self::Weakest(least) => least.unwrap_or(0.0),
        }
    }
}

/// What a token adds to a value. Doubt between `Yes` and `yes`, or a full stop and none, is no doubt.
fn gist(vocabulary: &Vocabulary, token: Token) -> impl Iterator<Item = u8> {
    let bytes = if vocabulary.kind(token) == TokenKind::Text { vocabulary.spelling(token) } else { &[] };
    bytes.iter().filter(|byte| !b" \n.,\"".contains(byte)).map(u8::to_ascii_lowercase)
}
