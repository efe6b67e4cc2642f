//! Why the server cannot start, and the one place where errors get their HTTP codes.

use std::{io, path::PathBuf};

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};

use crate::daemon::{Error, ErrorKind};

#[derive(Debug, thiserror::Error)]
pub enum WebError {
    #[error("cannot serve the page on port {0}: {1}; choose another `port` under [web]")]
    Port(u16, io::Error),
    #[error("cannot find a place for the overlay's token: {0}")]
    NoPlace(io::Error),
    #[error("cannot use the overlay's token in {0}: {1}")]
    Token(PathBuf, io::Error),
}

/// A failed request. Its response has the message as plain text.
pub struct Refusal(Error);

pub type Reply<T> = Result<T, Refusal>;

impl<E: Into<Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.kind() {
            ErrorKind::Invalid => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::AlreadyExists | ErrorKind::Precondition => StatusCode::CONFLICT,
            ErrorKind::Exhausted | ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.0.to_string()).into_response()
    }
}
