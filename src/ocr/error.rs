//! Why OCR cannot run.

use std::path::{Path, PathBuf};

const ADVICE: &str = "name other models with `ocr`, or use `ocr = \"builtin\"`";

#[derive(Clone, Debug, thiserror::Error)]
pub enum OcrError {
    #[error("cannot use {} for OCR: {cause}; {ADVICE}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("cannot fetch the OCR models: {0}; {ADVICE}")]
    Hub(String),
    #[error("the OCR network failed: {0}")]
    Network(String),
}

impl OcrError {
    pub(super) fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}
