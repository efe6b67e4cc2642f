//! What a model may write for each type. Every grammar has a way to say that nothing is there.

use std::{
    hash::{Hash, Hasher},
    sync::LazyLock,
};

use llguidance::{
    Matcher, ParserFactory,
    api::TopLevelGrammar,
    regex_to_lark,
    toktrie::{ApproximateTokEnv, TokEnv},
};
use regex::Regex;

use super::{Kind, KindError, duration, numeral};
use crate::limits;

/// A reply may begin with a space, or with the blank line that follows a thought.
const LEAD: &str = "[ \n]{0,2}";
pub(super) const NOTHING: &str = "none";

impl Kind {
    /// `None` where any text will do.
    pub fn grammar(&self) -> Option<TopLevelGrammar> {
        let value = match self {
            Kind::Text | Kind::Bar(_) => return None,
            Kind::Json(schema) => return Some(schema.grammar()),
            Kind::Pattern(pattern) => pattern.unanchored().to_owned(),
            Kind::Integer(_) | Kind::Number(_) => numeral::WRITTEN.to_owned(),
            Kind::Duration(_) => duration::WRITTEN.to_owned(),
            Kind::Boolean => any_of(["yes", "no", "true", "false"]),
            Kind::Choice(choices) => any_of(choices.iter().map(String::as_str)),
        };
        Some(or_nothing(&value))
    }

    /// Compiles grammars for one vocabulary.
    pub fn compiler(tokens: &TokEnv) -> Result<ParserFactory, KindError> {
        let factory = ParserFactory::new(tokens, Default::default(), &[]);
        let mut factory = factory.map_err(|error| KindError::Unsupported(error.to_string()))?;
        factory.quiet().limits_mut().verbose_errors = false;
        Ok(factory)
    }
}

/// The letter cases that a model writes are listed, not left free, so that a word's end is forced.
fn any_of<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let spellings = words.into_iter().flat_map(|word| {
        let lower = word.to_lowercase();
        let capital = lower.chars().take(1).flat_map(char::to_uppercase).chain(lower.chars().skip(1));
        [word.to_owned(), word.to_uppercase(), capital.collect(), lower]
    });
    spellings.map(|spelling| regex::escape(&spelling)).collect::<Vec<_>>().join("|")
}

fn or_nothing(value: &str) -> TopLevelGrammar {
    let regex = format!("{LEAD}(?:(?:{value})|{})", any_of([NOTHING]));
    TopLevelGrammar::from_lark(format!("start: /{}/", regex_to_lark(&regex, "d")))
}

/// Tries a grammar on a vocabulary of single bytes, so that its faults show with no model loaded.
pub(super) fn check(grammar: TopLevelGrammar) -> Result<(), KindError> {
    static BYTEWISE: LazyLock<ParserFactory> = LazyLock::new(|| {
        Kind::compiler(&ApproximateTokEnv::single_byte_env()).expect("no slices, so nothing to fail")
    });
    let first_mask = Matcher::new(BYTEWISE.create_parser(grammar)).compute_mask_or_eos();
    // Later lines quote the grammar, which the user never wrote.
    let cause = |error: String| error.lines().next().unwrap_or_default().to_owned();
    first_mask.map(drop).map_err(|error| KindError::Unsupported(cause(error.to_string())))
}

/// A regular expression that the whole of a text must match.
#[derive(Clone, Debug)]
pub struct Pattern {
    source: String,
    whole: Regex,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, KindError> {
        limits::PATTERN_BYTES.check(source.len())?;
        // Alone first: inside a group, `a)(b` would pass.
        Regex::new(source)?;
        let pattern = Self { source: source.to_owned(), whole: Regex::new(&format!("^(?:{source})$"))? };
        check(or_nothing(pattern.unanchored()))?;
        Ok(pattern)
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        self.whole.is_match(text)
    }

    /// People write anchors out of habit, and a grammar has none.
    fn unanchored(&self) -> &str {
        let source = self.source.strip_prefix('^').unwrap_or(&self.source);
        let is_escape = |ahead: &str| ahead.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        source.strip_suffix('$').filter(|ahead| !is_escape(ahead)).unwrap_or(source)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.source.hash(state);
    }
}
