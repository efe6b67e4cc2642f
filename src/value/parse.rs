//! From an answer's text to its value.

use std::sync::LazyLock;

use regex::Regex;

use super::{Kind, Value};

static NUMERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[-+]?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?").expect("a valid pattern")
});

impl Kind {
    /// Null where the text holds nothing of this type.
    pub fn parse(&self, text: &str) -> Value {
        let text = text.trim();
        let numeral = || NUMERAL.find(text).map(|found| found.as_str().replace(',', ""));
        let has_word = |word: &str| {
            Regex::new(&format!(r"(?i)(^|\W){}($|\W)", regex::escape(word))).is_ok_and(|r| r.is_match(text))
        };
        match self {
            Kind::Text => (!text.is_empty()).then_some(text).into(),
            Kind::Integer => numeral().and_then(|numeral| numeral.parse::<i64>().ok()).into(),
            Kind::Number => numeral().and_then(|numeral| numeral.parse::<f64>().ok()).into(),
            Kind::Boolean => (has_word("yes") || has_word("true")).into(),
            Kind::Choice(choices) => choices.iter().find(|choice| has_word(choice)).cloned().into(),
        }
    }
}
