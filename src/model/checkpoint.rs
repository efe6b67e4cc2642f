//! A folder of safetensors, as transformers or MLX saves it.

pub(super) mod config;
mod images;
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

pub use self::config::{Config, Family, Layer};
pub use self::layout::Slot;
pub use self::shard::Stored;
pub use self::tokenizer::{TokenKind, Tokenizer};
use super::ModelError;

/// The files beside the weights that are read where they exist.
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

/// Holds exactly the tensors that its config calls for, each of the right shape.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub folder: PathBuf,
    /// Symbolic links are kept: in the hub's cache only they end in `.safetensors`, which MLX needs.
    pub shards: Vec<PathBuf>,
    pub config: Config,
    /// By canonical name: see `Config::canonical`.
    pub tensors: BTreeMap<String, Stored>,
}

impl Checkpoint {
    /// An LFM2 tensor that is never quantised, and so has the type that the model computes in.
    pub const TYPICAL_TENSOR: &str = "text.layers.0.ffn_norm.weight";

    pub fn open(folder: &Path, shards: &[String]) -> Result<Self, ModelError> {
        let config = Config::read(folder)?;
        let shards: Vec<_> = shards.iter().map(|name| folder.join(name)).collect();
        let mut stored = Vec::new();
        for (index, path) in shards.iter().enumerate() {
            stored.extend(shard::list(path, index)?);
        }
        let tensors = config.arrange(stored).map_err(ModelError::unusable(folder))?;
        Ok(Self { folder: folder.to_owned(), shards, config, tensors })
    }

    /// Every file that decides what the model answers.
    pub fn files(&self) -> Vec<PathBuf> {
        let small = SMALL_FILES.iter().map(|name| self.folder.join(name)).filter(|path| path.exists());
        small.chain(self.shards.iter().cloned()).collect()
    }
}
