//! Which field a question means.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    candidates,
    fields::{self, Field},
    labels::Pin,
    terms::Terms,
};
use crate::{
    ocr::{Line, UNREADABLE},
    spec::Question,
    value::Kind,
};

const REMEMBERED_LAYOUTS: usize = 8;
/// Labels that are this similar are one label, misread.
const SAME_LABEL: f64 = 0.6;
/// A phrase that is this similar to a choice may be a misreading of it.
const SAME_CHOICE: f64 = 0.7;
/// Text that is read with this confidence is no misreading of other words.
const CLEAR: f32 = 0.9;
/// These words are in many questions and name nothing.
const FILLERS: &str = "a an and are at do does how i in is it many much my number of on shown the there this to \
                       value what which";

static TIME: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(?:time|timer|clock)\b"));
static CLOCK: LazyLock<Regex> = LazyLock::new(|| regex(r"^\W*\d+(?: ?[:.,] ?\d\d)+(?:[.,]\d+)?$"));
static LIMIT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(?:max\w*|total|limit|capacity|reserve|out of)\b"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

pub(super) enum Selection {
    One(Field),
    /// The text is clear, and the value is not in it.
    Absent,
    /// The model must say which.
    Several(Vec<Field>),
}

pub(super) struct Selector {
    /// In lower case.
    question: String,
    kind: Kind,
    ordinal: Option<String>,
    is_about_all_text: bool,
    /// The field that a search has found, and the terms that it was found by. No other is then selected.
    pub pin: Option<(Pin, Terms)>,
    /// The fields that the model or the user pointed out, newest first.
    followed: Vec<Field>,
}

impl Selector {
    pub fn new(question: &Question) -> Self {
        Self {
            question: question.text.to_lowercase(),
            kind: question.kind.clone(),
            ordinal: question.ordinal(),
            is_about_all_text: question.is_about_all_text,
            pin: None,
            followed: Vec::new(),
        }
    }

    /// `lines` must not be empty.
    pub fn select(&mut self, lines: &[Line]) -> Selection {
        if let Some((pin, terms)) = &self.pin {
            return pin.select(lines, &self.kind, terms).map_or(Selection::Absent, Selection::One);
        }
        let whole = Field::whole(lines, 0, lines.len());
        let (fields, others) = match &self.kind {
            Kind::Text => return self.select_text(lines, whole),
            Kind::Pattern(_) | Kind::Choice(_) => (
                fields::matches(lines, &self.kind, |text| candidates::parse(text, &self.kind).value),
                Vec::new(),
            ),
            _ if self.followed.iter().any(|field| field.is_joined) => {
                (fields::numbers(lines, &self.kind, true), Vec::new())
            }
            _ => (fields::numbers(lines, &self.kind, false), fields::numbers(lines, &self.kind, true)),
        };
        let joined: Vec<_> = others.into_iter().filter(|field| field.is_joined).collect();
        if fields.is_empty() {
            return if self.lacks_every_choice(lines) { Selection::Absent } else { Selection::One(whole) };
        }
        // A label cannot tell a whole number from its first digits.
        let by_label = self.by_label(&fields).filter(|_| joined.is_empty()).map(|field| {
            let total = fields.get(field.place.0 + 1).filter(|total| is_fraction(lines, field, total));
            total.filter(|_| LIMIT.is_match(&self.question)).unwrap_or(field)
        });
        let pointed_out = self.by_ordinal(&fields).or(by_label).or_else(|| self.by_memory(&fields)).cloned();
        if let Some(field) = pointed_out {
            self.remember(&field);
            return Selection::One(field);
        }
        match &fields[..] {
            [only] if lines[only.line].confidence() >= CLEAR && self.is_named_otherwise(only) => {
                Selection::Absent
            }
            [only] if !self.may_be_another(only) => Selection::One(only.clone()),
            [part, total] if is_fraction(lines, part, total) && !LIMIT.is_match(&self.question) => {
                Selection::One(part.clone())
            }
            _ => Selection::Several(fields.into_iter().chain(joined).collect()),
        }
    }

    /// Follows this field from now on, in crops that have its layout.
    pub fn remember(&mut self, field: &Field) {
        self.followed.retain(|old| old.place.1 != field.place.1 || old.is_joined && !field.is_joined);
        self.followed.insert(0, field.clone());
        self.followed.truncate(REMEMBERED_LAYOUTS);
    }

    fn select_text(&self, lines: &[Line], whole: Field) -> Selection {
        let entries = fields::entries(lines);
        if let Some(entry) = self.by_ordinal(&entries) {
            return Selection::One(Field::whole(lines, entry.line, 1));
        }
        if self.is_about_all_text {
            return Selection::One(whole);
        }
        let mut clocks = fields::numbers(lines, &self.kind, true);
        clocks.retain(|field| CLOCK.is_match(&fields::text(&lines[field.line], field.characters.clone())));
        // Whatever follows a clock, such as `PM`, may be part of the time.
        let is_last = |clock: &Field| clock.characters.end == lines[clock.line].characters.len();
        let clock = only(clocks.iter()).filter(|clock| TIME.is_match(&self.question) && is_last(clock));
        if let Some(field) = self.by_label(&entries).or(clock).or_else(|| self.by_memory(&entries)) {
            return Selection::One(field.clone());
        }
        // All of the text is one more layout, which differs from that of its parts by its count.
        let whole = Field { place: (0, 0), ..whole };
        let has_parts = entries.len() > 1 || entries.iter().any(|entry| !entry.label.is_empty());
        match has_parts
            && !self.followed.iter().any(|old| old.place == whole.place && old.lines == whole.lines)
        {
            true => Selection::Several(entries.into_iter().chain([whole]).collect()),
            false => Selection::One(whole),
        }
    }

    fn by_ordinal<'a>(&self, fields: &'a [Field]) -> Option<&'a Field> {
        let ordinal = self.ordinal.as_ref()?;
        let place = ["first", "second", "third", "fourth"].iter().position(|word| word == ordinal);
        place.map_or(fields.last(), |place| fields.get(place))
    }

    /// The field whose label shares the most words with the question, and then has the fewest others.
    fn by_label<'a>(&self, fields: &'a [Field]) -> Option<&'a Field> {
        let fit = |field: &Field| {
            let shared =
                words(&field.label).filter(|&word| words(&self.question).any(|own| own == word)).count();
            (shared, std::cmp::Reverse(words(&field.label).count()))
        };
        let best = fields.iter().map(fit).max().filter(|&(shared, _)| shared > 0)?;
        only(fields.iter().filter(|field| fit(field) == best))
    }

    fn by_memory<'a>(&self, fields: &'a [Field]) -> Option<&'a Field> {
        self.followed.iter().find_map(|old| {
            let named = || fields.iter().filter(|field| same_label(&field.label, &old.label));
            let by_name = only(named()).filter(|_| words(&old.label).next().is_some());
            by_name.or_else(|| named().find(|field| field.place == old.place))
        })
    }

    /// Whether the lines are clear on the whole, and none of their phrases could be a misread choice.
    fn lacks_every_choice(&self, lines: &[Line]) -> bool {
        let Kind::Choice(choices) = &self.kind else { return false };
        let confidences: Vec<_> =
            lines.iter().flat_map(|line| &line.characters).map(|it| it.confidence).collect();
        let resembles = |line: &Line, choice: &String| {
            let (text, choice) = (line.text().to_lowercase(), choice.to_lowercase());
            let words: Vec<_> = text.split_whitespace().collect();
            let mut phrases =
                words.windows(choice.split_whitespace().count().max(1)).map(|phrase| phrase.join(" "));
            phrases.any(|phrase| strsim::normalized_levenshtein(&phrase, &choice) >= SAME_CHOICE)
        };
        confidences.iter().sum::<f32>() > CLEAR * confidences.len() as f32
            && !lines.iter().any(|line| {
                line.text().contains(UNREADABLE) && lines.len() == 1
                    || choices.iter().any(|choice| resembles(line, choice))
            })
    }

    /// Whether a field has a label, and it is not the one by which the question has found its value before.
    fn is_named_otherwise(&self, field: &Field) -> bool {
        let named = self.followed.iter().find(|old| self.by_label(std::slice::from_ref(old)).is_some());
        words(&field.label).any(|word| word.len() > 1)
            && named.is_some_and(|old| !same_label(&old.label, &field.label))
    }

    /// Whether a lone field may be what is left when the one that was followed has gone.
    fn may_be_another(&self, field: &Field) -> bool {
        let was_among_others = self.followed.iter().any(|old| old.place.1 > 1);
        was_among_others && !self.followed.iter().any(|old| old.place == field.place)
    }
}

/// Whether two numbers are written as in `94/200`.
fn is_fraction(lines: &[Line], part: &Field, total: &Field) -> bool {
    part.line == total.line
        && fields::text(&lines[part.line], part.characters.end..total.characters.start).trim() == "/"
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_telling = |word: &&str| !word.is_empty() && !FILLERS.split(' ').any(|filler| filler == *word);
    text.split(|c: char| !c.is_alphabetic()).filter(is_telling)
}

fn same_label(a: &str, b: &str) -> bool {
    strsim::normalized_levenshtein(&words(a).collect::<String>(), &words(b).collect::<String>()) >= SAME_LABEL
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
