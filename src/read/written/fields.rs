//! Splitting lines into fields: the stretches of text that could each be the value.

use std::ops::Range;

use super::numerals;
use crate::{
    ocr::Line,
    value::{Kind, Value},
};

/// A pattern or a choice is looked for in runs of up to this many words.
const MOST_WORDS: usize = 8;
/// Digits that are further apart than this many times their usual pitch have a whole space between them.
const NARROW_GAP: f32 = 1.75;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    /// The first line, and how many there are. Only plain text runs over several.
    pub line: usize,
    pub lines: usize,
    /// The characters of the first line.
    pub characters: Range<usize>,
    /// The words that name it, in lower case.
    pub label: String,
    /// Whether it was picked out by its form, as a number or a match is.
    pub is_typed: bool,
    /// Whether it is digits with gaps, taken as one number.
    pub is_joined: bool,
    /// Its place among the fields of the crop, and their count.
    pub place: (usize, usize),
}

impl Field {
    /// All of `count` lines.
    pub fn whole(lines: &[Line], line: usize, count: usize) -> Self {
        let characters = 0..lines[line].characters.len();
        Self {
            line,
            lines: count,
            characters,
            label: String::new(),
            is_typed: false,
            is_joined: false,
            place: (0, 1),
        }
    }
}

/// The numbers. With `join`, digits that only a space divides are always one number.
pub(super) fn numbers(lines: &[Line], kind: &Kind, join: bool) -> Vec<Field> {
    labelled(lines, |line| {
        let mut found: Vec<(Range<usize>, bool)> = Vec::new();
        for next in numerals::find(&line.text(), matches!(kind, Kind::Duration(_))) {
            match found.last_mut().filter(|(last, _)| is_gap_in_digits(line, last, &next)) {
                Some((last, _)) if is_one_number(line, last, &next) => last.end = next.end,
                Some((last, is_joined)) if join => (last.end, *is_joined) = (next.end, true),
                _ => found.push((next, false)),
            }
        }
        found
    })
}

/// The longest runs of words that match a pattern, or the shortest that name a choice.
pub(super) fn matches(lines: &[Line], kind: &Kind, parse: impl Fn(&str) -> Value) -> Vec<Field> {
    labelled(lines, |line| {
        let words = words(line);
        let value = |run: &Range<usize>| parse(&text(line, run.clone()));
        let mut found: Vec<(Range<usize>, bool)> = Vec::new();
        for (at, first) in words.iter().enumerate() {
            if found.last().is_some_and(|(last, _)| last.end > first.start) {
                continue;
            }
            let runs = words[at..].iter().take(MOST_WORDS).map(|last| first.start..last.end);
            let is_exact = |run: &Range<usize>| match (kind, value(run).as_str()) {
                (Kind::Choice(_), Some(choice)) => {
                    choice.split_whitespace().count() == text(line, run.clone()).split(' ').count()
                }
                (_, value) => value.is_some(),
            };
            found.extend(runs.rev().find(is_exact).map(|run| (run, false)));
        }
        found
    })
}

/// Each line, less a label that ends in a colon.
pub(super) fn entries(lines: &[Line]) -> Vec<Field> {
    let fields = labelled(lines, |line| {
        let words = words(line);
        let ends_label =
            |pair: &&[Range<usize>]| numerals::narrow(line.characters[pair[0].end - 1].value) == ':';
        let start = words.windows(2).find(ends_label).map_or(0, |pair| pair[1].start);
        words.last().map(|last| (start..last.end, false)).into_iter().collect()
    });
    fields.into_iter().map(|field| Field { is_typed: false, ..field }).collect()
}

pub(super) fn words(line: &Line) -> Vec<Range<usize>> {
    let mut start = 0;
    let words = line.characters.split(|character| character.value == ' ').map(|word| {
        start += word.len() + 1;
        start - word.len() - 1..start - 1
    });
    words.filter(|word| !word.is_empty()).collect()
}

pub(super) fn text(line: &Line, characters: Range<usize>) -> String {
    line.characters.get(characters).unwrap_or_default().iter().map(|character| character.value).collect()
}

/// Makes fields of the places that `find` gives in each line. A label stands before its value, unless the
/// line begins with a value and ends with a word, as `87 HP  30 MP` does.
fn labelled(lines: &[Line], find: impl Fn(&Line) -> Vec<(Range<usize>, bool)>) -> Vec<Field> {
    let mut fields = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let found = find(line);
        let starts = found.iter().map(|(place, _)| place.start).chain([line.characters.len()]);
        let ends = [0].into_iter().chain(found.iter().map(|(place, _)| place.end));
        let between: Vec<_> =
            ends.zip(starts).map(|(from, to)| text(line, from..to).to_lowercase()).collect();
        let has_word = |text: Option<&String>| text.is_some_and(|text| text.contains(char::is_alphabetic));
        let labels = between.iter().skip(usize::from(!has_word(between.first()) && has_word(between.last())));
        fields.extend(found.into_iter().zip(labels).map(|((characters, is_joined), label)| Field {
            characters,
            label: label.trim().to_owned(),
            is_typed: true,
            is_joined,
            ..Field::whole(lines, index, 1)
        }));
    }
    let count = fields.len();
    fields.into_iter().enumerate().map(|(at, field)| Field { place: (at, count), ..field }).collect()
}

/// Whether two runs of digits are divided by a mark and a space, or by a space alone with no fraction before it.
fn is_gap_in_digits(line: &Line, left: &Range<usize>, right: &Range<usize>) -> bool {
    let is_digit = |at: usize| numerals::form(&text(line, at..at + 1)) == "0";
    matches!(text(line, left.end..right.start).as_str(), " " | ", " | ". ")
        && is_digit(left.end - 1)
        && is_digit(right.start)
        && (right.start > left.end + 1 || !text(line, left.clone()).contains(['.', ',', ':']))
}

/// Whether such a gap is too narrow for a space, and has a reason: it marks thousands, or it is the
/// empty part of a 1 in a font whose digits all have one width.
fn is_one_number(line: &Line, left: &Range<usize>, right: &Range<usize>) -> bool {
    let center = |at: usize| (line.characters[at].steps.start + line.characters[at].steps.end) as f32;
    let is_digit = |at: usize| line.characters[at].value.is_ascii_digit();
    let pairs = (left.start..right.end - 1).filter(|&at| is_digit(at) && is_digit(at + 1));
    let (sum, count) =
        pairs.fold((0.0, 0.0), |(sum, count), at| (sum + center(at + 1) - center(at), count + 1.0));
    // In a font of one width, a mark takes a whole place and leaves a gap after it.
    let has_mark = right.start > left.end + 1;
    let widest = if has_mark { NARROW_GAP + 0.6 } else { NARROW_GAP };
    let is_narrow = count > 0.0 && center(right.start) - center(left.end - 1) <= widest * sum / count;
    let is_grouped = numerals::close_up(&text(line, left.start..right.end)).contains(' ');
    is_narrow && (has_mark || is_grouped || line.characters[right.start].value == '1')
}
