use crate::{
    engine::EngineError,
    limits::OverLimit,
    model::{ModelError, PromptError},
};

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
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error("the daemon is shutting down")]
    Stopped,
}

/// Why a server gave no answer, after any retries.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RemoteError {
    /// It cannot be reached, it failed, or its answer was cut short.
    #[error("{0}")]
    Down(String),
    /// It asks for fewer requests.
    #[error("{0}")]
    Busy(String),
    /// The key, the URL or the model's name is wrong.
    #[error("{0}")]
    Refused(String),
    /// It works, but its reply is empty, is a refusal, or lacks the form that was asked for.
    #[error("{0}")]
    Unusable(String),
}

impl From<EngineError> for InferError {
    fn from(error: EngineError) -> Self {
        Self::Engine(error.0)
    }
}

impl From<PromptError> for InferError {
    fn from(error: PromptError) -> Self {
        match error {
            PromptError::OverLimit(limit) => Self::OverLimit(limit),
            PromptError::Invalid(why) => Self::Invalid(why),
        }
    }
}
