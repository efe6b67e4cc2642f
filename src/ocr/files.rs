//! Where the networks are in a folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::error::OcrError;
use crate::limits::Limit;

/// The two ONNX files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Files {
    pub detector: PathBuf,
    pub recognizer: PathBuf,
}

impl Files {
    /// The name of the network in one of the hub's repositories.
    pub const NETWORK: &str = "inference.onnx";
    /// The name of the settings beside it.
    pub const SETTINGS: &str = "inference.yml";

    /// Finds the entries with `det` and `rec` in their names. Each is an ONNX file, or a copy of one of
    /// the hub's repositories.
    pub fn in_folder(folder: &Path) -> Result<Self, OcrError> {
        let entries = fs::read_dir(folder).map_err(|error| OcrError::file(folder, error))?;
        let networks: Vec<_> = (entries.flatten())
            .map(|entry| (entry.file_name().to_string_lossy().to_lowercase(), entry.path()))
            .map(|(name, path)| (name, if path.is_dir() { path.join(Self::NETWORK) } else { path }))
            .filter(|(_, path)| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("onnx")))
            .filter(|(name, path)| path.is_file() && !name.starts_with('.'))
            .collect();
        let only = |mark: &str| {
            let found: Vec<_> = networks.iter().filter(|(name, _)| name.contains(mark)).collect();
            let [(_, path)] = found[..] else {
                let wanted = format!("one .onnx file, or one folder with {}", Self::NETWORK);
                let cause =
                    format!("it must hold {wanted}, with \"{mark}\" in its name, and has {}", found.len());
                return Err(OcrError::file(folder, cause));
            };
            Ok(path.clone())
        };
        Ok(Self { recognizer: only("rec")?, detector: only("det")? })
    }
}

pub(super) fn read(path: &Path, limit: Limit) -> Result<Vec<u8>, OcrError> {
    let bytes = fs::metadata(path).map_err(|error| OcrError::file(path, error))?.len();
    limit.check(bytes as usize).map_err(|error| OcrError::file(path, error))?;
    fs::read(path).map_err(|error| OcrError::file(path, error))
}
