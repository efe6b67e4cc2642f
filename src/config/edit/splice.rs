//! Edits TOML text in place. Printing a parsed document again would change its line ends, and drop
//! the comments round a key that is taken out.

use std::ops::Range;

use toml_edit::{Document, Item, Key, Table, Value};

use super::EditError;

/// One of the tables that have this name, such as a `[[watch]]`, counted from 0.
#[derive(Clone, Copy)]
pub struct Place(pub &'static str, pub usize);

impl Place {
    fn header(self) -> String {
        format!("[[{}]]", self.0)
    }

    /// Parses the text, and keeps the span of each part.
    fn table(self, text: &str) -> Result<Option<Table>, EditError> {
        let document =
            Document::parse(text).map_err(|error| EditError::Refused(error.message().to_owned()))?;
        match document.get(self.0) {
            None => Ok(None),
            Some(Item::ArrayOfTables(tables)) => Ok(tables.get(self.1).cloned()),
            Some(_) => Err(self.headless()),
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
    match (table.get(key), value) {
        (Some(Item::Value(old)), new)
            if let Some((name, span)) = table.key(key).and_then(Key::span).zip(old.span()) =>
        {
            match (old, new) {
                // Each number is replaced where it stands, which keeps the comments and lines between them.
                (Value::Array(old), Some(Value::Array(new))) if old.len() == new.len() => {
                    let items: Vec<_> = old.iter().filter_map(Value::span).zip(new).collect();
                    for (span, item) in items.into_iter().rev() {
                        edited.replace_range(span, &print(item, text));
                    }
                }
                (_, new) => {
                    match new {
                        Some(new) => edited.replace_range(span, &print(new, text)),
                        None => cut(&mut edited, name.start..span.end),
                    }
                    for comment in inner_comments(text, old).into_iter().rev() {
                        edited = insert(&edited, line_start(text, name.start), comment);
                    }
                }
            }
        }
        // A schema may be a table of its own.
        (Some(Item::Table(below)), new) => {
            let entries = if below.is_dotted() { own_entries(below).collect() } else { all_entries(below) };
            cut_all(&mut edited, entries);
            return if edited == text { Err(place.headless()) } else { set(&edited, place, key, new) };
        }
        (_, Some(new)) => {
            let last = own_entries(&table).max_by_key(|entry| entry.end).unwrap_or_default();
            let line = &text[line_start(text, last.start)..];
            let indent = &line[..line.len() - line.trim_start().len()];
            edited = insert(text, line_end(text, last.end), &format!("{indent}{key} = {new}"));
        }
        (_, None) => {}
    }
    Ok(edited)
}

fn print(value: Value, text: &str) -> String {
    value.decorated("", "").to_string().replace('\n', line_break(text))
}

/// The comments between the items of an array.
fn inner_comments<'t>(text: &'t str, value: &Value) -> Vec<&'t str> {
    let (Value::Array(items), Some(whole)) = (value, value.span()) else { return Vec::new() };
    let between =
        |span: Range<usize>| text[span].lines().filter_map(|line| line.find('#').map(|at| &line[at..]));
    let (mut comments, mut from) = (Vec::new(), whole.start);
    for (item, span) in items.iter().filter_map(|item| Some((item, item.span()?))) {
        comments.extend(between(from..span.start).chain(inner_comments(text, item)));
        from = span.end;
    }
    comments.extend(between(from..whole.end));
    comments
}

fn cut_all(text: &mut String, mut entries: Vec<Range<usize>>) {
    entries.sort_by_key(|entry| entry.start);
    entries.into_iter().rev().for_each(|entry| cut(text, entry));
}

/// Takes out a table and those below it. Their comments stay.
pub fn remove(text: &str, place: Place) -> Result<String, EditError> {
    let entries = all_entries(&place.table(text)?.ok_or_else(|| place.headless())?);
    let (start, mut edited) = (entries.iter().map(|entry| entry.start).min().unwrap_or(0), text.to_owned());
    cut_all(&mut edited, entries);

    // One blank line is left of the two that were round it.
    let (at, end) = (line_start(text, start), line_break(text));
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
