//! The file that keeps what the user has taught one watch. `docs/ocr.md` gives its format.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{
    error::TeachError,
    ink::{BINS, Shape},
};
use crate::{
    limits,
    os::{atomic_file, paths},
};

const VERSION: u32 = 1;
/// A file with the most glyphs is far smaller than this.
const MOST_BYTES: u64 = 1 << 20;

/// Where a watch's taught glyphs are kept. The default keeps them nowhere.
#[derive(Clone, Default)]
pub struct Lessons(Option<PathBuf>);

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(default)]
    glyphs: serde_json::Value,
}

#[derive(Serialize, Deserialize)]
struct StoredGlyph {
    character: char,
    width: u16,
    height: u16,
    edges: String,
}

impl Lessons {
    /// The file is named by a hash, as a watch's name may hold any character.
    pub fn of_watch(name: &str) -> Self {
        let file = format!("{}.json", hex::encode(&Sha256::digest(name)[..16]));
        Self(paths::glyphs().ok().map(|folder| folder.join(file)))
    }

    #[cfg(test)]
    pub fn at(path: PathBuf) -> Self {
        Self(Some(path))
    }

    pub fn exist(&self) -> bool {
        self.0.as_ref().is_some_and(|path| path.exists())
    }

    pub(super) fn load(&self) -> Result<Vec<(char, Shape)>, TeachError> {
        self.with_file(|path| {
            let mut bytes = Vec::new();
            File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
            let Stored { version, glyphs } = serde_json::from_slice(&bytes)?;
            if version != VERSION {
                return Err(io::Error::other(format!("it has format {version}; upgrade glanced")));
            }
            let glyphs: Vec<StoredGlyph> = serde_json::from_value(glyphs)?;
            limits::GLYPHS.check(glyphs.len()).map_err(io::Error::other)?;
            let parse = |StoredGlyph { character, width, height, edges }| {
                let mut shape = Shape { width: width.into(), height: height.into(), edges: [0; BINS] };
                hex::decode_to_slice(edges, &mut shape.edges).map_err(io::Error::other)?;
                Ok((character, shape))
            };
            glyphs.into_iter().map(parse).collect()
        })
    }

    pub(super) fn save<'a>(&self, glyphs: impl Iterator<Item = (char, &'a Shape)>) -> Result<(), TeachError> {
        let stored = glyphs.map(|(character, shape)| StoredGlyph {
            character,
            width: shape.width as u16,
            height: shape.height as u16,
            edges: hex::encode(shape.edges),
        });
        self.with_file(|path| {
            let others =
                fs::read_dir(path.with_file_name("")).map_or(0, Iterator::count) - usize::from(path.exists());
            limits::TAUGHT_WATCHES.check(others + 1).map_err(io::Error::other)?;
            let glyphs = serde_json::to_value(stored.collect::<Vec<_>>())?;
            atomic_file::save_private(path, &serde_json::to_vec(&Stored { version: VERSION, glyphs })?)
        })
    }

    /// Copies them to another watch's file.
    pub fn copy_to(&self, other: &Self) -> Result<(), TeachError> {
        match self.load()? {
            glyphs if glyphs.is_empty() => Ok(()),
            glyphs => other.save(glyphs.iter().map(|(character, shape)| (*character, shape))),
        }
    }

    pub fn delete(&self) -> Result<(), TeachError> {
        self.with_file(|path| fs::remove_file(path))
    }

    /// A file that does not exist holds nothing.
    fn with_file<T: Default>(&self, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, TeachError> {
        let Some(path) = &self.0 else { return Ok(T::default()) };
        work(path).or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Ok(T::default()),
            _ => Err(TeachError::File { path: path.clone(), cause: error.to_string() }),
        })
    }
}
