//! From logits to an answer: choosing tokens, checking drafts, and knowing when to stop.

mod choice;
mod draft;
mod transcript;

use std::{mem, sync::Arc};

use self::{choice::Chooser, draft::Draft, transcript::Transcript};
use super::{Counters, InferError, Query, Stop};
use crate::{
    engine::{EngineError, Logits},
    model::{Token, TokenKind, Vocabulary},
};

/// An answer is looping once it ends in this many equal stretches, of this many tokens together.
const LOOP_REPEATS: usize = 4;
const LOOP_TOKENS: usize = 64;

/// What all decoders on one model share.
pub struct Language {
    vocabulary: Arc<Vocabulary>,
    ends: Vec<Token>,
    /// The tokens that open and close a thought, in a model that has them.
    thought: Option<(Token, Token)>,
}

impl Language {
    pub fn new(vocabulary: Arc<Vocabulary>) -> Self {
        let ends = (0..).zip(vocabulary.entries()).filter(|(_, (_, kind))| *kind == TokenKind::End);
        Self {
            ends: ends.map(|(token, _)| token).collect(),
            thought: vocabulary.find("<think>").zip(vocabulary.find("</think>")),
            vocabulary,
        }
    }

    /// Whether the opening of a reply leaves the model in the middle of a thought.
    fn opens_thought(&self, opening: &[Token]) -> bool {
        let blank = |token: &&Token| self.vocabulary.spelling(**token).trim_ascii().is_empty();
        self.thought.is_some_and(|(open, _)| opening.iter().rev().find(|token| !blank(token)) == Some(&open))
    }
}

pub struct Decoder {
    language: Arc<Language>,
    chooser: Chooser,
    draft: Draft,
    tokens: Vec<Token>,
    /// How many of `tokens` the engine holds.
    fed: usize,
    /// What the last proposal put after `tokens`.
    guess: Vec<Token>,
    fewest_tokens: usize,
    most_tokens: usize,
    thinking: bool,
    thoughts: Transcript,
    text: Transcript,
    /// The sum of the logarithms of the answer's probabilities, and their number.
    likelihood: (f32, u32),
    stop: Option<Stop>,
}

/// What to feed next. The last `guessed` tokens come from the draft, and may be wrong.
pub struct Proposal {
    pub tokens: Vec<Token>,
    pub guessed: usize,
}

/// What came of one pass.
pub struct Step {
    /// The engine holds a wrong guess, and must go back to where it was before the pass.
    pub rejected: bool,
    gained: usize,
    guessed: usize,
    accepted: usize,
}

impl Step {
    pub fn count(&self, counters: &mut Counters) {
        counters.answer_tokens += self.gained as u64;
        counters.tokens_drafted += self.guessed as u64;
        counters.drafts_accepted += self.accepted as u64;
    }
}

pub struct Decoded {
    pub text: String,
    pub thoughts: String,
    pub confidence: f32,
    pub stop: Stop,
    pub tokens: usize,
}

impl Decoder {
    /// `opening` is the end of the prompt, and `room` the tokens that the context has left.
    pub fn new(
        language: Arc<Language>,
        query: &Query,
        opening: &[Token],
        draft: Option<&str>,
        room: usize,
    ) -> Result<Self, InferError> {
        let decoding = query.decoding;
        Ok(Self {
            chooser: Chooser::new(decoding.sampling),
            draft: Draft::new(draft.map(|text| language.vocabulary.tokenize_text(text)).unwrap_or_default()),
            tokens: Vec::new(),
            fed: 0,
            guess: Vec::new(),
            fewest_tokens: decoding.min_tokens as usize,
            most_tokens: decoding.max_tokens.map_or(room, |most| room.min(most as usize)),
            thinking: language.opens_thought(opening),
            thoughts: Transcript::default(),
            text: Transcript::default(),
            likelihood: (0.0, 0),
            stop: None,
            language,
        })
    }

    pub fn most_tokens(&self) -> usize {
        self.most_tokens
    }

    pub fn is_done(&self) -> bool {
        self.stop.is_some()
    }

    pub fn thoughts(&self) -> &str {
        self.thoughts.text()
    }

    pub fn text(&self) -> &str {
        self.text.text()
    }

    pub fn propose(&mut self) -> Proposal {
        let room = self.most_tokens.saturating_sub(self.tokens.len() + 1);
        self.guess = if self.thinking { Vec::new() } else { self.draft.guess(&self.tokens, room).to_vec() };
        Proposal { tokens: [&self.tokens[self.fed..], &self.guess].concat(), guessed: self.guess.len() }
    }

    /// Takes the logits after the prompt or the last proposal: a row for the known tokens, and one
    /// more for each guessed token. A row counts only while the guess ahead of it has held.
    pub fn advance(&mut self, rows: Vec<Logits>) -> Result<Step, EngineError> {
        let (known, guess) = (self.tokens.len(), mem::take(&mut self.guess));
        for (guessed, row) in rows.into_iter().enumerate() {
            if !self.is_done() && self.tokens[known..] == guess[..guessed] {
                self.choose(row)?;
            }
        }
        let accepted =
            self.tokens[known..].iter().zip(&guess).take_while(|(chosen, guessed)| chosen == guessed).count();
        let rejected = accepted < guess.len();
        if !rejected {
            self.fed = known + accepted;
        }
        self.draft.learn(guess.len(), accepted, self.tokens.len());
        Ok(Step { rejected, gained: self.tokens.len() - known, guessed: guess.len(), accepted })
    }

    fn choose(&mut self, mut logits: Logits) -> Result<(), EngineError> {
        let may_end = self.tokens.len() >= self.fewest_tokens;
        if !may_end {
            self.language.ends.iter().for_each(|&end| logits[end as usize] = f32::NEG_INFINITY);
        }
        let (token, probability) = self.chooser.choose(&mut logits, &self.tokens).ok_or_else(|| {
            EngineError("the decoder's output is not finite: its weights may be corrupt".to_owned())
        })?;
        if !self.thinking {
            self.likelihood = (self.likelihood.0 + probability.ln(), self.likelihood.1 + 1);
        }
        if self.language.vocabulary.kind(token) == TokenKind::End {
            self.stop = Some(Stop::End);
            return Ok(());
        }
        self.push(token);
        if self.tokens.len() >= self.most_tokens {
            self.stop = Some(Stop::Length);
        } else if may_end && is_looping(&self.tokens) {
            self.stop = Some(Stop::Loop);
        }
        Ok(())
    }

    fn push(&mut self, token: Token) {
        self.tokens.push(token);
        let vocabulary = &self.language.vocabulary;
        match self.language.thought {
            Some((open, _)) if token == open && self.text().is_empty() => self.thinking = true,
            Some((_, close)) if token == close && self.thinking => self.thinking = false,
            _ if vocabulary.kind(token) != TokenKind::Text => {}
            _ if self.thinking => self.thoughts.push(vocabulary.spelling(token)),
            _ => self.text.push(vocabulary.spelling(token)),
        }
    }

    /// `None` if the answer has not ended.
    pub fn finish(self) -> Option<Result<Decoded, InferError>> {
        let (sum, count) = self.likelihood;
        Some(Ok(Decoded {
            stop: self.stop?,
            text: self.text().to_owned(),
            thoughts: self.thoughts().to_owned(),
            confidence: if count == 0 { 0.0 } else { (sum / count as f32).exp() },
            tokens: self.tokens.len(),
        }))
    }
}

fn is_looping(tokens: &[Token]) -> bool {
    (1..=tokens.len() / LOOP_REPEATS).any(|period| {
        let span = (period * LOOP_REPEATS).max(LOOP_TOKENS);
        tokens.len() >= span && {
            let tail = &tokens[tokens.len() - span..];
            tail[period..] == tail[..span - period]
        }
    })
}
