//! `[history]`

use std::{path::Path, time::Duration};

use serde::Deserialize;

use super::values;
use crate::{
    sink::HistoryConfig,
    spec::{KeyError, count},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that starts with [history]")]
pub(super) struct RawHistory {
    enabled: Option<bool>,
    file: Option<String>,
    keep: Option<String>,
    max_readings: Option<u32>,
}

impl RawHistory {
    pub(super) fn resolve(self, config: &Path) -> Result<HistoryConfig, KeyError> {
        Ok(HistoryConfig {
            enabled: self.enabled.unwrap_or(HistoryConfig::default().enabled),
            file: self.file.map(|file| values::file("file", &file, config)).transpose()?,
            keep: self.keep.as_deref().map(keep).transpose()?,
            max_readings: count("max_readings", self.max_readings, u32::MAX as usize)?,
            built_in: None,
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
