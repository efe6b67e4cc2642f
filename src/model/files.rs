//! From a model's name to files that an engine can load.

use std::path::PathBuf;

use super::{Checkpoint, Facts, LoadProgress, ModelChoice, ModelError};

#[derive(Clone, Debug)]
pub struct ModelFiles {
    pub facts: Facts,
    pub weights: Weights,
}

#[derive(Clone, Debug)]
pub enum Weights {
    Gguf { decoder: PathBuf, projector: PathBuf },
    Safetensors { checkpoint: Checkpoint, vocabulary: PathBuf },
}

pub fn resolve(
    choice: &ModelChoice,
    _progress: &(dyn Fn(LoadProgress) + Sync),
    _cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<ModelFiles, ModelError> {
    Err(ModelError::Unusable(format!("{}: this build cannot read model files", choice.name)))
}
