//! What all decoders on one model share.

use std::sync::{Arc, OnceLock};

use llguidance::ParserFactory;

use super::grammar;
use crate::{
    infer::InferError,
    model::{Token, TokenKind, Vocabulary},
};

pub struct Language {
    pub(super) vocabulary: Arc<Vocabulary>,
    pub(super) ends: Vec<Token>,
    /// The tokens that open and close a thought, in a model that has them.
    pub(super) thought: Option<(Token, Token)>,
    compiler: OnceLock<Result<ParserFactory, InferError>>,
}

impl Language {
    pub fn new(vocabulary: Arc<Vocabulary>) -> Self {
        let ends = (0..).zip(vocabulary.entries()).filter(|(_, (_, kind))| *kind == TokenKind::End);
        Self {
            ends: ends.map(|(token, _)| token).collect(),
            thought: vocabulary.find("<think>").zip(vocabulary.find("</think>")),
            compiler: OnceLock::new(),
            vocabulary,
        }
    }

    /// Whether the opening of a reply leaves the model in the middle of a thought.
    pub(super) fn opens_thought(&self, opening: &[Token]) -> bool {
        let blank = |token: &&Token| self.vocabulary.spelling(**token).trim_ascii().is_empty();
        self.thought.is_some_and(|(open, _)| opening.iter().rev().find(|token| !blank(token)) == Some(&open))
    }

    /// Made for the first typed answer.
    pub(super) fn compiler(&self) -> Result<&ParserFactory, InferError> {
        self.compiler.get_or_init(|| grammar::compiler(self)).as_ref().map_err(InferError::clone)
    }
}
