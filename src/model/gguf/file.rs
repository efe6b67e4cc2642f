//! An open GGUF file, from which tensors are read one at a time.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufReader, Seek},
    ops::Range,
    os::unix::fs::FileExt,
    path::Path,
};

use anyhow::Result;

use super::{ALIGNMENT, Header, TensorInfo};
use crate::model::ModelError;

pub struct GgufFile {
    pub header: Header,
    file: File,
    ranges: HashMap<String, Range<u64>>,
}

impl GgufFile {
    pub fn open(path: &Path) -> Result<Self, ModelError> {
        Self::read(File::open(path).map_err(ModelError::disk(path))?).map_err(ModelError::unusable(path))
    }

    fn read(file: File) -> Result<Self> {
        let mut reader = BufReader::new(&file);
        let header = Header::read(&mut reader, file.metadata()?.len())?;
        let alignment = u64::from(header.optional("general.alignment")?.unwrap_or(ALIGNMENT));
        // `Header::read` has checked that the tensors follow each other, within the file.
        let mut end = reader.stream_position()?;
        let range = |tensor: &TensorInfo| {
            let start = end.next_multiple_of(alignment);
            end = start + tensor.kind.bytes(&tensor.shape).unwrap_or_default();
            (tensor.name.clone(), start..end)
        };
        Ok(Self { ranges: header.tensors.iter().map(range).collect(), header, file })
    }

    /// Reads the data of a tensor, which must be one of the header's.
    pub fn bytes(&self, tensor: &TensorInfo) -> io::Result<Vec<u8>> {
        let Range { start, end } = self.ranges[&tensor.name];
        let mut bytes = vec![0; (end - start) as usize];
        self.file.read_exact_at(&mut bytes, start).map(|()| bytes)
    }
}
