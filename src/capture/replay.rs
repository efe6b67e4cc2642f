//! Frames from a recording: a folder of images, one image, or a video.

mod frame;
#[cfg(test)]
mod tests;
mod video;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use image::ImageFormat;

pub use self::frame::{Frame, ReplayError};
use self::video::Video;
use crate::{limits, picture::Picture};

/// Yields a recording's frames in order, reading each only when it is asked for.
pub struct Replay(Box<dyn Iterator<Item = Result<Frame, ReplayError>> + Send>);

impl Replay {
    /// `every` is the time between frames. Without it a video keeps its own rate, and images lie a
    /// second apart.
    pub fn open(path: &Path, every: Option<Duration>) -> Result<Self, ReplayError> {
        let kind = fs::metadata(path).map_err(|cause| ReplayError::Io { path: path.into(), cause })?;
        let files = if kind.is_dir() {
            images_in(path)?
        } else if is_image(path) {
            vec![path.to_owned()]
        } else {
            return Ok(Self(Box::new(Video::open("ffmpeg", path, every)?)));
        };
        let every = every.unwrap_or(Duration::from_secs(1));
        let frames = files.into_iter().zip(0..).map(move |(file, index)| {
            Ok(Frame { picture: read_image(&file)?, offset: every.saturating_mul(index) })
        });
        Ok(Self(Box::new(frames)))
    }
}

impl Iterator for Replay {
    type Item = Result<Frame, ReplayError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }
}

fn is_image(path: &Path) -> bool {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Tiff, WebP};
    matches!(ImageFormat::from_path(path), Ok(Png | Jpeg | WebP | Bmp | Gif | Tiff))
}

fn images_in(folder: &Path) -> Result<Vec<PathBuf>, ReplayError> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|cause| ReplayError::Io { path: folder.into(), cause })?;
    files.retain(|file| !stem(file).starts_with('.') && is_image(file) && !file.is_dir());
    files.sort_by(|a, b| alphanumeric_sort::compare_str(stem(a), stem(b)).then(a.cmp(b)));
    if files.is_empty() { Err(ReplayError::NoImages(folder.into())) } else { Ok(files) }
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn read_image(path: &Path) -> Result<Picture, ReplayError> {
    let unreadable = |cause| ReplayError::Io { path: path.into(), cause };
    let undecodable = |cause| ReplayError::Image { path: path.into(), cause };
    let bytes = fs::metadata(path).map_err(unreadable)?.len();
    limits::IMAGE_BYTES.check(bytes as usize).map_err(|over| undecodable(over.into()))?;
    Picture::decode(&fs::read(path).map_err(unreadable)?).map_err(undecodable)
}
