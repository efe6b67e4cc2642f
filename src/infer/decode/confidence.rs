//! How sure the model was of an answer.

use super::logits::{self, weights};
use crate::{
    model::{Token, TokenKind, Vocabulary},
    spec::Question,
    value::Kind,
};

/// A model that leaves the grammar this much may only prefer other words. One that leaves less does
/// not see such a value, however clear its pick among the rest.
const FAIR_SHARE: f32 = 0.1;

pub enum Confidence {
    /// For prose, which can be put in many ways: the geometric mean of its tokens' probabilities.
    Typical { log_sum: f32, tokens: u32 },
    /// For a value, which one wrong token spoils: the least of its tokens' probabilities.
    Weakest { least: Option<f32>, is_number: bool },
}

impl Confidence {
    pub fn new(question: Option<&Question>) -> Self {
        match question.filter(|question| !question.is_prose()).map(|question| &question.kind) {
            Some(kind) => {
                Self::Weakest { least: None, is_number: matches!(kind, Kind::Integer(_) | Kind::Number(_)) }
            }
            None => Self::Typical { log_sum: 0.0, tokens: 0 },
        }
    }

    /// Counts the token that follows `text`, and returns its own probability. `share` is the
    /// probability that the grammar left to these logits.
    pub fn add(
        &mut self,
        vocabulary: &Vocabulary,
        text: &str,
        logits: &[f32],
        chosen: Token,
        share: f32,
    ) -> f32 {
        let top = logits::top(logits);
        let total = logits::total(logits, top);
        let own = ((logits[chosen as usize] - top).exp() / total).min(1.0);
        match self {
            Self::Typical { log_sum, tokens } => (*log_sum, *tokens) = (*log_sum + own.ln(), *tokens + 1),
            Self::Weakest { least, is_number } => {
                let in_padding = *is_number && !text.is_empty() && text.bytes().all(|byte| byte == b'0');
                let normalized = |token| normalized(vocabulary, token, in_padding);
                let meant = normalized(chosen);
                let alike = weights(logits, top).filter(|&(token, _)| agree(&normalized(token), &meant));
                let probability = alike.map(|(_, weight)| weight).sum::<f32>() / total;
                *least = Some(least.unwrap_or(1.0).min(probability * (share / FAIR_SHARE).min(1.0)));
            }
        }
        own
    }

    pub fn get(&self) -> f32 {
        match *self {
            Self::Typical { tokens: 0, .. } => 0.0,
            Self::Typical { log_sum, tokens } => (log_sum / tokens as f32).exp(),
            Self::Weakest { least, .. } => least.unwrap_or(0.0),
        }
    }
}

/// What a token adds to a value. Doubt about letter case, a full stop or the count of leading zeros
/// is no doubt about the value.
fn normalized(vocabulary: &Vocabulary, token: Token, in_padding: bool) -> Vec<u8> {
    let bytes = if vocabulary.kind(token) == TokenKind::Text { vocabulary.spelling(token) } else { &[] };
    let telling = bytes.iter().filter(|byte| !b" \n.,\"`{}".contains(byte));
    telling.skip_while(|&&byte| in_padding && byte == b'0').map(u8::to_ascii_lowercase).collect()
}

/// `in` and `info` are two ways to begin one word.
fn agree(a: &[u8], b: &[u8]) -> bool {
    let begins = |word: &[u8], start: &[u8]| {
        start.first().is_some_and(u8::is_ascii_alphabetic) && word.starts_with(start)
    };
    a == b || begins(a, b) || begins(b, a)
}
