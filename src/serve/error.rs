//! The one place where errors get their gRPC codes.

use tokio::task::JoinError;
use tonic::{Code, Status};

use super::web::WebError;
use crate::{
    capture::Unavailable,
    config::{EditError, KeyError},
    infer::{InferError, RemoteError},
    limits::{self, OverLimit},
    model::ModelError,
    picture::DecodeError,
    sink::HistoryError,
    watch::WatchError,
};

/// A status travels in a header, and clients drop those of more than a few kilobytes.
const MESSAGE_BYTES: usize = 1500;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Invalid(String),
    #[error("the daemon waits for its config to be mended: {0}")]
    Unconfigured(String),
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
    Edit(#[from] EditError),
    #[error(transparent)]
    Web(#[from] WebError),
    #[error(transparent)]
    Task(#[from] JoinError),
}

impl Failure {
    pub fn invalid(why: impl Into<String>) -> Self {
        Self::Invalid(why.into())
    }

    fn code(&self) -> Code {
        match self {
            Self::Invalid(_)
            | Self::Key(_)
            | Self::Edit(EditError::Refused(_))
            | Self::Image(_)
            | Self::Infer(InferError::Invalid(_)) => Code::InvalidArgument,
            Self::OverLimit(over)
            | Self::Infer(InferError::OverLimit(over))
            | Self::History(HistoryError::OverLimit(over))
            | Self::Watch(WatchError::OverLimit(over)) => {
                // Only these can pass on a later try.
                let shared = [limits::QUEUED_ASKS, limits::SUBSCRIBERS, limits::WATCHES];
                if shared.contains(&over.limit) { Code::ResourceExhausted } else { Code::InvalidArgument }
            }
            Self::Infer(InferError::Remote(error)) => match error {
                RemoteError::Down(_) => Code::Unavailable,
                RemoteError::Busy(_) => Code::ResourceExhausted,
                RemoteError::Refused(_) => Code::FailedPrecondition,
                RemoteError::Unusable(_) => Code::Internal,
            },
            Self::Watch(WatchError::Unknown { .. }) => Code::NotFound,
            Self::Watch(WatchError::Exists(_)) => Code::AlreadyExists,
            Self::Capture(_)
            | Self::Edit(_)
            | Self::Web(_)
            | Self::History(_)
            | Self::Unconfigured(_)
            | Self::Watch(WatchError::Unavailable(_) | WatchError::Blank)
            | Self::Infer(InferError::Model(ModelError::Refused(_) | ModelError::Unusable(_))) => {
                Code::FailedPrecondition
            }
            Self::Watch(WatchError::Stopped)
            | Self::Infer(InferError::Stopped | InferError::Model(ModelError::Unavailable(_))) => {
                Code::Unavailable
            }
            Self::Infer(InferError::Engine(_)) | Self::Task(_) => Code::Internal,
        }
    }
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let mut message = failure.to_string();
        message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
        Status::new(failure.code(), message)
    }
}
