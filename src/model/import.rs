//! Converts a safetensors checkpoint to the GGUF files that llama.cpp loads, and keeps the result.

mod metadata;
mod tensors;

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use self::tensors::Plan;
use super::{
    Checkpoint, ModelError,
    facts::check_vocabulary,
    files::Errand,
    gguf::{Header, Kind, Writer},
};
use crate::{digest::Digest, unsaved};

/// Raise this whenever the same checkpoint would give different files.
const VERSION: u32 = 1;
const SHELVES: &str = "imports";
const LOCK: &str = "lock";

/// The type of the decoder's matrices.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    name: &'static str,
    kind: Kind,
    /// llama.cpp's number for a file that is mostly of this type.
    file_type: u32,
}

impl Precision {
    const Q8_0: Self = Self { name: "Q8_0", kind: Kind::Q8_0, file_type: 7 };
    const F16: Self = Self { name: "F16", kind: Kind::F16, file_type: 1 };
    const F32: Self = Self { name: "F32", kind: Kind::F32, file_type: 0 };

    pub fn named(quant: Option<&str>) -> Result<Self, String> {
        let Some(quant) = quant else { return Ok(Self::Q8_0) };
        let known =
            [Self::Q8_0, Self::F16, Self::F32].into_iter().find(|it| it.name.eq_ignore_ascii_case(quant));
        known.ok_or_else(|| format!("safetensors import as Q8_0, F16 or F32; for {quant:?}, use GGUF files"))
    }

    /// A tower runs faster in F16 than in Q8_0, as its work is arithmetic and not memory traffic.
    fn for_tower(self) -> Self {
        if self.kind == Kind::F32 { self } else { Self::F16 }
    }
}

/// Gives the decoder's file and the projector's. `source` changes when the checkpoint does.
pub fn pair(
    checkpoint: &Checkpoint,
    source: Digest,
    precision: Precision,
    errand: &Errand,
) -> Result<[PathBuf; 2], ModelError> {
    if checkpoint.config.quantisation.is_some() {
        return Err(ModelError::unusable(&checkpoint.folder)(
            "it is quantised for MLX: use `--engine mlx`, or the model's original or GGUF files",
        ));
    }
    let shelf = Shelf::open(checkpoint, source, errand)?;
    let tower = precision.for_tower();
    let projector = shelf.file(&format!("mmproj-{}", tower.name), || {
        Ok((metadata::projector(&checkpoint.config, tower), tensors::projector(checkpoint, tower.kind)))
    })?;
    let decoder = shelf.file(&format!("decoder-{}", precision.name), || {
        Ok((decoder_header(checkpoint, precision)?, tensors::decoder(checkpoint, precision.kind)))
    })?;
    Ok([decoder, projector])
}

/// Gives a decoder's file without tensors, which llama.cpp loads as a tokenizer.
pub fn vocabulary(checkpoint: &Checkpoint, source: Digest, errand: &Errand) -> Result<PathBuf, ModelError> {
    let shelf = Shelf::open(checkpoint, source, errand)?;
    shelf.file("vocabulary", || Ok((decoder_header(checkpoint, Precision::F16)?, Vec::new())))
}

/// Removes what killed imports left, whichever model they were of.
pub fn sweep(errand: &Errand) {
    let shelves = fs::read_dir(errand.cache.join(SHELVES)).into_iter().flatten().flatten();
    shelves.for_each(|shelf| unsaved::sweep(&shelf.path()));
}

fn decoder_header(checkpoint: &Checkpoint, precision: Precision) -> Result<Header, ModelError> {
    let header = metadata::decoder(checkpoint, precision)?;
    check_vocabulary(&header).map_err(ModelError::unusable(&checkpoint.folder))?;
    Ok(header)
}

/// The imports of one folder, held against other processes.
struct Shelf<'a> {
    folder: PathBuf,
    /// Begins the name of every file that is up to date.
    key: String,
    checkpoint: &'a Checkpoint,
    errand: &'a Errand<'a>,
    _lock: File,
}

impl<'a> Shelf<'a> {
    fn open(checkpoint: &'a Checkpoint, source: Digest, errand: &'a Errand) -> Result<Self, ModelError> {
        let origin = fs::canonicalize(&checkpoint.folder).map_err(ModelError::disk(&checkpoint.folder))?;
        let origin = Digest::of_bytes(origin.as_os_str().as_encoded_bytes());
        let folder = errand.cache.join(SHELVES).join(&origin.to_string()[..16]);
        let _lock = errand.lock(&folder.join(LOCK))?;
        let shelf = Self { folder, key: format!("{source}-v{VERSION}-"), checkpoint, errand, _lock };
        shelf.remove_outdated().map_err(ModelError::disk(&shelf.folder))?;
        Ok(shelf)
    }

    /// Removes imports of the folder's earlier contents. Another process's sweep may take a file first.
    fn remove_outdated(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let name = entry?.file_name();
            if !name.to_str().is_some_and(|name| name == LOCK || name.starts_with(&self.key))
                && let Err(error) = fs::remove_file(self.folder.join(name))
                && error.kind() != io::ErrorKind::NotFound
            {
                return Err(error);
            }
        }
        Ok(())
    }

    fn file(
        &self,
        name: &str,
        plan: impl FnOnce() -> Result<(Header, Vec<Plan<'a>>), ModelError>,
    ) -> Result<PathBuf, ModelError> {
        let path = self.folder.join(format!("{}{name}.gguf", self.key));
        if Header::open(&path).is_err() {
            let (header, plans) = plan()?;
            let file = unsaved::create(&self.folder).map_err(ModelError::disk(&path))?;
            self.write(file.as_file(), &path, header, &plans, &format!("importing {name}"))?;
            file.persist(&path).map_err(|failure| ModelError::disk(&path)(failure.error))?;
        }
        Ok(path)
    }

    fn write(
        &self,
        file: &File,
        path: &Path,
        mut header: Header,
        plans: &[Plan],
        step: &str,
    ) -> Result<(), ModelError> {
        header.tensors = plans.iter().map(|plan| plan.tensor.clone()).collect();
        let total = header.tensors.iter().filter_map(|tensor| tensor.kind.bytes(&tensor.shape)).sum();
        let mut done = 0;
        let mut buffered = BufWriter::new(file);
        let mut writer = Writer::start(&mut buffered, &header).map_err(ModelError::disk(path))?;
        for plan in plans {
            let shard = &self.checkpoint.shards[plan.stored.shard];
            let source = File::open(shard).map_err(ModelError::disk(shard))?;
            for piece in plan.pieces(&source) {
                let piece = piece.map_err(ModelError::disk(shard))?;
                writer.data(&piece).map_err(ModelError::disk(path))?;
                done += piece.len() as u64;
                self.errand.report(step, done, total)?;
            }
            writer.end_tensor().map_err(ModelError::disk(path))?;
        }
        buffered.flush().and_then(|()| file.sync_all()).map_err(ModelError::disk(path))
    }
}
