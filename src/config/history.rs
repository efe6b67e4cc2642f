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
    pub keep: Duration,
    pub max_readings: u32,
}

impl Default for HistoryConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            file: None,
            keep: Duration::from_secs(30 * 24 * 60 * 60),
            max_readings: 1_000_000,
        }
    }
}

impl HistoryConfig {
    pub fn path(&self) -> io::Result<PathBuf> {
        self.file.clone().map_or_else(|| Ok(paths::data_dir()?.join("history.db")), Ok)
    }
}

impl RawHistory {
    pub(super) fn resolve(self, config: &Path) -> Result<HistoryConfig, KeyError> {
        let default = HistoryConfig::default();
        // A guess of minutes would delete what the user meant to keep for months.
        let is_unclear = |keep: &String| keep.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M");
        if self.keep.as_ref().is_some_and(is_unclear) {
            return Err(KeyError::new("keep", "`M` could be minutes or months: write `min` or `months`"));
        }
        Ok(HistoryConfig {
            enabled: self.enabled.unwrap_or(default.enabled),
            file: self.file.map(|file| values::file("file", &file, config)).transpose()?,
            keep: values::nonzero("keep", values::time("keep", self.keep.as_deref(), default.keep)?)?,
            max_readings: count("max_readings", self.max_readings, u32::MAX as usize)?
                .unwrap_or(default.max_readings),
        })
    }
}
