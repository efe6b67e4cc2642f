//! Reads a header, checking every count and length against the file before it allocates.

use std::{
    collections::HashSet,
    fs::File,
    io::{BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};

use super::{ALIGNMENT, GgmlType, Header, MAGIC, TensorInfo, Value, code};
use crate::{limits, model::ModelError};

const CUT_OFF: &str = "the file is cut off";

impl Header {
    pub fn open(path: &Path) -> Result<Self, ModelError> {
        let file = File::open(path).map_err(ModelError::disk(path))?;
        let size = file.metadata().map_err(ModelError::disk(path))?.len();
        Self::read(BufReader::new(file), size)
            .map_err(|error| ModelError::unusable(path)(anyhow::anyhow!("{error:#}; get the file again")))
    }

    pub(in crate::model) fn read(source: impl Read, size: u64) -> Result<Self> {
        let mut input = HeaderReader { source, size, at: 0 };
        ensure!(input.bytes()? == MAGIC, "this is not a GGUF file");
        let version = input.u32()?;
        ensure!(matches!(version, 2 | 3), "GGUF version {version} is not supported");
        let (tensors, keys) = (input.length(1)?, input.length(1)?);
        limits::MODEL_ENTRIES.check(tensors.max(keys))?;

        let mut header = Self::default();
        for _ in 0..keys {
            let key = input.text()?;
            ensure!(!key.is_empty() && !key.contains('\0'), "a key's name is corrupt");
            ensure!(!header.values.contains_key(&key), "the key {key:?} is there twice");
            header.values.insert(key, input.value()?);
        }
        let alignment = u64::from(header.optional("general.alignment")?.unwrap_or(ALIGNMENT));
        ensure!(alignment.is_power_of_two(), "an alignment of {alignment} is impossible");

        let (mut names, mut end) = (HashSet::new(), 0u64);
        for _ in 0..tensors {
            let tensor = input.tensor()?;
            let name = &tensor.name;
            ensure!(names.insert(name.clone()), "the tensor {name:?} is there twice");
            let offset = end.next_multiple_of(alignment);
            ensure!(input.u64()? == offset, "the tensor {name:?} is out of place");
            let bytes = tensor.kind.bytes(&tensor.shape).filter(|&bytes| bytes > 0);
            end = offset.saturating_add(bytes.with_context(|| format!("{name:?} has an impossible shape"))?);
            ensure!(end <= size, CUT_OFF);
            header.tensors.push(tensor);
        }
        ensure!(tensors == 0 || input.at.next_multiple_of(alignment) + end <= size, CUT_OFF);
        Ok(header)
    }
}

struct HeaderReader<R> {
    source: R,
    size: u64,
    at: u64,
}

impl<R: Read> HeaderReader<R> {
    fn require(&self, bytes: u64) -> Result<()> {
        let end = self.at.saturating_add(bytes);
        ensure!(end <= self.size, CUT_OFF);
        Ok(limits::MODEL_HEADER_BYTES.check(end as usize)?)
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.require(buffer.len() as u64)?;
        self.at += buffer.len() as u64;
        Ok(self.source.read_exact(buffer)?)
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    fn u32(&mut self) -> Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    /// Reads a count, and checks that the file has room for that many items of `item_bytes` each.
    fn length(&mut self, item_bytes: usize) -> Result<usize> {
        let length = self.u64()?;
        self.require(length.saturating_mul(item_bytes as u64))?;
        Ok(length as usize)
    }

    fn counted(&mut self, item_bytes: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.length(item_bytes)? * item_bytes];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    fn text(&mut self) -> Result<String> {
        String::from_utf8(self.counted(1)?).context("a string is corrupt")
    }

    fn value(&mut self) -> Result<Value> {
        Ok(match self.u32()? {
            code::U16 => Value::U16(u16::from_le_bytes(self.bytes()?)),
            code::U32 => Value::U32(self.u32()?),
            code::I32 => Value::I32(i32::from_le_bytes(self.bytes()?)),
            code::F32 => Value::F32(f32::from_le_bytes(self.bytes()?)),
            code::BOOL => Value::Bool(self.bytes()? != [0]),
            code::TEXT => Value::Text(self.text()?),
            code::ARRAY => self.array()?,
            other => self.fill(&mut [0; 8][..scalar_bytes(other)?]).map(|()| Value::Skipped)?,
        })
    }

    fn array(&mut self) -> Result<Value> {
        Ok(match self.u32()? {
            code::U32 | code::I32 => Value::Integers(bytemuck::pod_collect_to_vec(&self.counted(4)?)),
            code::F32 => Value::Reals(bytemuck::pod_collect_to_vec(&self.counted(4)?)),
            code::BOOL => Value::Integers(self.counted(1)?.into_iter().map(i32::from).collect()),
            code::TEXT => Value::Texts((0..self.length(8)?).map(|_| self.text()).collect::<Result<_>>()?),
            other => self.counted(scalar_bytes(other)?).map(|_| Value::Skipped)?,
        })
    }

    fn tensor(&mut self) -> Result<TensorInfo> {
        let (name, rank) = (self.text()?, self.u32()?);
        ensure!((1..=4).contains(&rank), "the tensor {name:?} has {rank} dimensions");
        let mut shape = (0..rank).map(|_| self.u64()).collect::<Result<Vec<_>>>()?;
        shape.reverse();
        let code = self.u32()?;
        let kind =
            GgmlType::from_code(code).with_context(|| format!("{name:?} has the unsupported type {code}"))?;
        Ok(TensorInfo { name, shape, kind })
    }
}

/// The size of the 8-, 16- and 64-bit numbers.
fn scalar_bytes(code: u32) -> Result<usize> {
    match code {
        0 | 1 => Ok(1),
        2 | 3 => Ok(2),
        10..=12 => Ok(8),
        _ => bail!("a value has the unknown type {code}"),
    }
}
