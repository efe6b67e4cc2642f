//! One frame of a recording, or why there is none.

use std::{io, path::PathBuf, time::Duration};

use crate::picture::{DecodeError, Picture};

#[derive(Clone, Debug)]
pub struct Frame {
    pub picture: Picture,
    /// The time since the recording's start.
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
    #[error("cannot start ffmpeg, which reads videos: {0}; install it, or replay a folder of images")]
    NoFfmpeg(io::Error),
    #[error("cannot read {path:?} as a video: {cause}")]
    Video { path: PathBuf, cause: String },
}
