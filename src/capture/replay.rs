//! Frames from a recording: a folder of images, one image, or a video.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
    vec,
};

use image::ImageFormat;

use crate::{
    limits,
    picture::{DecodeError, Picture},
};

#[derive(Clone, Debug)]
pub struct Frame {
    pub picture: Picture,
    /// From the recording's start.
    pub offset: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error("cannot read {path:?}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error("cannot read {path:?}: {cause}")]
    Image { path: PathBuf, cause: DecodeError },
    #[error("{0:?} holds no PNG, JPEG, WebP, BMP, GIF or TIFF file; name the folder that has the frames")]
    NoImages(PathBuf),
}

/// Yields a recording's frames in order, reading each only when it is asked for.
pub struct Replay {
    files: vec::IntoIter<PathBuf>,
    every: Duration,
    given: u32,
}

impl Replay {
    /// `every` is the time between frames. Without it a video keeps its own rate, and images lie a
    /// second apart.
    pub fn open(path: &Path, every: Option<Duration>) -> Result<Self, ReplayError> {
        let files = if path.is_dir() { images_in(path)? } else { vec![path.to_owned()] };
        Ok(Self { files: files.into_iter(), every: every.unwrap_or(Duration::from_secs(1)), given: 0 })
    }
}

impl Iterator for Replay {
    type Item = Result<Frame, ReplayError>;

    fn next(&mut self) -> Option<Self::Item> {
        let path = self.files.next()?;
        let offset = self.every.saturating_mul(self.given);
        self.given += 1;
        Some(read_image(&path).map(|picture| Frame { picture, offset }))
    }
}

fn images_in(folder: &Path) -> Result<Vec<PathBuf>, ReplayError> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|cause| ReplayError::Io { path: folder.into(), cause })?;
    files.retain(|file| ImageFormat::from_path(file).is_ok());
    files.sort_by(|a, b| natord::compare_ignore_case(&a.to_string_lossy(), &b.to_string_lossy()));
    if files.is_empty() { Err(ReplayError::NoImages(folder.into())) } else { Ok(files) }
}

fn read_image(path: &Path) -> Result<Picture, ReplayError> {
    let unreadable = |cause| ReplayError::Io { path: path.into(), cause };
    let undecodable = |cause| ReplayError::Image { path: path.into(), cause };
    let bytes = fs::metadata(path).map_err(unreadable)?.len();
    limits::IMAGE_BYTES.check(bytes as usize).map_err(|over| undecodable(over.into()))?;
    Picture::decode(&fs::read(path).map_err(unreadable)?).map_err(undecodable)
}
