//! From an answer's text to its value. A backend may not have held the text to a grammar.

use std::{cmp::Reverse, sync::LazyLock};

use caseless::default_case_fold_str;
use regex::Regex;

use super::{Kind, Value, duration, grammar::NOTHING};

const CLAUSE_ENDS: [char; 7] = ['.', ',', ';', ':', '!', '?', '\n'];

impl Kind {
    /// Null where the text holds nothing of this type.
    pub fn parse(&self, text: &str) -> Value {
        let text = text.trim();
        match self {
            Kind::Text => (!text.is_empty()).then_some(text).into(),
            Kind::Pattern(pattern) => (!says_nothing(text) && pattern.matches(text)).then_some(text).into(),
            Kind::Integer(numeric) => numeric
                .read(text, true)
                .and_then(|numeral| numeral.parse::<i64>().ok())
                .filter(|&integer| numeric.contain(integer as f64))
                .into(),
            Kind::Number(numeric) => numeric
                .read(text, false)
                .and_then(|numeral| numeral.parse::<f64>().ok())
                .filter(|&number| numeric.contain(number))
                .into(),
            Kind::Duration(numeric) => {
                duration::read(text).filter(|&seconds| numeric.contain(seconds)).into()
            }
            Kind::Bar(_) => Value::Null,
            Kind::Boolean => yes_or_no(text).into(),
            Kind::Choice(choices) => chosen(text, choices).cloned().into(),
            Kind::Json(schema) => schema.parse(text),
        }
    }

    /// Whether a finished answer fails to give a value of this type, and does not say that there is
    /// none either. A refusal is such an answer.
    pub fn is_evaded_by(&self, text: &str) -> bool {
        let is_sentence = text.split_whitespace().count() > 2;
        !says_nothing(text.trim_end_matches('.'))
            && match self {
                Kind::Text | Kind::Pattern(_) | Kind::Bar(_) => false,
                Kind::Integer(_) | Kind::Number(_) | Kind::Duration(_) => {
                    is_sentence && !text.contains(char::is_numeric)
                }
                Kind::Boolean | Kind::Choice(_) => self.parse(text).is_null(),
                Kind::Json(_) => serde_json::from_str::<Value>(text).is_err(),
            }
    }

    /// The answer without the words and marks that a model puts round a value.
    pub fn bare<'a>(&self, text: &'a str) -> &'a str {
        match self {
            Kind::Text => unquoted(text),
            Kind::Integer(_) | Kind::Number(_) | Kind::Duration(_) => {
                text.trim_end_matches(['.', ',', ':', '\'', ' '])
            }
            _ => text,
        }
    }
}

/// Whether the model found nothing to read.
pub fn says_nothing(text: &str) -> bool {
    text.trim().is_empty() || text.trim().eq_ignore_ascii_case(NOTHING)
}

/// The verdict of a reply in which "yes", "no" or the like is a clause of its own, and all agree.
fn yes_or_no(text: &str) -> Option<bool> {
    static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^\W*(?:(?:so|the answer is|answer)\W+)*(?:(yes|true)|no|false)\W*$")
            .expect("a valid pattern")
    });
    let mut verdicts =
        text.split(CLAUSE_ENDS).filter_map(|clause| Some(VERDICT.captures(clause)?.get(1).is_some()));
    verdicts.next().filter(|first| verdicts.all(|other| other == *first))
}

/// The one choice that a reply names and does not deny: "not passed" is not the choice "passed".
fn chosen<'a>(text: &str, choices: &'a [String]) -> Option<&'a String> {
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(?:not?|non|never|neither|nor|cannot|without|whether|if)\b|n['’]t\b")
            .expect("a valid pattern")
    });
    let mut longest_first: Vec<_> = choices.iter().collect();
    longest_first.sort_by_key(|choice| Reverse(choice.len()));
    let (mut text, mut named) = (fold(text), Vec::new());
    for choice in longest_first {
        let phrase = fold(choice);
        let is_whole = |at: &usize| {
            !text[..*at].ends_with(char::is_alphanumeric)
                && !text[at + phrase.len()..].starts_with(char::is_alphanumeric)
        };
        let Some(at) = text.match_indices(&phrase).map(|(at, _)| at).find(is_whole) else { continue };
        if !DENIAL.is_match(text[..at].rsplit(CLAUSE_ENDS).next().unwrap_or_default()) {
            named.push(choice);
        }
        // A shorter choice must not be found inside this one.
        text = text.replace(&phrase, " ");
    }
    named.pop().filter(|_| named.is_empty())
}

/// Capitals first, as case folding alone keeps a dotless ı apart from the I that a model writes for it.
fn fold(text: &str) -> String {
    default_case_fold_str(&text.to_uppercase())
}

/// What a model read out: empty if it saw nothing. Marks within its quotes or fence are kept.
fn unquoted(text: &str) -> &str {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
        let lead = r#"(?:(?:the|it|this)\b[^"“`]{0,60}?\b(?:says|reads|is|shows):?\s+)?"#;
        let quoted = r#"["“](.*?)(?:["”]\.?)?"#;
        let fenced = "```(.*?)(?:```)?";
        Regex::new(&format!("(?is)^{lead}(?:{quoted}|{fenced})$")).expect("a valid pattern")
    });
    match QUOTED.captures(text).and_then(|found| found.get(1).or(found.get(2))) {
        Some(quoted) => quoted.as_str().trim(),
        None if text.trim_end_matches('.').eq_ignore_ascii_case(NOTHING) => "",
        None => text,
    }
}
