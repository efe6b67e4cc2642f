//! Converts between text and tokens. A user's text that spells a special token (a marker) stays text.

use std::{borrow::Cow, collections::HashMap};

use regex::{Captures, Regex, RegexBuilder};

pub type Token = u32;

/// A Unicode noncharacter, which `escape` puts inside a marker's spelling so that it no longer matches.
const BREAK: char = '\u{FDD0}';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Text,
    /// A special token, such as the start of a turn. Only a template may write one.
    Marker,
    /// A marker that ends a turn.
    End,
}

type Tokenizer = Box<dyn Fn(&str) -> Vec<Token> + Send + Sync>;

pub struct Vocabulary {
    entries: Vec<(Vec<u8>, TokenKind)>,
    markers: HashMap<String, Token>,
    any_marker: Option<Regex>,
    start: Option<Token>,
    end: Option<Token>,
    tokenizer: Tokenizer,
}

impl Vocabulary {
    /// `entries` are indexed by token. `tokenizer` must never produce a marker.
    pub fn new(
        entries: Vec<(Vec<u8>, TokenKind)>,
        start: Option<Token>,
        end: Option<Token>,
        tokenizer: Tokenizer,
    ) -> Self {
        let markers: HashMap<String, Token> = (0..)
            .zip(&entries)
            .filter(|(_, (bytes, kind))| *kind != TokenKind::Text && !bytes.is_empty())
            .map(|(token, (bytes, _))| (String::from_utf8_lossy(bytes).into_owned(), token))
            .collect();
        let mut spellings: Vec<_> = markers.keys().map(|spelling| regex::escape(spelling)).collect();
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        let any_marker = RegexBuilder::new(&spellings.join("|")).size_limit(usize::MAX).build();
        let any_marker = any_marker.ok().filter(|_| !markers.is_empty());
        Self { entries, markers, any_marker, start, end, tokenizer }
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&[u8], TokenKind)> {
        self.entries.iter().map(|(bytes, kind)| (bytes.as_slice(), *kind))
    }

    pub fn kind(&self, token: Token) -> TokenKind {
        self.entries.get(token as usize).map_or(TokenKind::Marker, |(_, kind)| *kind)
    }

    /// A token's bytes, which may end in the middle of a character.
    pub fn spelling(&self, token: Token) -> &[u8] {
        self.entries.get(token as usize).map_or(&[], |(bytes, _)| bytes)
    }

    pub fn find(&self, spelling: &str) -> Option<Token> {
        self.entries().position(|(bytes, _)| bytes == spelling.as_bytes()).map(|index| index as Token)
    }

    /// The spellings that a template knows as `bos_token` and `eos_token`.
    pub fn start_and_end(&self) -> [Cow<'_, str>; 2] {
        [self.start, self.end].map(|token| String::from_utf8_lossy(token.map_or(&[], |t| self.spelling(t))))
    }

    pub fn tokenize_text(&self, text: &str) -> Vec<Token> {
        (self.tokenizer)(text)
    }

    /// Escapes text for a template, so that no marker and no image `placeholder` can be found in it.
    pub fn escape(&self, text: &str, placeholder: &str) -> String {
        let broken = |spelling: &str| spelling.chars().flat_map(|c| [c, BREAK]).collect::<String>();
        let text = match &self.any_marker {
            Some(any_marker) => any_marker.replace_all(text, |found: &Captures<'_>| broken(&found[0])),
            None => text.into(),
        };
        text.replace(placeholder, &broken(placeholder))
    }

    /// Tokenizes a template's output, in which a marker's spelling means that marker.
    pub fn tokenize_rendered(&self, rendered: &str) -> Vec<Token> {
        let mut tokens = Vec::new();
        let mut done = 0;
        let text = |text: &str| self.tokenize_text(&text.replace(BREAK, ""));
        for found in self.any_marker.iter().flat_map(|any_marker| any_marker.find_iter(rendered)) {
            tokens.extend(text(&rendered[done..found.start()]));
            tokens.extend(self.markers.get(found.as_str()));
            done = found.end();
        }
        tokens.extend(text(&rendered[done..]));
        tokens
    }
}
