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
    /// The window system cannot be reached.
    Disconnected,
    /// The window system does not answer.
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
    pub fn because(self, message: impl Into<String>) -> Unavailable {
        Unavailable { state: self, message: message.into() }
    }
}
