//! Numbers as screens show them.

use std::sync::LazyLock;

use regex::Regex;

/// Looser than what `read` accepts. A grammar that asked for three digits after a comma would get
/// them, whether or not they were there.
pub(super) const WRITTEN: &str = "[-+−]?[$€£¥]?-?[.]?[0-9][0-9.,:' ]{0,39}";

static NUMERAL: LazyLock<Regex> = LazyLock::new(|| {
    let spaced = r"[0-9]{1,3}(?:[ '][0-9]{3}(?-u:\b))+";
    let digits = format!(r"(?:{spaced}|[.]?[0-9]+)(?:[.,:][0-9]+)*");
    Regex::new(&format!("(?<sign>[-−]?[$€£¥]?-?)(?<digits>{digits})")).expect("a valid pattern")
});

/// The first number in the text, in the form that Rust parses. `whole` settles the doubt in
/// `1.250`: an integer has no fraction, so the point marks thousands.
pub(super) fn read(text: &str, whole: bool) -> Option<String> {
    let found = NUMERAL.captures(text)?;
    let sign = if found["sign"].contains(['-', '−']) { "-" } else { "" };
    let digits = found["digits"].replace([' ', '\''], "");
    let is_grouped = |digits: &str, mark| {
        let mut groups = digits.split(mark);
        let first = groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && first != "0");
        // India groups by two, ahead of the last three.
        let last = groups.next_back().is_some_and(|last| last.len() == 3);
        first && last && groups.all(|group| (2..=3).contains(&group.len()))
    };
    let (units, fraction) = match digits.rfind(['.', ',']).map(|at| digits.split_at(at)) {
        None => (digits.as_str(), ""),
        Some((units, last)) => {
            let mark = last.chars().next()?;
            let one_kind = digits.chars().all(|c| c == mark || c.is_ascii_digit());
            let thousands =
                one_kind && is_grouped(&digits, mark) && (mark == ',' || whole || units.contains(mark));
            match thousands {
                true => (digits.as_str(), ""),
                false if units.contains(mark) => return None,
                false => (units, &last[1..]),
            }
        }
    };
    let fraction = fraction.trim_end_matches('0');
    let point = if fraction.is_empty() { "" } else { "." };
    // A clock's colon is left in, and so fails to parse.
    Some(format!("{sign}0{}{point}{fraction}", units.replace(['.', ','], "")))
}
