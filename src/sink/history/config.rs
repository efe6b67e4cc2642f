//! The settings of `[history]`.

use std::{io, path::PathBuf, time::Duration};

use crate::os::paths;

#[derive(Clone, Debug, PartialEq)]
pub struct HistoryConfig {
    pub enabled: bool,
    /// `None` is the default place.
    pub file: Option<PathBuf>,
    /// Where a limit is `None`, the history keeps the longer of its last one and the default.
    pub keep: Option<Duration>,
    pub max_readings: Option<u32>,
    /// The name of the built-in watch, while there is no config file.
    pub built_in: Option<String>,
}

impl Default for HistoryConfig {
    fn default() -> Self {
        Self { enabled: true, file: None, keep: None, max_readings: None, built_in: None }
    }
}

impl HistoryConfig {
    pub fn path(&self) -> io::Result<PathBuf> {
        self.file.clone().map_or_else(|| Ok(paths::data_dir()?.join("history.db")), Ok)
    }
}
