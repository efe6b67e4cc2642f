//! Numbers as screens show them.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

/// What a model may write for a number. It is looser than what [`read`] accepts, since a grammar that
/// asked for three digits after a comma would get them, whether or not they were there. A whole unit may
/// follow, or `512 MB` would be cut short to a multiplier.
pub(super) const WRITTEN: &str = "(?:[-+−–—] ?)?[$€£¥]?-?[.]?[0-9][0-9.,:' 万亿]{0,39}[A-Za-z]{0,8}";

/// The letters that scale a number, each with its power of ten.
const MULTIPLIERS: [(&str, usize); 6] = [("Kk", 3), ("M", 6), ("B", 9), ("万萬", 4), ("亿億", 8), ("兆", 12)];

static NUMERAL: LazyLock<Regex> = LazyLock::new(|| {
    // A dash that follows a letter is a hyphen, as in `WAVE-5`.
    let sign = r"(?:\B[\p{Pd}−] ?\p{Sc}? ?|\p{Sc} ?[\p{Pd}−]? ?)?";
    let spaced = r"[1-9][0-9]{0,2}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?";
    let plain = r"(?:\B[.,])?[0-9]+(?:[.,:][0-9]+)*";
    let unit = r"(?:[万萬亿億兆]+(?:[0-9]+[万萬亿億]?)*| ?[A-Za-z][A-Za-z0-9]*)?";
    Regex::new(&format!("(?<sign>{sign})(?<digits>{spaced}|{plain})(?<unit>{unit})(?:[^0-9]|$)"))
        .expect("a valid pattern")
});

/// The mark between the whole part of a number and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub fn as_char(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    /// The mark that a number's text proves, as `12,5` and `1.250.000` do, and `1,250` does not.
    pub fn shown_by(text: &str) -> Option<Self> {
        let fits = |mark| read(text, Some(mark), false).is_some();
        Some(if fits(Self::Point) { Self::Point } else { Self::Comma })
            .filter(|_| fits(Self::Point) != fits(Self::Comma))
    }
}

/// The first number in the text, in the form that Rust parses. With a `decimal` mark, a number that is
/// not written with that mark gives `None`.
///
/// Without one, `1,250` has a thousands mark. So has `1.250` if the number must be `whole`.
pub(super) fn read(text: &str, decimal: Option<DecimalMark>, whole: bool) -> Option<String> {
    // This makes full-width digits and no-break spaces plain, and leaves an exponent as in m² alone.
    let text: String = text.chars().flat_map(|c| (!"¹²³".contains(c)).then(|| c.nfkc())).flatten().collect();
    let found = NUMERAL.captures(&text)?;
    let (digits, unit) = (found["digits"].replace([' ', '\'', '’'], ""), &found["unit"]);
    if has_letter_among_digits(&text[..found.name("digits")?.start()], unit) {
        return None;
    }
    // A whole number before ` B` is a count of bytes.
    let is_bytes = unit == " B" && !digits.contains(['.', ',']);
    let (power, lower_terms) =
        scale(if is_bytes { "" } else { unit }).filter(|(power, _)| *power <= f64::MAX_10_EXP as usize)?;
    let marks = match decimal {
        Some(mark) => [mark.as_char(); 2],
        None if whole && power == 0 && !digits.contains(',') => [',', '.'],
        None => ['.', ','],
    };
    let (units, fraction) = marks.into_iter().find_map(|mark| split(&digits, mark))?;
    let fraction = format!("{fraction:0<power$}");
    let (raised, fraction) = fraction.split_at(power);
    let units = match lower_terms {
        0 => format!("{units}{raised}"),
        _ => format!("{units}{raised}").parse::<u64>().ok()?.checked_add(lower_terms)?.to_string(),
    };
    let sign = if found["sign"].contains(is_dash) { "-" } else { "" };
    Some(format!("{sign}0{units}.{fraction}").trim_end_matches('0').trim_end_matches('.').to_owned())
}

pub(super) fn is_dash(character: char) -> bool {
    matches!(character, '-' | '\u{2010}'..='\u{2015}' | '−' | '﹘' | '⸺')
}

/// Whether a letter stands where a digit could, as in `A02150` or `1S0`. A longer word is a label or a
/// unit, and `x` means "times".
fn has_letter_among_digits(before: &str, unit: &str) -> bool {
    let word = before.rsplit(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    let runs_on =
        unit.starts_with(|c: char| c.is_ascii_alphabetic()) && unit.contains(|c: char| c.is_ascii_digit());
    runs_on || (word.len() == 1 && !word.eq_ignore_ascii_case("x"))
}

/// The power of ten that a unit stands for, and the sum of the terms after it, as in `1万2000`.
fn scale(unit: &str) -> Option<(usize, u64)> {
    let power =
        |mark: char| MULTIPLIERS.iter().find(|(marks, _)| marks.contains(mark)).map(|&(_, power)| power);
    let unit = unit.trim_start();
    if unit.is_ascii() {
        return Some((unit.parse().ok().and_then(power).unwrap_or(0), 0));
    }
    let (marks, rest) = unit.split_at(unit.find(|c: char| c.is_ascii_digit()).unwrap_or(unit.len()));
    let lower = rest.split_inclusive(|c: char| !c.is_ascii()).try_fold(0u64, |sum, term| {
        let factor = 10u64.pow(term.chars().next_back().and_then(power).unwrap_or(0) as u32);
        sum.checked_add(
            term.trim_end_matches(|c: char| !c.is_ascii()).parse::<u64>().ok()?.checked_mul(factor)?,
        )
    })?;
    Some((marks.chars().filter_map(power).sum(), lower))
}

/// The digits before and after a decimal mark, if any other marks divide the former into thousands.
fn split(digits: &str, decimal: char) -> Option<(String, &str)> {
    let (units, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let groups: Vec<_> = units.split(['.', ',']).collect();
    let is_grouped = match &groups[..] {
        // India groups by two, ahead of the last three.
        [first, middle @ .., last] => {
            let is_first_fit = (1..=3).contains(&first.len()) && *first != "0";
            is_first_fit && last.len() == 3 && middle.iter().all(|group| (2..=3).contains(&group.len()))
        }
        _ => true,
    };
    let units = groups.concat();
    (is_grouped && units.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()))
        .then_some((units, fraction))
}
