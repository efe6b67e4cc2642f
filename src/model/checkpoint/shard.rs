//! Reads the header of one safetensors file, which lists its tensors.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use safetensors::{Dtype, tensor::Metadata};

use crate::{limits, model::ModelError};

/// A tensor's description and its location on disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredTensor {
    /// The name in the file, which may differ from the canonical one.
    pub name: String,
    pub dtype: Dtype,
    pub shape: Vec<u64>,
    /// An index into `Checkpoint::shards`.
    pub shard: usize,
    /// The data's offset in bytes from the start of the file.
    pub offset: u64,
}

pub fn list(path: &Path, shard: usize) -> Result<Vec<StoredTensor>, ModelError> {
    let file = File::open(path).map_err(ModelError::disk(path))?;
    read(file, shard).map_err(|error| ModelError::unusable(path)(format!("{error:#}; get the file again")))
}

fn read(mut file: File, shard: usize) -> Result<Vec<StoredTensor>> {
    const CUT_OFF: &str = "the file is cut off, or is not safetensors";
    let size = file.metadata()?.len();
    let mut length = [0; 8];
    file.read_exact(&mut length).context(CUT_OFF)?;
    let length = u64::from_le_bytes(length);
    ensure!(length <= size.saturating_sub(8), CUT_OFF);
    limits::MODEL_HEADER_BYTES.check(length as usize)?;
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header)?;
    let header: Metadata = serde_json::from_slice(&header).context("its header is corrupt")?;
    let start = 8 + length;
    ensure!(header.data_len() as u64 == size - start, CUT_OFF);
    let stored = header.tensors().into_iter().map(|(name, info)| StoredTensor {
        name,
        dtype: info.dtype,
        shape: info.shape.iter().map(|&side| side as u64).collect(),
        shard,
        offset: start + info.data_offsets.0 as u64,
    });
    Ok(stored.collect())
}
