use crate::{limits::OverLimit, model::ModelError};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InferError {
    /// The request can never work as it stands.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The engine failed in mid-work. It is loaded afresh for the next request.
    #[error("the engine failed: {0}")]
    Engine(String),
    #[error("the daemon is shutting down")]
    Stopped,
}
