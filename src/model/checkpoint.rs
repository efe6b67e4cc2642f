//! A folder of safetensors, as transformers or MLX saves it.

use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub shards: Vec<PathBuf>,
}
