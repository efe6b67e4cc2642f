//! Why a watch cannot be taught.

use std::path::PathBuf;

use crate::{limits::OverLimit, ocr::OcrError};

#[derive(Debug, thiserror::Error)]
pub enum TeachError {
    #[error("only a watch that OCR reads can be taught: its `task` must be \"read\", and `ocr` must be on")]
    NoOcr,
    #[error("{0}")]
    Text(String),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error(transparent)]
    Ocr(#[from] OcrError),
    #[error("cannot use the taught glyphs in {}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
}
