//! Why a config file cannot be used.

use std::{io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot find the config file: {0}")]
    NoDefaultPlace(io::Error),
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8", path.display())]
    Encoding { path: PathBuf },
    #[error("{}:{line}: {problem}", path.display())]
    Invalid { path: PathBuf, line: usize, problem: String },
}
