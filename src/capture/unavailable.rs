//! The named reasons for which a source has no picture.

/// Why there is no picture. The message says what the user can do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Unavailable {
    pub state: State,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// A stream has been opened, and its first frame is yet to come.
    Connecting,
    /// The desktop is asking the user what to share.
    AwaitingConsent,
    /// A stream or a file has ended.
    Ended,
    /// The window system or the stream cannot be reached.
    Disconnected,
    /// The window system does not answer, or the stream has frozen.
    Stalled,
    PermissionDenied,
    /// The user stopped the capture from the system's own controls.
    Stopped,
    /// This system cannot capture the target.
    Unsupported,
    /// No display or window matches.
    Gone,
    /// Several windows match.
    Ambiguous,
    /// The window is minimised, on another desktop, or covered where it cannot be read.
    Hidden,
    /// The window is excluded, or an excluded one lies over the region.
    Excluded,
    /// The rect lies wholly outside the source.
    Outside,
}

impl State {
    /// Whether a picture is on its way, so that it is worth looking again soon.
    pub fn is_starting(self) -> bool {
        matches!(self, Self::Connecting | Self::AwaitingConsent)
    }

    pub fn because(self, message: impl Into<String>) -> Unavailable {
        Unavailable { state: self, message: message.into() }
    }
}
