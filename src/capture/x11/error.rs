//! What can go wrong between us and the X server, and the state that each amounts to.

use std::io;

use x11rb::{
    errors::{ConnectError, ConnectionError, ReplyError, ReplyOrIdError},
    protocol::ErrorKind,
};

use super::address::Address;
use crate::capture::{State, Unavailable};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The connection is sound, and the target cannot be seen.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    /// Usually the request named a window that has just gone or shrunk.
    #[error("it refused a request with the error {0:?}")]
    Refused(ErrorKind),
    #[error("it does not answer")]
    Stalled,
    #[error("{0}")]
    Unauthorised(String),
    #[error("{0}")]
    Lost(String),
}

impl Error {
    pub fn explain(self, address: &Address) -> Unavailable {
        let (state, fix) = match self {
            Self::Unavailable(why) => return why,
            Self::Stalled => (State::Stalled, "capture resumes when it does"),
            Self::Unauthorised(_) => {
                (State::PermissionDenied, "set XAUTHORITY as it is in the desktop session")
            }
            Self::Refused(_) | Self::Lost(_) => {
                (State::Disconnected, "check that it runs and that DISPLAY names it")
            }
        };
        let display = address.display.as_deref().unwrap_or_default();
        state.because(format!("cannot capture from the X server {display:?}: {self}; {fix}"))
    }
}

/// Turns a refusal into `None`, for a request about a window that may be gone by now.
pub fn unless_gone<T>(reply: Result<T, ReplyError>) -> Result<Option<T>, Error> {
    match reply {
        Ok(reply) => Ok(Some(reply)),
        Err(ReplyError::X11Error(_)) => Ok(None),
        Err(ReplyError::ConnectionError(error)) => Err(error.into()),
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::TimedOut { Self::Stalled } else { Self::Lost(error.to_string()) }
    }
}

impl From<ConnectError> for Error {
    fn from(error: ConnectError) -> Self {
        match error {
            ConnectError::IoError(error) => error.into(),
            ConnectError::SetupFailed(ref failed) if failed.reason.starts_with(b"Maximum number") => {
                Self::Lost("it has no room for another client".to_owned())
            }
            ConnectError::SetupFailed(_) | ConnectError::SetupAuthenticate(_) => {
                Self::Unauthorised(error.to_string().trim().replace('\n', " "))
            }
            _ => Self::Lost(error.to_string()),
        }
    }
}

impl From<ConnectionError> for Error {
    fn from(error: ConnectionError) -> Self {
        match error {
            ConnectionError::IoError(error) => error.into(),
            _ => Self::Lost(error.to_string()),
        }
    }
}

impl From<ReplyError> for Error {
    fn from(error: ReplyError) -> Self {
        ReplyOrIdError::from(error).into()
    }
}

impl From<ReplyOrIdError> for Error {
    fn from(error: ReplyOrIdError) -> Self {
        match error {
            ReplyOrIdError::X11Error(error) => Self::Refused(error.error_kind),
            ReplyOrIdError::ConnectionError(error) => error.into(),
            ReplyOrIdError::IdsExhausted => Self::Lost(error.to_string()),
        }
    }
}
