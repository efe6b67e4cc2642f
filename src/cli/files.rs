//! The files that a command is given.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use crate::{
    limits::{self, Limit},
    picture::Picture,
    proto::Image,
};

pub fn read_images(paths: &[PathBuf]) -> Result<Vec<Image>> {
    limits::REQUEST_IMAGES.check(paths.len())?;
    let mut bytes = 0;
    let mut image = |file: Vec<u8>| {
        bytes += file.len();
        limits::REQUEST_BYTES.check(bytes)?;
        // The daemon checks this too, but cannot name the file.
        Picture::pixels_in(&file)?;
        Ok(Image::from_file(file))
    };
    paths.iter().map(|path| read(path, limits::IMAGE_BYTES, &mut image)).collect()
}

/// Parses a file, or standard input for `-`, of which it reads no more than the limit.
pub fn read<T>(path: &Path, limit: Limit, parse: impl FnOnce(Vec<u8>) -> Result<T>) -> Result<T> {
    let contents = || {
        let file: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        if file.take(limit.most as u64 + 1).read_to_end(&mut bytes)? > limit.most {
            bail!("too many {}: the limit is {}", limit.counts, limit.most);
        }
        Ok(bytes)
    };
    contents().and_then(parse).with_context(|| format!("cannot use {}", path.display()))
}
