//! Finding numbers in a line of text. What a number is worth is for `value` to say.

use std::{collections::BTreeMap, ops::Range, sync::LazyLock};

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::ocr::Step;

/// Letters that fonts draw like a digit, with the chance that one which stands in a number is that digit.
const LOOK_ALIKES: [(&str, char, f32); 6] = [
    ("OoОоØ〇", '0', 0.97),
    ("Il", '1', 0.8),
    ("DQ", '0', 0.3),
    ("Z", '2', 0.3),
    ("S", '5', 0.3),
    ("B", '8', 0.3),
];
/// Letters that are less like a digit than this do not make a word into a number.
const ALIKE: f32 = 0.5;
/// How many different values it takes to show that a number has lost its padding.
const VALUES_TO_UNLEARN: usize = 3;

/// A sign, digits with their marks, and enough of a unit to tell `K` from `km`. A lone letter before the
/// digits is kept, since it may be one of them. An unreadable glyph counts as a digit.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let digits = r"[0-9\x{FFFD}]+";
    let lead = r"(?:\B[\p{Pd}−] ?)?(?:\p{Sc} ?[\p{Pd}−]?)?(?:\B[.,]|\b[A-WYZa-wyz])?";
    let inner = r"(?:[.,'’A-Za-wyz]| ?: ?)";
    Regex::new(&format!(r"{lead}{digits}(?:{inner}{digits})*(?:%| [KM]\b|\p{{L}}{{1,2}})?"))
        .expect("a valid pattern")
});

/// A clock or a number, with any further terms that follow a unit, as in `1h 30m`. `PM` is kept, since a
/// time of day is no duration.
static DURATION: LazyLock<Regex> = LazyLock::new(|| {
    let term = r#"[0-9\x{FFFD}]+(?:(?:[.,'"]| ?: ?)[0-9\x{FFFD}]+)*"#;
    let unit = " ?(?i:ms|[ap]m|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)";
    let pattern = format!(r"(?:\B[\p{{Pd}}−] ?|\B[.:])?(?:{term}{unit}[ ,]*)*{term}(?:{unit}\b|:)?");
    Regex::new(&pattern).expect("a valid pattern")
});

/// The plain form of a full-width character.
pub(super) fn narrow(character: char) -> char {
    let is_wide = ('\u{FF01}'..='\u{FF5E}').contains(&character);
    character.nfkc().next().filter(|_| is_wide).unwrap_or(character)
}

/// Writes digits for the letters that stand among digits and look like them, and letters for a lone 0 or
/// 1 inside a word. Gives as many characters as it got, and the chance that the changes are right.
pub(super) fn fold(text: &str, least_likeness: f32) -> (String, f32) {
    let as_digit = |c: char| {
        let alike =
            LOOK_ALIKES.iter().find(|(letters, _, chance)| letters.contains(c) && *chance >= least_likeness);
        alike.map(|&(_, digit, chance)| (digit, chance)).or(c.is_ascii_digit().then_some((c, 1.0)))
    };
    let mut characters: Vec<char> = text.chars().map(narrow).collect();
    let mut chance = 1.0_f32;
    for word in characters.chunk_by_mut(|a, b| a.is_alphanumeric() == b.is_alphanumeric()) {
        for at in 1..word.len().saturating_sub(1) {
            let is_letter = |c: char| c.is_alphabetic() && as_digit(c).is_none();
            if is_letter(word[at - 1]) && is_letter(word[at + 1]) {
                word[at] = if word[at] == '0' { 'O' } else { word[at] };
            }
        }
        let digits: Vec<_> = word.iter().map_while(|&c| as_digit(c)).collect();
        let has_digit = word[..digits.len()].iter().any(char::is_ascii_digit);
        // A last letter that is only a little like a digit is a unit, as in `3B`.
        let is_unit = |(_, likeness): &&(char, f32)| has_digit && *likeness < ALIKE;
        let count = digits.len() - digits.iter().rev().take_while(is_unit).count();
        if digits.len() == word.len() || (has_digit && !word[count.saturating_sub(1)].is_lowercase()) {
            for (c, (digit, likeness)) in word.iter_mut().zip(&digits[..count]) {
                (*c, chance) = (*digit, chance.min(*likeness));
            }
        }
    }
    (characters.into_iter().collect(), chance)
}

/// A step of a number, with the characters merged whose difference cannot change its value: a capital O
/// is a zero, and most letters are any unit. Otherwise the spellings of one value would crowd each other
/// out of the beam search.
pub(super) fn merged(step: &Step, has_units: bool) -> Step {
    let is_any_unit = |c: char| {
        let is_telling =
            "KkMBxX万萬亿億兆".contains(c) || LOOK_ALIKES.iter().any(|(letters, ..)| letters.contains(c));
        !has_units && c.is_alphabetic() && !is_telling
    };
    let unit = step.characters.iter().map(|&(c, _)| c).find(|&c| is_any_unit(c));
    let mut sums = BTreeMap::new();
    for &(c, p) in &step.characters {
        let c = if "OОØ〇".contains(c) { '0' } else { unit.filter(|_| is_any_unit(c)).unwrap_or(c) };
        *sums.entry(c).or_insert(0.0) += p;
    }
    Step::new(step.blank, sums)
}

/// The places of the numbers or durations in a text, counted in characters.
pub(super) fn find(text: &str, is_duration: bool) -> Vec<Range<usize>> {
    let (text, _) = fold(text, ALIKE);
    let place = |byte: usize| text[..byte].chars().count();
    let numbers = if is_duration { &DURATION } else { &NUMBER }
        .find_iter(&text)
        .filter(|number| number.as_str().contains(|c: char| c.is_ascii_digit()));
    numbers.map(|number| place(number.start())..place(number.end())).collect()
}

/// Takes out the spaces that wide or narrow glyphs leave inside one number. Those before groups of three
/// digits may be written, and stay.
pub(super) fn close_up(number: &str) -> String {
    static GROUPED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[^0-9]*[1-9][0-9]{0,2}(?: [0-9]{3})+(?:[.,][0-9]+)?[^0-9]*$").expect("a valid pattern")
    });
    if GROUPED.is_match(number) { number.to_owned() } else { number.replace(' ', "") }
}

/// A text with every digit made the same, so that two values of one layout are equal.
pub(super) fn form(text: &str) -> String {
    fold(text, ALIKE).0.replace(|c: char| c.is_ascii_digit(), "0")
}

/// The width to which a watch's number is padded with zeros. Such a number that comes up short is partly
/// hidden, however clear its other digits are.
#[derive(Default)]
pub(super) struct Padding {
    width: usize,
    /// The last different values that spoke for another width.
    contrary: Vec<String>,
}

impl Padding {
    pub fn is_short(&self, text: &str) -> bool {
        text.chars().filter(char::is_ascii_digit).count() < self.width
    }

    pub fn note(&mut self, text: &str) {
        let is_padded =
            text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
        let width = if is_padded { text.len() } else { 0 };
        if width == self.width || (!is_padded && !self.is_short(text)) {
            self.contrary.clear();
        } else if !self.contrary.iter().any(|earlier| earlier == text) {
            self.contrary.push(text.to_owned());
            if self.contrary.len() >= if self.width == 0 { 2 } else { VALUES_TO_UNLEARN } {
                *self = Self { width, contrary: Vec::new() };
            }
        }
    }
}
