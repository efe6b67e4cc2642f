//! Holding an answer to its type.

use llguidance::Matcher;

use super::{
    logits::{self, weights},
    tables::{DecodeTables, unfit},
};
use crate::{infer::InferError, model::Token, value::Kind};

pub struct Grammar {
    matcher: Matcher,
    end: Token,
    /// A lone space, while it is ruled out. Models write one ahead of a digit, so a word that had to
    /// follow it would be a guess.
    banned: Option<Token>,
    /// Most of JSON is form, which a model may dislike while it is sure of the values.
    is_json: bool,
}

impl Grammar {
    /// `None` where any text will do.
    pub fn of(kind: &Kind, tables: &DecodeTables) -> Result<Option<Self>, InferError> {
        let Some(grammar) = kind.grammar() else { return Ok(None) };
        let compiler = tables.compiler()?;
        let trie = compiler.tok_env().tok_trie();
        let is_word = match kind {
            Kind::Choice(choices) => choices.iter().all(|choice| choice.starts_with(char::is_alphabetic)),
            kind => *kind == Kind::Boolean,
        };
        Ok(Some(Self {
            matcher: Matcher::new(Ok(compiler.create_parser(grammar).map_err(unfit)?)),
            end: trie.eos_token(),
            is_json: matches!(kind, Kind::Json(_)),
            banned: trie.token_id(b" ").filter(|_| is_word),
        }))
    }

    /// Rules out the tokens that do not fit, and returns the probability that is left.
    ///
    /// Once the value is whole, a wish to write anything else counts as a wish to end it. Were it
    /// dropped, the `%` of `94%` would hand its place to the likeliest digit.
    pub fn narrow(&mut self, logits: &mut [f32]) -> Result<f32, InferError> {
        let mut mask = self.matcher.compute_mask_or_eos().map_err(unfit)?;
        if let Some(banned) = self.banned.take() {
            mask.disallow_token(banned);
        }
        let fits = |token: usize| token < mask.len() && token != self.end as usize && mask.get(token);
        let top = logits::top(logits);
        let (mut inside, mut outside) = (0.0, 0.0);
        for (token, weight) in weights(logits, top) {
            *(if fits(token as usize) { &mut inside } else { &mut outside }) += weight;
        }
        for (_, logit) in logits.iter_mut().enumerate().filter(|(token, _)| !fits(*token)) {
            *logit = f32::NEG_INFINITY;
        }
        if mask.is_allowed(self.end) {
            logits[self.end as usize] = top + f32::max(outside, f32::MIN_POSITIVE).ln();
            return Ok(1.0);
        }
        Ok(if self.is_json { 1.0 } else { inside / (inside + outside) })
    }

    /// Takes the model's token, and returns those that must follow it.
    pub fn accept(&mut self, token: Token) -> Result<Vec<Token>, InferError> {
        self.matcher.consume_token(token).map_err(unfit)?;
        let forced = if self.is_complete() { Vec::new() } else { self.matcher.consume_ff_tokens() };
        self.matcher.get_error().map_or(Ok(forced), |error| Err(unfit(error)))
    }

    /// Whether the answer can only end.
    pub fn is_complete(&self) -> bool {
        self.matcher.is_stopped()
    }
}
