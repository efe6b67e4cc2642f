//! What to look for, and how its words become an FTS5 query in which nothing is syntax.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;

use crate::limits::{self, OverLimit};

/// Scripts that put no spaces between words, so that the index holds whole runs of them.
static UNSPACED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
        .expect("a valid pattern")
});

/// A reading must pass every filter.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// The watches to search. An empty list means all.
    pub watches: Vec<String>,
    /// The earliest time, inclusive.
    pub since: Option<Timestamp>,
    /// The latest time, exclusive.
    pub until: Option<Timestamp>,
    pub words: String,
    pub after_id: u64,
    pub before_id: Option<u64>,
    pub limit: usize,
    /// The order of the results, and so the end from which `limit` counts.
    pub newest_first: bool,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            watches: Vec::new(),
            since: None,
            until: None,
            words: String::new(),
            after_id: 0,
            before_id: None,
            limit: 1000,
            newest_first: false,
        }
    }
}

impl Query {
    pub(super) fn check(&self) -> Result<(), OverLimit> {
        limits::WATCHES.check(self.watches.len())?;
        limits::HISTORY_PAGE.check(self.limit)?;
        limits::SEARCH_BYTES.check(self.words.len())?;
        limits::SEARCH_WORDS.check(self.words().count())
    }

    /// `None` if no word can be looked up in the index.
    pub(super) fn index_search(&self, watch: Option<&str>) -> Option<String> {
        let quote = |word: &str| format!("text:\"{}\"", word.replace('"', "\"\""));
        let mut terms: Vec<_> = self.words().filter(|word| is_indexed(word)).map(quote).collect();
        if terms.is_empty() {
            return None;
        }
        terms.extend(watch.map(|watch| format!("watch:\"{}\"", hex::encode(watch))));
        Some(terms.join(" AND "))
    }

    /// The words that the index cannot vouch for, as it holds no punctuation.
    pub(super) fn literals(&self) -> impl Iterator<Item = &str> {
        self.words().filter(|word| !is_indexed(word) || !word.chars().all(char::is_alphanumeric))
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.words
            .split(|letter: char| letter.is_whitespace() || letter == '\0')
            .filter(|word| !word.is_empty())
    }
}

fn is_indexed(word: &str) -> bool {
    word.contains(char::is_alphanumeric) && !UNSPACED.is_match(word)
}
