//! Why a client's request failed. Each server turns the [`ErrorKind`] into a code of its protocol.

use tokio::task::JoinError;

use crate::{
    capture::Unavailable,
    config::EditError,
    events::WatchError,
    infer::{InferError, RemoteError},
    limits::{self, OverLimit},
    model::ModelError,
    picture::DecodeError,
    read::TeachError,
    sink::HistoryError,
    spec::KeyError,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Invalid,
    NotFound,
    AlreadyExists,
    /// A shared limit was reached, so a later try may pass.
    Exhausted,
    Unavailable,
    /// Something must change before the request can pass.
    Precondition,
    Forbidden,
    Internal,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("the daemon waits for its config to be mended: {0}")]
    Unconfigured(String),
    #[error("a window or display that no watch shows needs access = \"control\" under [tcp]")]
    Forbidden,
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error(transparent)]
    Image(#[from] DecodeError),
    #[error(transparent)]
    Infer(#[from] InferError),
    #[error(transparent)]
    Watch(#[from] WatchError),
    #[error(transparent)]
    Capture(#[from] Unavailable),
    #[error(transparent)]
    History(#[from] HistoryError),
    #[error(transparent)]
    Teach(#[from] TeachError),
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error("{0}")]
    Precondition(String),
    #[error("{0}")]
    Internal(String),
    #[error(transparent)]
    Task(#[from] JoinError),
}

impl Error {
    pub fn invalid(why: impl Into<String>) -> Self {
        Self::Invalid(why.into())
    }

    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Invalid(_)
            | Self::Key(_)
            | Self::Edit(EditError::Refused(_))
            | Self::Teach(TeachError::Text(_) | TeachError::OverLimit(_))
            | Self::Image(_)
            | Self::Infer(InferError::Invalid(_)) => ErrorKind::Invalid,
            Self::OverLimit(over)
            | Self::Infer(InferError::OverLimit(over))
            | Self::History(HistoryError::OverLimit(over))
            | Self::Watch(WatchError::OverLimit(over)) => {
                let shared =
                    [limits::QUEUED_ASKS, limits::SUBSCRIBERS, limits::WATCHES, limits::VIEWED_SOURCES];
                if shared.contains(&over.limit) { ErrorKind::Exhausted } else { ErrorKind::Invalid }
            }
            Self::Infer(InferError::Remote(error)) => match error {
                RemoteError::Down(_) => ErrorKind::Unavailable,
                RemoteError::Busy(_) => ErrorKind::Exhausted,
                RemoteError::Refused(_) => ErrorKind::Precondition,
                RemoteError::Unusable(_) => ErrorKind::Internal,
            },
            Self::Watch(WatchError::Unknown { .. }) => ErrorKind::NotFound,
            Self::Forbidden => ErrorKind::Forbidden,
            Self::Watch(WatchError::Exists(_)) => ErrorKind::AlreadyExists,
            Self::Capture(_)
            | Self::Teach(_)
            | Self::Edit(_)
            | Self::Precondition(_)
            | Self::History(_)
            | Self::Unconfigured(_)
            | Self::Watch(WatchError::Unavailable(_) | WatchError::Blank)
            | Self::Infer(InferError::Model(ModelError::Refused(_) | ModelError::Unusable(_))) => {
                ErrorKind::Precondition
            }
            Self::Watch(WatchError::Stopped)
            | Self::Infer(InferError::Stopped | InferError::Model(ModelError::Unavailable(_))) => {
                ErrorKind::Unavailable
            }
            Self::Infer(InferError::Engine(_)) | Self::Internal(_) | Self::Task(_) => ErrorKind::Internal,
        }
    }
}
