//! Everything that a command prints. Models and windows choose much of that text, so none of it
//! reaches the terminal without passing through here.

use std::{
    fmt,
    io::{self, ErrorKind, Write as _},
};

use anyhow::{Context, Result};
use console::{Alignment, measure_text_width, pad_str, style};
use serde_json::Value;

use crate::wire::escape::json_text;
pub use crate::wire::escape::{one_line, paragraphs};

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

/// A time in the unit that suits it.
pub fn duration(milliseconds: f64) -> String {
    match milliseconds {
        ms if ms < 10.0 => format!("{ms:.1} ms"),
        ms if ms < 1000.0 => format!("{ms:.0} ms"),
        ms => format!("{:.1} s", ms / 1000.0),
    }
}
