//! `[history]`

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;

use super::{KeyError, error::count, values};
use crate::paths;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that starts with [history]")]
pub(super) struct RawHistory {
    enabled: Option<bool>,
    file: Option<String>,
    keep: Option<String>,
    max_readings: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HistoryConfig {
    pub enabled: bool,
    /// `None` is the default place.
    pub file: Option<PathBuf>,
    /// Where a limit is `None`, the history keeps the longer of its last one and the default.
    pub keep: Option<Duration>,
    pub max_readings: Option<u32>,
}

impl Default for HistoryConfig {
    fn default() -> Self {
        Self { enabled: true, file: None, keep: None, max_readings: None }
    }
}

impl HistoryConfig {
    pub fn path(&self) -> io::Result<PathBuf> {
        self.file.clone().map_or_else(|| Ok(paths::data_dir()?.join("history.db")), Ok)
    }
}

impl RawHistory {
    pub(super) fn resolve(self, config: &Path) -> Result<HistoryConfig, KeyError> {
        Ok(HistoryConfig {
            enabled: self.enabled.unwrap_or(HistoryConfig::default().enabled),
            file: self.file.map(|file| values::file("file", &file, config)).transpose()?,
            keep: self.keep.as_deref().map(keep).transpose()?,
            max_readings: count("max_readings", self.max_readings, u32::MAX as usize)?,
        })
    }
}

fn keep(text: &str) -> Result<Duration, KeyError> {
    // A guess of minutes would delete what the user meant to keep for months.
    if let Some(unit) = text.split(|c: char| !c.is_alphabetic()).find(|unit| unit.eq_ignore_ascii_case("m")) {
        let problem = format!("`{unit}` could be minutes or months: write `min` or `months`");
        return Err(KeyError::new("keep", problem));
    }
    values::nonzero("keep", values::time("keep", Some(text), Duration::ZERO)?)
}
