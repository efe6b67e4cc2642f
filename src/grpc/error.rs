//! The one place where errors get their gRPC codes.

use tonic::{Code, Status};

use crate::daemon::{Error, ErrorKind};

/// A status travels in a header, and clients drop those of more than a few kilobytes.
const MESSAGE_BYTES: usize = 1500;

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Invalid => Code::InvalidArgument,
            ErrorKind::NotFound => Code::NotFound,
            ErrorKind::AlreadyExists => Code::AlreadyExists,
            ErrorKind::Exhausted => Code::ResourceExhausted,
            ErrorKind::Unavailable => Code::Unavailable,
            ErrorKind::Precondition => Code::FailedPrecondition,
            ErrorKind::Internal => Code::Internal,
        };
        let mut message = error.to_string();
        message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
        Status::new(code, message)
    }
}
