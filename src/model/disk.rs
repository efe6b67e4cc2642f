//! Lists and fingerprints a model's files on disk.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::ModelError;
use crate::digest::Digest;

/// Returns the sorted names in a folder.
pub fn list(folder: &Path) -> Result<Vec<String>, ModelError> {
    let entries = fs::read_dir(folder).map_err(ModelError::disk(folder))?;
    let mut names: Vec<_> = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

/// Hashes the files' metadata, because their contents would take seconds to hash on every load.
pub fn fingerprint(files: &[PathBuf]) -> Result<Digest, ModelError> {
    let mut lines = String::new();
    for path in files {
        let file = fs::metadata(path).map_err(ModelError::disk(path))?;
        let name = path.file_name().unwrap_or_default().display();
        lines += &format!("{name} {} {} {}.{}\n", file.ino(), file.len(), file.mtime(), file.mtime_nsec());
    }
    Ok(Digest::of_bytes(lines.as_bytes()))
}
