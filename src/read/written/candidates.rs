//! Decoding a field under the value's type: the values that it may show, each with its probability.

use std::ops::Range;

use super::{
    fields::{self, Field},
    numerals,
};
use crate::{
    ocr::{self, Line, UNREADABLE},
    value::{Kind, Value},
};

/// No view counts as surer than this when several are pooled, so that a second sure one can contest it.
const SUREST_VIEW: f32 = 0.98;

/// The prior odds of a text of an unusual form against one of the usual form.
const UNUSUAL: f32 = 0.1;

/// A value, the text that shows it, and the probability that it is right.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub value: Value,
    pub text: String,
    pub confidence: f32,
}

/// Different values, likeliest first. Null stands for legible text that is not of the type, and what the
/// probabilities lack of 1 is the chance of something that OCR cannot make out.
#[derive(Clone, Default)]
pub(super) struct Candidates(pub Vec<Candidate>);

impl Candidates {
    pub fn of(field: &Field, lines: &[Line], kind: &Kind) -> Self {
        let lines = &lines[field.line..field.line + field.lines];
        let places = lines.iter().enumerate().map(|(at, line)| {
            (line, if at == 0 { field.characters.clone() } else { 0..line.characters.len() })
        });
        let texts = if field.is_typed {
            let texts = places.flat_map(|(line, place)| texts(line, place, kind)).collect();
            // The only text that is picked out by its form is a time.
            let is_time = matches!(kind, Kind::Text | Kind::Duration(_));
            let is_whole =
                if kind.is_numeral() { 1.0 - digit_beside(&lines[0], &field.characters) } else { 1.0 };
            with_prior(texts, |text| !is_time || text.contains(':'))
                .into_iter()
                .map(|(text, p)| (text, p * is_whole))
                .collect()
        } else {
            let words = places.flat_map(|(line, place)| {
                let inside = fields::words(line).into_iter().filter(move |word| word.start >= place.start);
                inside.map(move |word| with_prior(texts(line, word, &Kind::Text), is_plain_word))
            });
            sentences(&words.collect::<Vec<_>>())
        };
        Self::summed(texts.into_iter().filter(|(text, _)| !text.contains(UNREADABLE)).map(
            |(text, chance)| {
                let text =
                    if field.is_typed && *kind == Kind::Text { numerals::close_up(&text) } else { text };
                let candidate = parse(&text, kind);
                Candidate { confidence: candidate.confidence * chance, ..candidate }
            },
        ))
    }

    /// Averages several views of one field. A recogniser for documents fails outright in some views, so
    /// unless they count `evenly`, a view counts for more the less it doubts.
    pub fn pooled<'a>(views: impl Iterator<Item = &'a Self> + Clone, evenly: bool) -> Self {
        let surest = if evenly { 0.0 } else { SUREST_VIEW };
        // A view that sees no value says little, for that is how an unreadable font looks too.
        let weight = |view: &Self| 1.0 / (1.0 - view.best().map_or(0.0, |best| best.confidence.min(surest)));
        let total: f32 = views.clone().map(weight).sum();
        Self::summed(views.flat_map(|view| {
            let share = weight(view) / total;
            view.0.iter().map(move |one| Candidate { confidence: one.confidence * share, ..one.clone() })
        }))
    }

    /// Adds up the candidates that have the same value, under the text of the likeliest.
    fn summed(candidates: impl Iterator<Item = Candidate>) -> Self {
        let likeliest_first = |a: &Candidate, b: &Candidate| b.confidence.total_cmp(&a.confidence);
        let mut candidates: Vec<_> = candidates.collect();
        candidates.sort_by(likeliest_first);
        let mut sums: Vec<Candidate> = Vec::new();
        for candidate in candidates {
            match sums.iter_mut().find(|sum| same(&sum.value, &candidate.value)) {
                Some(sum) => sum.confidence = (sum.confidence + candidate.confidence).min(1.0),
                None => sums.push(candidate),
            }
        }
        sums.sort_by(likeliest_first);
        Self(sums)
    }

    /// The candidates that are of the type.
    pub fn values(&self) -> impl Iterator<Item = &Candidate> {
        self.0.iter().filter(|candidate| !candidate.value.is_null())
    }

    pub fn best(&self) -> Option<&Candidate> {
        self.values().next()
    }

    pub fn chance_of(&self, value: &Value) -> f32 {
        self.0.iter().find(|candidate| same(&candidate.value, value)).map_or(0.0, |found| found.confidence)
    }

    /// The probability that the field can be made out at all.
    pub fn legible(&self) -> f32 {
        self.0.iter().map(|candidate| candidate.confidence).sum()
    }

    /// The probability that the field is legible and has no value.
    pub fn nothing(&self) -> f32 {
        self.chance_of(&Value::Null)
    }
}

/// Whether two values are equal. Doubt about letter case or spacing is no doubt about a text.
pub(super) fn same(a: &Value, b: &Value) -> bool {
    fn gist(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| !c.is_whitespace()).map(numerals::narrow).flat_map(char::to_lowercase)
    }
    a.as_str().zip(b.as_str()).map_or(a == b, |(a, b)| gist(a).eq(gist(b)))
}

/// The value of one text, with the chance that the look-alike characters in it were taken rightly.
pub(super) fn parse(text: &str, kind: &Kind) -> Candidate {
    let candidate =
        |text: &str, confidence| Candidate { value: kind.parse(text), text: text.to_owned(), confidence };
    let (digits, likeness) = numerals::fold(text.trim(), 0.0);
    match kind {
        Kind::Text => candidate(text.trim(), 1.0),
        Kind::Pattern(_) | Kind::Choice(_) => {
            let letters = text.trim().replace('0', "O").replace('1', "I");
            let forms = [(text.trim(), 1.0), (&digits, likeness), (&letters, 0.8)];
            let forms = forms
                .into_iter()
                .flat_map(|(text, p)| [candidate(text, p), candidate(&text.replace(' ', ""), p)]);
            forms.into_iter().find(|form| !form.value.is_null()).unwrap_or_else(|| candidate(text, 1.0))
        }
        Kind::Duration(_) => {
            candidate(&digits.replace(": ", ":").replace(". ", ".").replace(", ", ","), likeness)
        }
        _ => {
            let number = numerals::close_up(&digits);
            let places = numerals::find(&number.replace(' ', "0"), false);
            match &places[..] {
                [place] => {
                    candidate(&number.chars().take(place.end).skip(place.start).collect::<String>(), likeness)
                }
                // The field has split in two, and neither part can stand for it.
                _ => candidate("", if places.is_empty() { 1.0 } else { 0.0 }),
            }
        }
    }
}

/// The likeliest texts at a place in a line. The steps reach to the visible characters on either side,
/// so that a faint sign or digit beside the place casts doubt on it.
fn texts(line: &Line, place: Range<usize>, kind: &Kind) -> Vec<(String, f32)> {
    let (before, after) = (&line.characters[..place.start], &line.characters[place.end..]);
    // The step next to a neighbour often holds an echo of it.
    let start = before.iter().rfind(|c| c.value != ' ').map_or(0, |c| c.steps.end + 1);
    let end = after.iter().find(|c| c.value != ' ').map_or(line.steps.len(), |c| c.steps.start - 1);
    let own = &line.characters[place];
    let (start, end) = (
        own.first().map_or(start, |c| start.min(c.steps.start)),
        own.last().map_or(end, |c| end.max(c.steps.end)),
    );
    let steps = &line.steps[start..end];
    if kind.is_numeral() {
        ocr::likeliest(
            &steps
                .iter()
                .map(|step| numerals::merged(step, matches!(kind, Kind::Duration(_))))
                .collect::<Vec<_>>(),
        )
    } else {
        ocr::likeliest(steps)
    }
}

/// The chance that a character which touches a number, and was taken for a sign or a letter, is one more digit.
fn digit_beside(line: &Line, place: &Range<usize>) -> f32 {
    let neighbours =
        [place.start.wrapping_sub(1), place.end].into_iter().filter_map(|at| line.characters.get(at));
    let steps = neighbours.filter(|it| it.value != ' ').flat_map(|it| &line.steps[it.steps.clone()]);
    steps
        .map(|step| step.characters.iter().filter(|(c, _)| c.is_ascii_digit()).map(|(_, p)| p).sum())
        .fold(0.0, f32::max)
}

/// Favours the texts that have the usual form, without changing the sum of the probabilities.
fn with_prior(texts: Vec<(String, f32)>, is_usual: impl Fn(&str) -> bool) -> Vec<(String, f32)> {
    let weighted = |(text, p): &(String, f32)| if is_usual(text) { *p } else { p * UNUSUAL };
    let scale = texts.iter().map(|(_, p)| p).sum::<f32>()
        / texts.iter().map(weighted).sum::<f32>().max(f32::MIN_POSITIVE);
    texts.iter().map(|one| (one.0.clone(), weighted(one) * scale)).collect()
}

/// Whether a word has letters or digits, and not both.
fn is_plain_word(word: &str) -> bool {
    !(word.contains(char::is_alphabetic) && word.contains(char::is_numeric))
}

/// The likeliest text of a run of words, and those that differ from it in one word. A long text is as sure
/// as its weakest word.
fn sentences(words: &[Vec<(String, f32)>]) -> Vec<(String, f32)> {
    let spellings = |word: &Vec<(String, f32)>| {
        let texts = word.iter().map(|(text, p)| Candidate {
            value: text.as_str().into(),
            text: text.trim().to_owned(),
            confidence: *p,
        });
        Candidates::summed(texts).0
    };
    let words: Vec<_> = words.iter().map(spellings).filter(|word| !word.is_empty()).collect();
    let Some(weakest) =
        (0..words.len()).min_by(|&a, &b| words[a][0].confidence.total_cmp(&words[b][0].confidence))
    else {
        return vec![(String::new(), 1.0)];
    };
    let with = |spelling: &Candidate| {
        let texts =
            words.iter().enumerate().map(|(at, word)| if at == weakest { spelling } else { &word[0] });
        (texts.map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "), spelling.confidence)
    };
    words[weakest].iter().map(with).collect()
}
