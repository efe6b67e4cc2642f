//! From an answer's text to its value. A backend may not have held the text to a grammar.

use std::sync::LazyLock;

use regex::Regex;

use super::{Kind, Value, grammar::NOTHING, numeral};

impl Kind {
    /// Null where the text holds nothing of this type.
    pub fn parse(&self, text: &str) -> Value {
        let text = text.trim();
        match self {
            Kind::Text => (!text.is_empty()).then_some(text).into(),
            Kind::Pattern(pattern) => (!says_nothing(text) && pattern.matches(text)).then_some(text).into(),
            Kind::Integer(bounds) => numeral::read(text, true)
                .and_then(|numeral| numeral.parse::<i64>().ok())
                .filter(|&integer| bounds.contain(integer as f64))
                .into(),
            Kind::Number(bounds) => numeral::read(text, false)
                .and_then(|numeral| numeral.parse::<f64>().ok())
                .filter(|&number| bounds.contain(number))
                .into(),
            Kind::Boolean => ["yes", "true"].iter().any(|word| has_phrase(text, word)).into(),
            Kind::Choice(choices) => {
                let named = choices.iter().filter(|choice| has_phrase(text, choice));
                named.max_by_key(|choice| choice.len()).cloned().into()
            }
            Kind::Json(schema) => schema.parse(text),
        }
    }

    /// The answer without the words and marks that a model puts round a value.
    pub fn bare<'a>(&self, text: &'a str) -> &'a str {
        match self {
            Kind::Text => unquoted(text),
            Kind::Integer(_) | Kind::Number(_) => text.trim_end_matches(['.', ',', ':', '\'', ' ']),
            _ => text,
        }
    }
}

/// Whether the model found nothing to read.
pub fn says_nothing(text: &str) -> bool {
    text.trim().is_empty() || text.trim().eq_ignore_ascii_case(NOTHING)
}

/// In any letter case, and not as part of a longer word.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let fold = |text: &str| text.to_uppercase().to_lowercase();
    let (text, phrase) = (fold(text), fold(phrase));
    text.match_indices(&phrase).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + phrase.len()..].starts_with(char::is_alphanumeric)
    })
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
