//! How sure the model was, on the scale of a local model, from the few probabilities that a server gives.
//!
//! They are mostly those from before the schema narrowed the choice. So the keys and brackets that it
//! forced do not count, and neither does a wish to write the same value in another form.

use std::ops::Range;

use serde::Deserialize;

/// A server leaves out a token that adds no text of its own, such as a part of a character.
const LONGEST_GAP: usize = 32;
/// A model that gives its value less than this, all forms aside, does not see such a value.
const FAIR_SHARE: f32 = 0.1;
const MARKS: &str = " \t\r\n.,:\"'`{}[]";

#[derive(Deserialize)]
pub struct Token {
    token: String,
    /// Null stands for minus infinity.
    logprob: Option<f32>,
    top_logprobs: Option<Vec<Token>>,
}

/// A token, and where it lies in the answer's text.
pub type Placed<'a> = (Range<usize>, &'a Token);

impl Token {
    fn probability(&self) -> f32 {
        self.logprob.map_or(0.0, |logprob| logprob.exp().min(1.0))
    }

    /// The probability of this token and its alternatives, as far as their normalised text passes the test.
    fn mass(&self, counts: impl Fn(&str) -> bool) -> f32 {
        let alternatives =
            self.top_logprobs.iter().flatten().filter(|alternative| alternative.token != self.token);
        alternatives
            .chain([self])
            .filter(|token| counts(&normalized(&token.token)))
            .map(Token::probability)
            .sum()
    }
}

/// Finds the tokens in `content`, and keeps those of the text that begins at `start`.
pub fn place<'a>(tokens: &'a [Token], content: &str, start: usize) -> Vec<Placed<'a>> {
    let mut cursor = 0;
    let placed = tokens.iter().filter(|token| !token.token.is_empty()).filter_map(|token| {
        let longest_gap = if token.token.trim().is_empty() { 0 } else { LONGEST_GAP };
        let is_at = |at: &usize| content.get(*at..).is_some_and(|rest| rest.starts_with(&token.token));
        let at = (cursor..=cursor + longest_gap).find(is_at)?;
        cursor = at + token.token.len();
        (cursor > start).then(|| (at.saturating_sub(start)..cursor - start, token))
    });
    placed.collect()
}

/// The confidence of prose: the geometric mean.
pub fn typical(tokens: &[Placed<'_>]) -> Option<f32> {
    let log_sum: f32 = tokens.iter().map(|(_, token)| token.probability().ln()).sum();
    (!tokens.is_empty()).then(|| (log_sum / tokens.len() as f32).exp())
}

/// Where a value that is not in JSON lies, within its quotes and full stop.
pub fn bare(text: &str) -> Range<usize> {
    let is_mark = |letter| MARKS.contains(letter);
    let end = text.trim_end_matches(is_mark).len();
    end - text[..end].trim_start_matches(is_mark).len()..end
}

/// The confidence of values, which one wrong token spoils.
pub fn weakest(tokens: &[Placed<'_>], values: &[Range<usize>]) -> Option<f32> {
    values
        .iter()
        .filter_map(|value| of_value(tokens, value))
        .reduce(f32::min)
        .map(|least| least.clamp(0.0, 1.0))
}

fn of_value(tokens: &[Placed<'_>], value: &Range<usize>) -> Option<f32> {
    let first = tokens.partition_point(|(place, _)| place.end <= value.start);
    let end = tokens.partition_point(|(place, _)| place.start < value.end);
    let ((_, opening), rest) = tokens.get(first..end)?.split_first()?;
    let sure = |token: &Token| {
        let meant = normalized(&token.token);
        token.mass(|other| agree(other, &meant))
    };
    let other_forms = if normalized(&opening.token).is_empty() { 0.0 } else { opening.mass(str::is_empty) };
    let of_opening = sure(opening) / (1.0 - other_forms).max(FAIR_SHARE);
    // The space or quote ahead of a value is where the model could have written null.
    let before = tokens[..first].last().filter(|(_, token)| normalized(&token.token).is_empty());
    let of_presence = before
        .filter(|_| normalized(&opening.token) != "null")
        .map(|(_, it)| 1.0 - it.mass(|it| it == "null"));
    // And the mark after it is where it could have gone on.
    let closing = tokens.get(end).filter(|(place, _)| place.start == value.end);
    let of_closing = closing.map(|(_, token)| 1.0 - token.mass(|it| it.starts_with(char::is_alphanumeric)));
    let of_rest = rest.iter().map(|(_, token)| sure(token));
    Some(of_rest.chain(of_presence).chain(of_closing).fold(of_opening, f32::min))
}

/// What a token adds to a value. Doubt about letter case or a mark is no doubt about the value.
fn normalized(token: &str) -> String {
    let normalized = token.replace(|letter| MARKS.contains(letter), "").to_lowercase();
    match normalized.as_str() {
        "yes" => "true".to_owned(),
        "no" => "false".to_owned(),
        _ => normalized,
    }
}

/// `in` and `info` are two ways to begin one word.
fn agree(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    short == long || (short.starts_with(char::is_alphabetic) && long.starts_with(short))
}
