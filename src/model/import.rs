//! Converts a safetensors checkpoint to the GGUF files that llama.cpp loads, and keeps the result.

mod metadata;
mod precision;
mod tensors;

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

pub use self::precision::Precision;
use self::tensors::Conversion;
use super::{
    Checkpoint, ModelError,
    facts::check_vocabulary,
    gguf::{Header, Writer},
    load_context::LoadContext,
};
use crate::{digest::Digest, os::atomic_file};

/// Raise this whenever the same checkpoint would give different files.
const VERSION: u32 = 1;
const IMPORTS: &str = "imports";
const LOCK: &str = "lock";

/// Returns the paths of the decoder and the projector. `source` is the checkpoint's fingerprint.
pub fn pair(
    checkpoint: &Checkpoint,
    source: Digest,
    precision: Precision,
    loading: &LoadContext,
) -> Result<[PathBuf; 2], ModelError> {
    if checkpoint.config.quantisation.is_some() {
        return Err(ModelError::unusable(&checkpoint.folder)(
            "it is quantised for MLX: use `--engine mlx`, or the model's original or GGUF files",
        ));
    }
    let cache = ImportCache::open(checkpoint, source, loading)?;
    let tower = precision.for_tower();
    let projector = cache.file(&format!("mmproj-{}", tower.name), || {
        Ok((metadata::projector(&checkpoint.config, tower), tensors::projector(checkpoint, tower.kind)))
    })?;
    let decoder = cache.file(&format!("decoder-{}", precision.name), || {
        Ok((decoder_header(checkpoint, precision)?, tensors::decoder(checkpoint, precision.kind)))
    })?;
    Ok([decoder, projector])
}

/// Returns the path of a decoder file without tensors, which llama.cpp loads as a tokenizer.
pub fn vocabulary(
    checkpoint: &Checkpoint,
    source: Digest,
    loading: &LoadContext,
) -> Result<PathBuf, ModelError> {
    let cache = ImportCache::open(checkpoint, source, loading)?;
    cache.file("vocabulary", || Ok((decoder_header(checkpoint, Precision::F16)?, Vec::new())))
}

/// Removes the temporary files that killed imports of any model left behind.
pub fn sweep(loading: &LoadContext) {
    let folders = fs::read_dir(loading.cache.join(IMPORTS)).into_iter().flatten().flatten();
    folders.for_each(|folder| atomic_file::sweep(&folder.path()));
}

fn decoder_header(checkpoint: &Checkpoint, precision: Precision) -> Result<Header, ModelError> {
    let header = metadata::decoder(checkpoint, precision)?;
    check_vocabulary(&header).map_err(ModelError::unusable(&checkpoint.folder))?;
    Ok(header)
}

/// The cache folder for one checkpoint's imports. It is locked against other processes.
struct ImportCache<'a> {
    folder: PathBuf,
    /// The name prefix of every file that is up to date.
    key: String,
    checkpoint: &'a Checkpoint,
    loading: &'a LoadContext<'a>,
    _lock: File,
}

impl<'a> ImportCache<'a> {
    fn open(
        checkpoint: &'a Checkpoint,
        source: Digest,
        loading: &'a LoadContext,
    ) -> Result<Self, ModelError> {
        let origin = fs::canonicalize(&checkpoint.folder).map_err(ModelError::disk(&checkpoint.folder))?;
        let origin = Digest::of_bytes(origin.as_os_str().as_encoded_bytes());
        let folder = loading.cache.join(IMPORTS).join(&origin.to_string()[..16]);
        let _lock = loading.lock(&folder.join(LOCK))?;
        let cache = Self { folder, key: format!("{source}-v{VERSION}-"), checkpoint, loading, _lock };
        cache.remove_outdated().map_err(ModelError::disk(&cache.folder))?;
        Ok(cache)
    }

    /// Removes imports of older versions of the checkpoint. Another process may delete a file first.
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
        plan: impl FnOnce() -> Result<(Header, Vec<Conversion<'a>>), ModelError>,
    ) -> Result<PathBuf, ModelError> {
        let path = self.folder.join(format!("{}{name}.gguf", self.key));
        if Header::open(&path).is_err() {
            let (header, conversions) = plan()?;
            let file = atomic_file::create(&self.folder).map_err(ModelError::disk(&path))?;
            self.write(file.as_file(), &path, header, &conversions, &format!("importing {name}"))?;
            file.persist(&path).map_err(|failure| ModelError::disk(&path)(failure.error))?;
        }
        Ok(path)
    }

    fn write(
        &self,
        file: &File,
        path: &Path,
        mut header: Header,
        conversions: &[Conversion],
        step: &str,
    ) -> Result<(), ModelError> {
        header.tensors = conversions.iter().map(|conversion| conversion.tensor.clone()).collect();
        let total = header.tensors.iter().filter_map(|tensor| tensor.kind.bytes(&tensor.shape)).sum();
        let mut done = 0;
        let mut buffered = BufWriter::new(file);
        let mut writer = Writer::start(&mut buffered, &header).map_err(ModelError::disk(path))?;
        for conversion in conversions {
            let shard = &self.checkpoint.shards[conversion.stored.shard];
            let source = File::open(shard).map_err(ModelError::disk(shard))?;
            for chunk in conversion.chunks(&source) {
                let chunk = chunk.map_err(ModelError::disk(shard))?;
                writer.data(&chunk).map_err(ModelError::disk(path))?;
                done += chunk.len() as u64;
                self.loading.report(step, done, total)?;
            }
            writer.end_tensor().map_err(ModelError::disk(path))?;
        }
        buffered.flush().and_then(|()| file.sync_all()).map_err(ModelError::disk(path))
    }
}
