//! Lengths of time as clocks and timers show them.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::numeral::is_dash;

/// What a model may write for a duration.
pub(super) const WRITTEN: &str = "[-+−]?[0-9][0-9.,:'\" a-z]{0,39}";

/// The names of each unit, with its milliseconds.
const UNITS: [(&str, f64); 5] = [
    ("ms", 1.0),
    ("s sec secs second seconds", 1e3),
    ("m min mins minute minutes", 6e4),
    ("h hr hrs hour hours", 3.6e6),
    ("d day days", 8.64e7),
];

/// One term of a duration: a clock such as `1:02:03.5` or `1'02"35`, or a number, and then any unit.
static TERM: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r#"(?<whole>[0-9]+(?: ?[:'] ?[0-9]+)*)(?:[.,"](?<fraction>[0-9]+))?"#;
    Regex::new(&format!(r"^[ ,]*{clock} ?(?<unit>[a-z]*)")).expect("a valid pattern")
});

/// The first duration in the text, in seconds. Two fields, as in `12:30`, are minutes and seconds.
pub(super) fn read(text: &str) -> Option<f64> {
    let text = text.nfkc().collect::<String>().to_lowercase();
    let (before, mut rest) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
    let is_negative =
        before.trim_end().strip_suffix(is_dash).is_some_and(|it| !it.ends_with(char::is_alphabetic));
    // The digits after a hidden field, or after a leading point, are not the whole time.
    if before.ends_with([':', '.']) && !before.trim_end_matches([':', '.']).ends_with(char::is_alphabetic) {
        return None;
    }
    let (mut total, mut last_unit) = (None, f64::INFINITY);
    while let Some(term) = TERM.captures(rest) {
        let named = UNITS.iter().find(|(names, _)| names.split(' ').any(|name| *name == term["unit"]));
        let mut fields = term["whole"].split([':', '\'']).map(str::trim);
        let sexagesimal = |sum: f64, field: &str| {
            field.parse::<f64>().ok().filter(|n| field.len() == 2 && *n < 60.0).map(|n| sum * 60.0 + n)
        };
        let is_clock = fields.clone().count() > 1;
        let first = fields.next()?.parse().ok().filter(|_| fields.clone().count() <= 2)?;
        let fraction: f64 =
            term.name("fraction").map_or(Some(0.0), |it| format!("0.{}", it.as_str()).parse().ok())?;
        let is_grouped = &term["unit"] == "ms"
            && term[0].trim_start_matches([' ', ',']).contains(',')
            && term.name("fraction").is_some_and(|it| it.len() == 3);
        let amount = if is_grouped { 1e3 } else { 1.0 } * (fields.try_fold(first, sexagesimal)? + fraction);
        let unit = match (named, &term["unit"]) {
            // A time of day is no duration.
            (_, "am" | "pm") => return None,
            // As in `1:30h`, which is an hour and a half.
            (Some(("h hr hrs hour hours", _)), _) if term["whole"].matches(':').count() == 1 => 6e4,
            (Some(&(_, unit)), _) if !is_clock => unit,
            // As in `1h30`.
            (None, _) if !is_clock && (6e4..=3.6e6).contains(&last_unit) => last_unit / 60.0,
            // In `2 days, 3:04`, the clock may hold hours or minutes.
            _ if total.is_some() && term["whole"].matches(':').count() < 2 => return None,
            _ => 1e3,
        };
        if unit >= last_unit {
            break;
        }
        (total, last_unit) = (Some(total.unwrap_or(0.0) + (amount * unit).round()), unit);
        rest = &rest[term.get_match().end()..];
        if named.is_none() || is_clock {
            break;
        }
    }
    let is_cut = rest.starts_with(':');
    total
        .filter(|total| total.is_finite() && !is_cut)
        .map(|total| if is_negative { -total } else { total } / 1e3)
}
