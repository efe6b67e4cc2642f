//! Speculative decoding, with an earlier answer as the draft.
//!
//! A guessed token costs up to a third of a step to check, and a rejected guess is paid for twice,
//! because what was accepted of it has to be fed again. So guesses start short, grow while they
//! hold, and pause for longer after each one that did not pay.

use std::mem;

use crate::model::{Token, Vocabulary};

/// On a CPU, checking these takes little longer than one step.
const FIRST_WINDOW: usize = 3;
const WIDEST_WINDOW: usize = 48;
const GROWTH: usize = 4;
/// Accepted tokens that make up for a rejection.
const WORTHWHILE: usize = 4;
/// How much of the answer's end is compared, to find its place in the draft.
const CONTEXT: usize = 8;

pub struct Draft {
    tokens: Vec<Token>,
    /// An answer is stored without its leading space. These are its tokens with one.
    spaced: Vec<Token>,
    window: usize,
    pause: usize,
    /// No guess is made until the answer is this long.
    resume_at: usize,
}

impl Draft {
    pub fn new(text: Option<&str>, vocabulary: &Vocabulary) -> Self {
        let spell = |start| text.map(|text| vocabulary.tokenize_text(&format!("{start}{text}")));
        let [tokens, spaced] = ["", " "].map(|start| spell(start).unwrap_or_default());
        Self { tokens, spaced, window: FIRST_WINDOW, pause: 1, resume_at: 0 }
    }

    /// What follows `answer` in the draft, up to `room` tokens.
    pub fn guess(&mut self, answer: &[Token], room: usize) -> &[Token] {
        if !self.spaced.is_empty() && self.spaced.first() == answer.first() {
            self.tokens = mem::take(&mut self.spaced);
        }
        let rest = self
            .place(answer)
            .filter(|_| answer.len() >= self.resume_at)
            .map_or(&[][..], |at| &self.tokens[at..]);
        let guess = &rest[..rest.len().min(self.window).min(room)];
        // The end of a short value is just what has changed.
        if guess.len() < 2 { &[] } else { guess }
    }

    /// The place in the draft whose past is most like the answer's, and then the nearest.
    fn place(&self, answer: &[Token]) -> Option<usize> {
        let likeness = |at: usize| {
            let pairs = self.tokens[..at].iter().rev().zip(answer.iter().rev());
            pairs.take(CONTEXT).take_while(|(drafted, chosen)| drafted == chosen).count()
        };
        let at = (1..=self.tokens.len())
            .max_by_key(|&at| (likeness(at), usize::MAX - at.abs_diff(answer.len())))?;
        (likeness(at) >= 2 || (likeness(at) == 1 && answer.len() <= 2)).then_some(at)
    }

    pub fn learn(&mut self, guessed: usize, accepted: usize, answer_length: usize) {
        if accepted == guessed {
            self.window = self.window.max(guessed * GROWTH).min(WIDEST_WINDOW);
            return;
        }
        if accepted < WORTHWHILE {
            self.pause = self.pause.saturating_mul(GROWTH);
        }
        self.window = FIRST_WINDOW;
        self.resume_at = answer_length.saturating_add(self.pause);
    }
}
