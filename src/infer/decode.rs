//! From logits to an answer: choosing tokens, checking drafts, and knowing when to stop.

mod choice;
mod confidence;
mod draft;
mod grammar;
mod logits;
mod tables;
mod transcript;

use std::{mem, sync::Arc};

pub use self::tables::DecodeTables;
use self::{choice::Sampler, confidence::Confidence, draft::Draft, grammar::Grammar, transcript::Utf8Text};
use super::{Counters, InferError, Query, Stop};
use crate::{
    engine::{EngineError, Logits},
    model::{Prefill, Token, TokenKind},
};

/// An answer is looping once it ends in this many equal stretches, of this many tokens together.
const LOOP_REPEATS: usize = 4;
const LOOP_TOKENS: usize = 64;

pub struct Decoder {
    tables: Arc<DecodeTables>,
    sampler: Sampler,
    grammar: Option<Grammar>,
    draft: Draft,
    tokens: Vec<Token>,
    /// How many of `tokens` the engine holds.
    fed: usize,
    /// What the last proposal put after `tokens`.
    guess: Vec<Token>,
    fewest_tokens: usize,
    most_tokens: usize,
    thinking: bool,
    thoughts: Utf8Text,
    text: Utf8Text,
    confidence: Confidence,
    prefill: Prefill,
    /// The text so far ends in a full stop that is probably not in the picture.
    added_full_stop: bool,
    /// How many tokens the grammar has forced since the last step was counted.
    forced: usize,
    outcome: Option<Result<Stop, InferError>>,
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
    forced: usize,
    guessed: usize,
    accepted: usize,
}

impl Step {
    pub fn count(&self, counters: &mut Counters) {
        counters.answer_tokens += self.gained as u64;
        counters.tokens_forced += self.forced as u64;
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
    /// `opening` is the end of the prompt, `prefill` what it has already written of the answer, and
    /// `room` the tokens that the context has left.
    pub fn new(
        tables: Arc<DecodeTables>,
        query: &Query,
        (opening, prefill): (&[Token], Prefill),
        draft: Option<&str>,
        room: usize,
    ) -> Result<Self, InferError> {
        let decoding = query.decoding;
        let grammar = query.question.as_ref().map(|it| Grammar::of(&it.kind, &tables)).transpose()?.flatten();
        let mut text = Utf8Text::default();
        text.push(prefill.text.as_bytes());
        Ok(Self {
            sampler: Sampler::new(decoding.sampling),
            draft: Draft::new(draft, &tables.vocabulary),
            tokens: Vec::new(),
            fed: 0,
            guess: Vec::new(),
            fewest_tokens: if grammar.is_some() { 0 } else { decoding.min_tokens as usize },
            most_tokens: decoding.max_tokens.map_or(room, |most| room.min(most as usize)),
            thinking: tables.opens_thought(opening),
            thoughts: Utf8Text::default(),
            text,
            confidence: Confidence::new(query.question.as_ref()),
            prefill,
            added_full_stop: false,
            forced: 0,
            outcome: None,
            grammar,
            tables,
        })
    }

    pub fn most_tokens(&self) -> usize {
        self.most_tokens
    }

    pub fn is_done(&self) -> bool {
        self.outcome.is_some()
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
                match self.choose(row) {
                    Ok(stop) => self.outcome = stop.map(Ok),
                    Err(InferError::Engine(why)) => return Err(EngineError(why)),
                    Err(error) => self.outcome = Some(Err(error)),
                }
            }
        }
        let accepted =
            self.tokens[known..].iter().zip(&guess).take_while(|(chosen, guessed)| chosen == guessed).count();
        let rejected = accepted < guess.len();
        if !rejected {
            self.fed = known + accepted;
        }
        self.draft.learn(guess.len(), accepted, self.tokens.len());
        let (gained, forced) = (self.tokens.len() - known, mem::take(&mut self.forced));
        Ok(Step { rejected, gained, forced, guessed: guess.len(), accepted })
    }

    /// Adds the model's next token and any that it forces. Returns why the answer stops, if it does.
    fn choose(&mut self, mut logits: Logits) -> Result<Option<Stop>, InferError> {
        let corrupt =
            || EngineError("the decoder's output is not finite: its weights may be corrupt".to_owned());
        // A token whose logit is no number would never be chosen, and the answer would look sound.
        if logits::has_nan(&logits) {
            return Err(corrupt().into());
        }
        let may_end = self.tokens.len() >= self.fewest_tokens;
        if !may_end {
            self.tables.ends.iter().for_each(|&end| logits[end as usize] = f32::NEG_INFINITY);
        }
        let mut grammar = self.grammar.as_mut().filter(|_| !self.thinking);
        let share = grammar.as_mut().map_or(Ok(1.0), |grammar| grammar.narrow(&mut logits))?;
        let token = self.sampler.choose(&mut logits, &self.tokens).ok_or_else(corrupt)?;
        let vocabulary = &self.tables.vocabulary;
        let spelling = vocabulary.spelling(token).trim_ascii();
        let ends = vocabulary.kind(token) == TokenKind::End || self.prefill.is_ended_by(spelling);
        if !self.thinking {
            let probability = self.confidence.add(vocabulary, self.text.text(), &logits, token, share);
            if !ends && !spelling.is_empty() {
                self.added_full_stop = spelling == b"." && probability < self.prefill.least_full_stop;
            }
        }
        if ends {
            return Ok(Some(Stop::End));
        }
        let forced = grammar.as_mut().map(|grammar| grammar.accept(token)).transpose()?.unwrap_or_default();
        let is_complete = grammar.is_some_and(|grammar| grammar.is_complete());
        self.push(token);
        let room = self.most_tokens.saturating_sub(self.tokens.len());
        forced.iter().take(room).for_each(|&token| self.push(token));
        self.forced += forced.len().min(room);
        Ok(if is_complete && forced.len() <= room {
            Some(Stop::End)
        } else if self.tokens.len() >= self.most_tokens {
            Some(Stop::Length)
        } else {
            (may_end && is_looping(&self.tokens)).then_some(Stop::Loop)
        })
    }

    fn push(&mut self, token: Token) {
        self.tokens.push(token);
        let vocabulary = &self.tables.vocabulary;
        match self.tables.thought {
            Some((open, _)) if token == open && self.text().is_empty() => self.thinking = true,
            Some((_, close)) if token == close && self.thinking => self.thinking = false,
            _ if vocabulary.kind(token) != TokenKind::Text => {}
            _ if self.thinking => self.thoughts.push(vocabulary.spelling(token)),
            _ => self.text.push(vocabulary.spelling(token)),
        }
    }

    /// `None` if the answer has not ended.
    pub fn finish(self) -> Option<Result<Decoded, InferError>> {
        Some(self.outcome.clone()?.map(|stop| {
            Decoded {
                stop,
                text: self
                    .text()
                    .strip_suffix('.')
                    .filter(|_| self.added_full_stop)
                    .unwrap_or(self.text())
                    .to_owned(),
                thoughts: self.thoughts().to_owned(),
                confidence: self.confidence.get(),
                tokens: self.tokens.len(),
            }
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
