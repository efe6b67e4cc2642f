//! Frames from a recording: a folder of images, one image, or a video.

#[cfg(test)]
mod tests;

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use image::ImageFormat;

use super::ffmpeg::{Decoder, Frame, Input};
use crate::{
    limits,
    os::child,
    picture::{DecodeError, Picture},
};

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error("cannot read {path:?}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error("cannot read {path:?}: {cause}")]
    Image { path: PathBuf, cause: DecodeError },
    #[error("{0:?} holds no PNG, JPEG, WebP, BMP, GIF or TIFF file; name the folder that has the frames")]
    NoImages(PathBuf),
    #[error("cannot start ffmpeg, which reads videos: {0}; install it, or replay a folder of images")]
    NoFfmpeg(io::Error),
    #[error("cannot read {path:?} as a video: {cause}")]
    Video { path: PathBuf, cause: String },
}

/// Yields a recording's frames in order, reading each only when it is asked for.
pub struct Replay {
    frames: Box<dyn Iterator<Item = Result<Frame, ReplayError>> + Send>,
    length: Length,
}

enum Length {
    Known(Duration),
    OfVideo(Input),
}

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
            return Self::of_video(path.to_owned(), every);
        };
        let every = every.unwrap_or(Duration::from_secs(1));
        let length = Length::Known(every.saturating_mul(files.len() as u32));
        let frames = files.into_iter().zip(0..).map(move |(file, index)| {
            Ok(Frame { picture: read_image(&file)?, offset: every.saturating_mul(index) })
        });
        Ok(Self { frames: Box::new(frames), length })
    }

    fn of_video(path: PathBuf, every: Option<Duration>) -> Result<Self, ReplayError> {
        // Rounding up picks the frame that is showing at each tick, never a later one.
        let sampling = every.map(|every| format!("fps=1000000/{}:round=up", every.as_micros().max(1)));
        let input = Input::file(&path);
        let frames = Decoder::start(&input, sampling).map_err(ReplayError::NoFfmpeg)?.map(move |frame| {
            frame.map_err(|cause| ReplayError::Video { path: path.clone(), cause: cause.to_string() })
        });
        Ok(Self { frames: Box::new(frames), length: Length::OfVideo(input) })
    }

    /// How long the recording is. For a video this runs ffprobe, which may be missing or not know.
    pub fn length(&self) -> Option<Duration> {
        let input = match &self.length {
            Length::Known(length) => return Some(*length),
            Length::OfVideo(input) => input,
        };
        let mut ffprobe = child::command("ffprobe");
        ffprobe
            .args(&input.options)
            .args(["-show_entries", "format=duration", "-of", "csv=p=0"])
            .arg(&input.name);
        let seconds = String::from_utf8(ffprobe.output().ok()?.stdout).ok()?.trim().parse().ok()?;
        Duration::try_from_secs_f64(seconds).ok()
    }
}

impl Iterator for Replay {
    type Item = Result<Frame, ReplayError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.frames.next()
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
