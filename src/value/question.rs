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

static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    any_word("how (?:many|full|empty|crowded|busy)|^count|number of|count of|estimate|roughly|approximately")
});
/// What a HUD writes as a number, even when the question about it is "how many".
static TALLY: LazyLock<Regex> = LazyLock::new(|| {
    any_word(
        "points|coins|gold|credits|money|dollars|lives|ammo|bullets|rounds|kills|laps|hp|xp|fps|percent|degrees\
         |(?:milli)?seconds|minutes|hours|days|(?:kilo)?met(?:er|re)s|miles|viewers|written|says?|reads?|counter",
    )
});

/// Whether the question asks to count or estimate things, whose number is not written anywhere.
pub fn is_count(question: &str) -> bool {
    COUNT.is_match(question) && !TALLY.is_match(question)
}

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
            Kind::Integer(_) | Kind::Number(_) => !is_count(question),
            Kind::Pattern(_) => true,
            Kind::Text => WRITING.is_match(question) && !DESCRIPTION.is_match(question),
            Kind::Boolean | Kind::Choice(_) | Kind::Json(_) => false,
        };
        Self { writing, color }
    }
}
