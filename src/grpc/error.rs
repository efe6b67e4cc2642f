//! The one place where errors get their gRPC codes.

use tonic::{Code, Status, metadata::MetadataValue};

use crate::{
    daemon::{Error, ErrorKind},
    events::WatchError,
    proto::{CAPTURE_STATE, capture::State},
};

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
            ErrorKind::Forbidden => Code::PermissionDenied,
            ErrorKind::Internal => Code::Internal,
        };
        let mut message = error.to_string();
        message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
        let mut status = Status::new(code, message);
        let state = match error {
            Error::Capture(why) | Error::Watch(WatchError::Unavailable(why)) => State::from(why.state),
            Error::Watch(WatchError::Blank) => State::Blank,
            _ => return status,
        };
        status.metadata_mut().insert(CAPTURE_STATE, MetadataValue::from_static(state.as_str_name()));
        status
    }
}
