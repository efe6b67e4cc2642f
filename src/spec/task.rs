//! Whether an answer is written in the picture, and the default that a question's English words give.

use std::sync::LazyLock;

use regex::Regex;

use crate::value::Kind;

/// How a question is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Task {
    /// The answer is written in the picture
    Read,
    /// The model must judge, count or describe
    Answer,
}

/// Asks for the model's own words or opinion.
static JUDGEMENT: LazyLock<Regex> = LazyLock::new(|| {
    any_word(
        "describe|description|summar\\w+|explain|why|translate|list|happening|means?|meaning|should|causes?d?\
         |suggest|fix|who|about[ ?.]*$|time of day|(?:what|which) (?:kind|sort|type|language)\
         |(?:what|which|the) colou?rs?|how (?:do|does|did|can|could|would|to|is|are)",
    )
});
static YES_OR_NO: LazyLock<Regex> =
    LazyLock::new(|| any_word("^(?:is|are|was|were|do|does|did|has|have|will)"));
/// Asks for a number that the model must work out.
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    any_word(
        "how (?:many|full|empty|crowded|busy|old|likely)|^count|^rate|number of|count of|on a scale|estimate\
         |roughly|approximately",
    )
});
static WRITING: LazyLock<Regex> = LazyLock::new(|| {
    any_word(
        "says?|reads?|written|writing|transcribe|text|words?|letters|characters|title|label|caption|subtitles?\
         |heading|message|line|name|time|timer|clock|date|numbers?|digits|score|value|code|url|price|speed|health",
    )
});
/// Says that a choice is spelled out, and is not the name of an icon or a state.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| any_word("(?:say|read)s?[ ?.]*$|(?:what|which) (?:word|label|text)|is written"));
/// What a HUD writes as a number, even when the question about it is "how many".
static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
    any_word(
        "points|coins|gold|credits|money|dollars|lives|ammo|bullets|rounds|kills|laps|hp|xp|fps|percent|degrees\
         |(?:milli)?seconds|minutes|hours|days|(?:kilo)?met(?:er|re)s|miles|viewers|written|says?|reads?|counter",
    )
});
static COLOR: LazyLock<Regex> = LazyLock::new(|| {
    any_word(
        "colou?r\\w*|red|orange|amber|yellow|green|cyan|blue|purple|violet|magenta|pink|brown|black|white|gr[ae]y\
         |lamp|led|light|lit|glowing|dark|bright|blank|empty|full|(?:on|off)[ ?.]*$",
    )
});
static ALL_TEXT: LazyLock<Regex> = LazyLock::new(|| any_word("says?|reads?|written|transcribe|text"));
static ORDINAL: LazyLock<Regex> =
    LazyLock::new(|| any_word("(first|second|third|fourth|last) (?:number|value|line|result)"));

impl Task {
    /// The default task. A watch that names a text colour has said that it is about writing.
    pub(super) fn implied(kind: &Kind, question: &str, has_text_color: bool) -> Self {
        let has = |words: &Regex| words.is_match(question);
        let is_count = has(&COUNT) && !has(&QUANTITY);
        let is_written = match kind {
            Kind::Pattern(_) | Kind::Duration(_) | Kind::Bar(_) => true,
            _ if is_count => false,
            Kind::Integer(_) | Kind::Number(_) => true,
            Kind::Text if has(&JUDGEMENT) || has(&YES_OR_NO) => false,
            Kind::Text => has_text_color || has(&WRITING) || has(&QUANTITY),
            Kind::Choice(_) if has(&WORD) => true,
            // Choices in capitals were copied from the screen, unless they name a lamp's state.
            Kind::Choice(choices)
                if choices.iter().all(|it| {
                    it.to_uppercase() == *it && it.to_lowercase() != *it && !mentions_color(it)
                }) =>
            {
                true
            }
            Kind::Boolean | Kind::Choice(_) | Kind::Json(_) => has_text_color,
        };
        if is_written { Self::Read } else { Self::Answer }
    }
}

pub(super) fn mentions_color(words: &str) -> bool {
    COLOR.is_match(words)
}

pub(super) fn mentions_all_text(question: &str) -> bool {
    ALL_TEXT.is_match(question)
}

/// The word in a question such as "What is the second number?", in lower case.
pub(super) fn ordinal(question: &str) -> Option<String> {
    ORDINAL.captures(question).map(|found| found[1].to_lowercase())
}

fn any_word(words: &str) -> Regex {
    Regex::new(&format!(r"(?im-u)\b(?:{words})(?:\b|$)")).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use super::{Task::*, *};
    use crate::{spec::Question, value::Numeric};

    #[test]
    fn a_number_is_read_unless_the_model_must_count_or_judge() {
        for (question, task) in [
            ("How many cars are there?", Answer),
            ("Count the people.", Answer),
            ("Rate the mood from 1 to 5.", Answer),
            ("How many coins?", Read),
            ("What is the frame rate?", Read),
            ("Wie hoch ist der Punktestand?", Read),
        ] {
            assert_eq!(Question::new(question, Kind::Integer(Numeric::default())).task, task, "{question}");
        }
    }

    #[test]
    fn a_question_tells_writing_from_description_and_colour() {
        for (text, task, color) in [
            ("What does this line of text say?", Read, false),
            ("What time is shown?", Read, false),
            ("How much time is left?", Read, false),
            ("How much gold do I have?", Read, false),
            ("What is the red word?", Read, true),
            ("What does this error message mean?", Answer, false),
            ("What is this text about?", Answer, false),
            ("How do I fix the error in this line?", Answer, false),
            ("How many cars are there?", Answer, false),
            ("How many words are there?", Answer, false),
            ("Describe what is on the screen.", Answer, false),
            ("Summarise the text.", Answer, false),
            ("What colour is the text?", Answer, true),
            ("Is it on?", Answer, true),
            ("Is a dialog on the screen?", Answer, false),
            ("Is the message polite?", Answer, false),
        ] {
            let question = Question::new(text, Kind::Text);
            assert_eq!((question.task, question.is_about_color), (task, color), "{text}");
        }
        assert!(Question::new("Which state?", Kind::Choice(vec!["on".into(), "off".into()])).is_about_color);
    }
}
