//! `[[mirror]]`

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{KeyError, WatchConfig, locate::Table, values};
use crate::limits;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that starts with [[mirror]]")]
pub(super) struct RawMirror {
    watch: String,
    file: String,
    stale: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MirrorConfig {
    pub watch: String,
    pub file: PathBuf,
    /// What the file holds while there is no fresh value. `{value}` stands for the last one.
    pub stale: String,
}

pub(super) fn resolve_all(
    raw: Vec<RawMirror>,
    watches: &[WatchConfig],
    config: &Path,
) -> Result<Vec<MirrorConfig>, (Table, KeyError)> {
    let mut files = HashSet::new();
    let mut resolve = |index: usize, raw: RawMirror| {
        limits::MIRRORS.check(index + 1).map_err(|over| KeyError::new("mirror", over))?;
        let watch = values::watch(&raw.watch, watches)?.name.clone();
        let file = values::file("file", &raw.file, config)?;
        if !files.insert(file.clone()) {
            return Err(KeyError::new("file", "an earlier mirror writes the same file"));
        }
        Ok(MirrorConfig { watch, file, stale: raw.stale })
    };
    let placed = |(index, raw)| resolve(index, raw).map_err(|error| (Table::Nth("mirror", index), error));
    raw.into_iter().enumerate().map(placed).collect()
}
