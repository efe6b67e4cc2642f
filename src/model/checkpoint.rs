//! A checkpoint: a model's folder of safetensors and JSON files, as transformers or MLX saves it.

pub(super) mod config;
mod json;
mod layout;
mod shard;
#[cfg(test)]
mod tests;
mod tokenizer;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

pub use self::config::{CheckpointConfig, Family, Layer};
pub use self::layout::TensorSpec;
pub use self::shard::StoredTensor;
pub use self::tokenizer::{GgufTokenType, TokenizerData};
use super::ModelError;

/// The config, template and tokenizer files. Each is read if it exists.
pub const SMALL_FILES: [&str; 8] = [
    "config.json",
    "generation_config.json",
    "processor_config.json",
    "preprocessor_config.json",
    "chat_template.jinja",
    "chat_template.json",
    "tokenizer_config.json",
    "tokenizer.json",
];

/// A checkpoint that was checked to hold exactly the tensors that its config calls for.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub folder: PathBuf,
    /// The weight files. Links stay unresolved, as MLX needs the `.safetensors` that the hub's blobs lack.
    pub shards: Vec<PathBuf>,
    pub config: CheckpointConfig,
    /// The tensors, keyed by `CheckpointConfig::canonical_name`.
    pub tensors: BTreeMap<String, StoredTensor>,
}

impl Checkpoint {
    /// An LFM2 tensor that is never quantised, and so has the type that the model computes in.
    pub const TYPICAL_TENSOR: &str = "text.layers.0.ffn_norm.weight";

    pub fn open(folder: &Path, shards: &[String]) -> Result<Self, ModelError> {
        let config = CheckpointConfig::read(folder)?;
        let shards: Vec<_> = shards.iter().map(|name| folder.join(name)).collect();
        let mut stored = Vec::new();
        for (index, path) in shards.iter().enumerate() {
            stored.extend(shard::list(path, index)?);
        }
        let tensors = config.match_tensors(stored).map_err(ModelError::unusable(folder))?;
        Ok(Self { folder: folder.to_owned(), shards, config, tensors })
    }

    /// Every file that decides what the model answers.
    pub fn files(&self) -> Vec<PathBuf> {
        let small = SMALL_FILES.iter().map(|name| self.folder.join(name)).filter(|path| path.exists());
        small.chain(self.shards.iter().cloned()).collect()
    }
}
