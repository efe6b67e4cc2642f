//! What all decoders on one model share.

use std::{
    fmt::Display,
    sync::{Arc, OnceLock},
};

use llguidance::{
    ParserFactory,
    toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv},
};

use crate::{
    infer::InferError,
    model::{Token, TokenKind, Vocabulary},
    value::Kind,
};

pub struct DecodeTables {
    pub(super) vocabulary: Arc<Vocabulary>,
    pub(super) ends: Vec<Token>,
    /// The tokens that open and close a thought, in a model that has them.
    pub(super) thought: Option<(Token, Token)>,
    compiler: OnceLock<Result<ParserFactory, InferError>>,
}

impl DecodeTables {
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

    /// The grammar compiler, which is built for the first typed answer.
    pub(super) fn compiler(&self) -> Result<&ParserFactory, InferError> {
        self.compiler.get_or_init(|| build_compiler(self)).as_ref().map_err(InferError::clone)
    }
}

struct Tokens {
    trie: TokTrie,
    vocabulary: Arc<Vocabulary>,
}

impl TokenizerEnv for Tokens {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<Token> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| self.vocabulary.tokenize_text(text))
    }
}

/// Builds the trie of a vocabulary's tokens, which takes too long to do for each answer.
fn build_compiler(tables: &DecodeTables) -> Result<ParserFactory, InferError> {
    let vocabulary = tables.vocabulary.clone();
    let end = *tables.ends.first().ok_or_else(|| unfit("it has no token that ends an answer"))?;
    let is_thought = |token| tables.thought.is_some_and(|(open, close)| token == open || token == close);
    let spell = |(token, (bytes, kind)): (Token, (&[u8], _))| match kind {
        TokenKind::Text if !is_thought(token) => bytes.to_vec(),
        _ => Vec::new(),
    };
    let words: Vec<_> = (0..).zip(vocabulary.entries()).map(spell).collect();
    let trie = TokTrie::from(&TokRxInfo::new(words.len() as u32, end), &words);
    Kind::compiler(&(Arc::new(Tokens { trie, vocabulary }) as TokEnv)).map_err(unfit)
}

pub(super) fn unfit(why: impl Display) -> InferError {
    InferError::Invalid(format!("the model cannot be held to this type: {why}"))
}
