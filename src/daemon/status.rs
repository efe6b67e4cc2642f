//! What the daemon says of itself as a whole, in its status and its health.

use std::path::PathBuf;

use crate::infer::ModelState;

#[derive(Clone, Debug, Default)]
pub struct DaemonStatus {
    pub config_path: Option<PathBuf>,
    /// Why the file as it is now is not the config that runs.
    pub config_error: Option<String>,
    pub blocker: Option<Blocker>,
}

/// What keeps the daemon from its work, with a message that names the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Blocker {
    /// No config has been valid yet, so neither the model nor what to exclude is known.
    #[error("{0}")]
    BadConfig(String),
    #[error("{0}")]
    PermissionDenied(String),
    #[error("{0}")]
    ModelFailed(String),
}

impl DaemonStatus {
    /// The recorded blocker, or else the model's failure.
    pub fn blocker(&self, model: &ModelState) -> Option<Blocker> {
        self.blocker.clone().or_else(|| match model {
            ModelState::Failed(error) => Some(Blocker::ModelFailed(error.to_string())),
            _ => None,
        })
    }
}
