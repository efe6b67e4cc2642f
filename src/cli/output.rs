//! Everything that a command prints. Models and windows choose much of that text, so none of it
//! reaches the terminal without passing through here.

use std::{
    fmt::{self, Write as _},
    io::{self, ErrorKind, Write as _},
};

use anyhow::{Context, Result};
use console::{Alignment, measure_text_width, pad_str, style};
use serde_json::Value;

/// The output's pipe was closed, as by `head`. This ends a command, but is no failure.
#[derive(Debug, thiserror::Error)]
#[error("the output was closed")]
pub struct Closed;

/// Writes to standard output at once.
pub fn write(text: impl fmt::Display) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Closed.into()),
        written => written.context("cannot write the output"),
    }
}

pub fn line(text: impl fmt::Display) -> Result<()> {
    write(format_args!("{text}\n"))
}

pub fn json(object: &Value) -> Result<()> {
    line(json_text(object))
}

/// Tells the user something on standard error.
pub fn note(text: impl fmt::Display) {
    aside(&format!("{text}\n"));
}

/// Writes to standard error, without ending the line.
pub fn aside(text: &str) {
    // There is nowhere left to report that this failed.
    let _ = io::stderr().write_all(paragraphs(text).as_bytes());
}

/// Lines up rows of plain text under a heading.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let mut lines = vec![heading.map(|title| style(title).bold().to_string())];
    lines.extend(rows.into_iter().map(|row| row.map(|cell| one_line(&cell))));
    let widths: [usize; N] = std::array::from_fn(|column| {
        lines.iter().map(|row| measure_text_width(&row[column])).fold(0, usize::max)
    });
    lines.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
        line(cells.collect::<Vec<_>>().join("  ").trim_end())
    })
}

/// Spells out control characters, line breaks included.
pub fn one_line(text: &str) -> String {
    escape(text, is_control, |letter, escaped| escaped.extend(letter.escape_default()))
}

/// Spells out control characters, apart from line breaks and tabs.
pub fn paragraphs(text: &str) -> String {
    let unsafe_here = |letter| is_control(letter) && !matches!(letter, '\n' | '\t');
    escape(text, unsafe_here, |letter, escaped| escaped.extend(letter.escape_default()))
}

/// JSON itself only requires escapes below U+0020.
fn json_text(object: &Value) -> String {
    escape(&object.to_string(), is_control, |letter, escaped| {
        let _ = write!(escaped, "\\u{:04x}", u32::from(letter));
    })
}

/// Counts the marks that reverse the direction of all the text that follows.
fn is_control(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, needs_it: impl Fn(char) -> bool, spell: impl Fn(char, &mut String)) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if needs_it(letter) { spell(letter, &mut escaped) } else { escaped.push(letter) }
    }
    escaped
}

/// A time in the unit that suits it.
pub fn duration(milliseconds: f64) -> String {
    match milliseconds {
        ms if ms < 10.0 => format!("{ms:.1} ms"),
        ms if ms < 1000.0 => format!("{ms:.0} ms"),
        ms => format!("{:.1} s", ms / 1000.0),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\u{9b}1m\r\u{7f}\u{202e}é\n\t";

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(one_line(HOSTILE), r"a\u{1b}[2J\u{9b}1m\r\u{7f}\u{202e}é\n\t");
        assert_eq!(paragraphs(HOSTILE), format!("{}\n\t", r"a\u{1b}[2J\u{9b}1m\r\u{7f}\u{202e}é"));
    }

    #[test]
    fn json_holds_no_control_character_and_reads_back_the_same() {
        let object = json!({ "text": HOSTILE });
        let text = json_text(&object);
        assert!(!text.contains(is_control), "{text}");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), object);
    }
}
