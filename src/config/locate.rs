//! Finds the line and the key that an error is about.

use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::error::ConfigError;
use crate::spec::{KeyError, advice};

/// The table that holds a key.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Top,
    /// `[name]`
    Named(&'static str),
    /// One of several `[[name]]`, counted from 0.
    Nth(&'static str, usize),
}

/// Points at the key or, if the file lacks it, at its table.
pub(super) fn key_error(path: &Path, text: &str, (table, error): (Table, KeyError)) -> ConfigError {
    let offset = DeTable::parse(text).ok().and_then(|top| {
        let top = top.get_ref();
        let table = match table {
            Table::Top => return Some(top.get(error.key)?.span().start),
            Table::Named(name) => top.get(name)?,
            Table::Nth(name, index) => top.get(name)?.get_ref().get(index)?,
        };
        Some(table.get_ref().get(error.key).unwrap_or(table).span().start)
    });
    invalid(path, text, offset.unwrap_or(0), error.to_string())
}

pub(super) fn toml_error(path: &Path, text: &str, error: &toml::de::Error) -> ConfigError {
    let offset = error.span().map_or(0, |span| span.start);
    let message = error.message().trim();
    let (top, _) = DeTable::parse_recoverable(text);
    let problem = match (key_at(top.get_ref(), offset), message.strip_prefix("unknown field ")) {
        (Some(key), Some(rest)) => {
            // serde offers the known keys only as text: "`typed`, expected one of `a`, `b`".
            let expected = rest.rsplit_once(", expected").map_or("", |(_, expected)| expected);
            let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
            format!("`{}`: no such key here; {}", key.escape_debug(), advice(key, &known))
        }
        (Some(key), None) => format!("`{}`: {message}", key.escape_debug()),
        (None, _) => message.to_owned(),
    };
    invalid(path, text, offset, problem)
}

/// The innermost key whose name or value covers `offset`.
fn key_at<'t>(table: &'t DeTable<'_>, offset: usize) -> Option<&'t str> {
    table.iter().find_map(|(key, value)| {
        let covers = key.span().contains(&offset) || value.span().contains(&offset);
        key_within(value.get_ref(), offset).or(covers.then_some(key.get_ref().as_ref()))
    })
}

fn key_within<'t>(value: &'t DeValue<'_>, offset: usize) -> Option<&'t str> {
    match value {
        DeValue::Table(table) => key_at(table, offset),
        DeValue::Array(items) => items.iter().find_map(|item| key_within(item.get_ref(), offset)),
        _ => None,
    }
}

fn invalid(path: &Path, text: &str, offset: usize, problem: String) -> ConfigError {
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    ConfigError::Invalid { path: path.to_owned(), line, problem }
}
