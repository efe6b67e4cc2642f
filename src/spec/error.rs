//! Errors about one key, and the checks that many keys share.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Deserializer, de::Error};

use crate::limits::Limit;

/// What is wrong with the value of one key, or with its absence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}`: {problem}")]
pub struct KeyError {
    pub key: &'static str,
    pub problem: String,
}

impl KeyError {
    pub fn new(key: &'static str, problem: impl fmt::Display) -> Self {
        Self { key, problem: problem.to_string() }
    }
}

/// The known word that `typed` was most likely meant to be.
pub fn near_miss<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Nothing known is this long, and the distance costs the product of both lengths.
    let typed = typed.chars().take(128).collect::<String>().to_lowercase();
    let likeness = |word: &'a str| (strsim::jaro_winkler(&typed, &word.to_lowercase()), word);
    let (score, word) = known.into_iter().map(likeness).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= 0.8).then_some(word)
}

/// Ends a message about a word that is none of the known ones.
pub fn advice(typed: &str, known: &[&str]) -> String {
    match near_miss(typed, known.iter().copied()) {
        Some(word) => format!("did you mean `{word}`?"),
        None => format!("use one of `{}`", known.join("`, `")),
    }
}

/// Looks a word up in any letter case.
pub fn one_of<T: Clone>(key: &'static str, typed: &str, known: &[(&str, T)]) -> Result<T, KeyError> {
    let found = known.iter().find(|(word, _)| word.eq_ignore_ascii_case(typed.trim()));
    found.map(|(_, value)| value.clone()).ok_or_else(|| {
        let words: Vec<_> = known.iter().map(|(word, _)| *word).collect();
        KeyError::new(key, format!("{typed:?} is unknown; {}", advice(typed, &words)))
    })
}

/// Checks an optional count, which must be from 1 to `most`.
pub fn count(key: &'static str, found: Option<u32>, most: usize) -> Result<Option<u32>, KeyError> {
    match found {
        Some(n) if n == 0 || n as usize > most => {
            Err(KeyError::new(key, format!("must be from 1 to {most}, not {n}")))
        }
        _ => Ok(found),
    }
}

pub fn within(key: &'static str, limit: Limit, found: usize) -> Result<(), KeyError> {
    limit.check(found).map_err(|over| KeyError::new(key, over))
}

/// Parses a colour such as "#ff0000" or "#f00".
pub(super) fn color(key: &'static str, text: &str) -> Result<[u8; 3], KeyError> {
    let digits = text.trim().trim_start_matches('#');
    let digits = match digits.len() {
        3 => digits.chars().flat_map(|digit| [digit; 2]).collect(),
        _ => digits.to_owned(),
    };
    let mut rgb = [0; 3];
    hex::decode_to_slice(digits, &mut rgb)
        .map_err(|_| KeyError::new(key, format!("{text:?} is not a colour such as \"#ff0000\"")))?;
    Ok(rgb)
}

/// Deserialises the name of a variant, in any letter case.
pub(super) fn variant<'de, D: Deserializer<'de>, T: ValueEnum>(input: D) -> Result<Option<T>, D::Error> {
    parse_variant(&String::deserialize(input)?).map(Some).map_err(D::Error::custom)
}

/// Looks up the name of a variant, in any letter case.
pub fn parse_variant<T: ValueEnum>(typed: &str) -> Result<T, String> {
    T::from_str(typed.trim(), true).map_err(|_| {
        let known: Vec<_> = T::value_variants().iter().filter_map(T::to_possible_value).collect();
        let known: Vec<_> = known.iter().map(|value| value.get_name()).collect();
        format!("{typed:?} is unknown; {}", advice(typed, &known))
    })
}
