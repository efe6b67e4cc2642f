//! Why an edit failed.

use std::{io, path::PathBuf};

use crate::config::error::ConfigError;

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("{0}; mend the file first")]
    Broken(#[from] ConfigError),
    /// Names no line, as the text that it is about never reaches the file.
    #[error("{0}")]
    Refused(String),
    #[error("cannot save {0}: {1}")]
    Unwritable(PathBuf, io::Error),
}
