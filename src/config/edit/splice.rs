//! Edits TOML text in place. Printing a parsed document again would change its line ends, and drop
//! the comments round a key that is taken out.

use std::ops::Range;

use toml_edit::{Document, Item, Table, Value};

use super::EditError;

#[derive(Clone, Copy)]
pub enum Place {
    /// Counts from 0.
    Watch(usize),
    Web,
}

impl Place {
    fn header(self) -> &'static str {
        match self {
            Self::Watch(_) => "[[watch]]",
            Self::Web => "[web]",
        }
    }

    /// Parses the text, and keeps the span of each part.
    fn table(self, text: &str) -> Result<Option<Table>, EditError> {
        let document =
            Document::parse(text).map_err(|error| EditError::Refused(error.message().to_owned()))?;
        match (self, document.get(self.header().trim_matches(['[', ']']))) {
            (_, None) => Ok(None),
            (Self::Watch(index), Some(Item::ArrayOfTables(watches))) => Ok(watches.get(index).cloned()),
            (Self::Web, Some(Item::Table(web))) if !web.is_dotted() => Ok(Some(web.clone())),
            _ => Err(self.headless()),
        }
    }

    fn headless(self) -> EditError {
        EditError::Refused(format!("only a table under a {} line can be edited here", self.header()))
    }
}

/// Adds the table at the end, unless it exists.
pub fn ensure(text: &str, place: Place) -> Result<String, EditError> {
    if place.table(text)?.is_some() {
        return Ok(text.to_owned());
    }
    let gap = if text.lines().last().is_none_or(|line| line.trim().is_empty()) { "" } else { "\n" };
    Ok(insert(text, text.len(), &format!("{gap}{}", place.header())))
}

pub fn set(text: &str, place: Place, key: &str, value: Option<Value>) -> Result<String, EditError> {
    let table = place.table(text)?.ok_or_else(|| place.headless())?;
    let mut edited = text.to_owned();
    match (table.get(key).and_then(Item::span), table.key(key).and_then(|key| key.span()), value) {
        (Some(old), _, Some(new)) => {
            edited.replace_range(old, &new.to_string().replace('\n', line_break(text)))
        }
        (Some(old), Some(key), None) => cut(&mut edited, key.start..old.end),
        (_, _, Some(new)) => {
            let last = own_entries(&table).max_by_key(|entry| entry.end).unwrap_or_default();
            let line = &text[line_start(text, last.start)..];
            let indent = &line[..line.len() - line.trim_start().len()];
            edited = insert(text, line_end(text, last.end), &format!("{indent}{key} = {new}"));
        }
        (_, _, None) => {}
    }
    Ok(edited)
}

/// Takes out a table and those below it. Their comments stay.
pub fn remove(text: &str, place: Place) -> Result<String, EditError> {
    let mut entries = all_entries(&place.table(text)?.ok_or_else(|| place.headless())?);
    entries.sort_by_key(|entry| entry.start);
    let mut edited = text.to_owned();
    entries.iter().rev().for_each(|entry| cut(&mut edited, entry.clone()));

    // One blank line is left of the two that were round it.
    let (at, end) = (line_start(text, entries.first().map_or(0, |header| header.start)), line_break(text));
    if edited[..at].ends_with(&end.repeat(2)) && edited[at..line_end(&edited, at)].trim().is_empty() {
        edited.replace_range(at - end.len()..at, "");
    }
    Ok(edited)
}

/// A table's header, and each key with its value.
fn own_entries(table: &Table) -> impl Iterator<Item = Range<usize>> {
    let pairs = table.get_values().into_iter();
    let pairs = pairs.filter_map(|(keys, value)| Some(keys.last()?.span()?.start..value.span()?.end));
    table.span().filter(|_| !table.is_implicit()).into_iter().chain(pairs)
}

fn all_entries(table: &Table) -> Vec<Range<usize>> {
    let mut entries: Vec<_> = if table.is_dotted() { Vec::new() } else { own_entries(table).collect() };
    for (_, item) in table {
        let below = item.as_table().into_iter().chain(item.as_array_of_tables().into_iter().flatten());
        entries.extend(below.flat_map(all_entries));
    }
    entries
}

/// Takes out an entry's lines, apart from a comment at their end.
fn cut(text: &mut String, entry: Range<usize>) {
    let end = line_end(text, entry.end);
    let comment = text[entry.end..end].find('#').map(|offset| entry.end + offset);
    text.replace_range(line_start(text, entry.start)..comment.unwrap_or(end), "");
}

/// `at` is the start of a line, or the end of the text.
fn insert(text: &str, at: usize, lines: &str) -> String {
    let (before, after) = text.split_at(at);
    let unfinished = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
    format!("{before}{}{after}", format!("{unfinished}{lines}\n").replace('\n', line_break(text)))
}

fn line_break(text: &str) -> &'static str {
    if text[..line_end(text, 0)].ends_with("\r\n") { "\r\n" } else { "\n" }
}

fn line_start(text: &str, within: usize) -> usize {
    text[..within].rfind('\n').map_or(0, |at| at + 1)
}

/// The offset just past the end of the line.
fn line_end(text: &str, within: usize) -> usize {
    text[within..].find('\n').map_or(text.len(), |at| within + at + 1)
}
