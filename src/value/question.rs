//! What a question is about, as far as its English words tell.

use std::sync::LazyLock;

use regex::Regex;

use super::Kind;

static DESCRIPTION: LazyLock<Regex> = LazyLock::new(|| {
    any_word(
        "describe|description|summar\\w+|explain|why|how|translate|list|happening|(?:what|which|the) colou?rs?",
    )
});
static WRITING: LazyLock<Regex> = LazyLock::new(|| {
    any_word(
        "says?|reads?|written|writing|transcribe|text|words?|letters|characters|title|label|caption|subtitles?\
         |heading|message|line|name|time|timer|clock|date|numbers?|digits|score|value|code|url",
    )
});
static COLOR: LazyLock<Regex> = LazyLock::new(|| {
    any_word(
        "colou?r\\w*|red|orange|amber|yellow|green|cyan|blue|purple|violet|magenta|pink|brown|black|white|gr[ae]y\
         |lamp|led|light|lit|glowing|dark|bright|blank|empty|full|(?:on|off)[ ?.]*$",
    )
});

fn any_word(words: &str) -> Regex {
    Regex::new(&format!(r"(?im-u)\b(?:{words})(?:\b|$)")).expect("a valid pattern")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject {
    /// The answer is characters that stand in the picture.
    pub writing: bool,
    /// Colours matter, so they must reach the model as they are, even if there is only one.
    pub color: bool,
}

impl Subject {
    pub fn of(kind: &Kind, question: &str) -> Self {
        let choices = if let Kind::Choice(choices) = kind { choices.as_slice() } else { &[] };
        let color = COLOR.is_match(question) || choices.iter().any(|choice| COLOR.is_match(choice));
        let writing = match kind {
            Kind::Integer(_) | Kind::Number(_) | Kind::Pattern(_) => true,
            Kind::Text => WRITING.is_match(question) && !DESCRIPTION.is_match(question),
            Kind::Boolean | Kind::Choice(_) | Kind::Json(_) => false,
        };
        Self { writing, color }
    }
}
