//! `[[mirror]]`

mod own_files;

use std::{cell::LazyCell, collections::HashSet, path::Path};

use serde::Deserialize;

use self::own_files::OwnFiles;
use super::{locate::Table, resolved::Config, values};
use crate::{
    limits,
    os::paths,
    sink::MirrorConfig,
    spec::{KeyError, WatchSpec},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that starts with [[mirror]]")]
pub(super) struct RawMirror {
    watch: String,
    file: String,
    stale: String,
}

pub(super) fn resolve_all(
    raw: Vec<RawMirror>,
    watches: &[WatchSpec],
    config: &Path,
) -> Result<Vec<MirrorConfig>, (Table, KeyError)> {
    let mut files = HashSet::new();
    let mut resolve = |index: usize, raw: RawMirror| {
        limits::MIRRORS.check(index + 1).map_err(|over| KeyError::new("mirror", over))?;
        let watch = values::watch(&raw.watch, watches)?.name.clone();
        let file = paths::resolve(&values::file("file", &raw.file, config)?);
        if !files.insert(file.clone()) {
            return Err(KeyError::new("file", "an earlier mirror writes the same file"));
        }
        Ok(MirrorConfig { watch, file, stale: raw.stale })
    };
    let placed = |(index, raw)| resolve(index, raw).map_err(|error| (Table::Nth("mirror", index), error));
    raw.into_iter().enumerate().map(placed).collect()
}

/// Runs on the whole config, as its other tables name some of those files.
pub(super) fn refuse_own_files(config: Config) -> Result<Config, (Table, KeyError)> {
    let own = LazyCell::new(|| OwnFiles::of(&config));
    for (index, mirror) in config.mirrors.iter().enumerate() {
        if let Some(role) = own.role_of(&mirror.file) {
            let problem = format!("would overwrite glanced's own {role}; choose another file");
            return Err((Table::Nth("mirror", index), KeyError::new("file", problem)));
        }
    }
    Ok(config)
}
