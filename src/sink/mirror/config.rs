//! The settings of a `[[mirror]]`.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub struct MirrorConfig {
    pub watch: String,
    /// With its links followed, so that the file that was checked is the one that is written.
    pub file: PathBuf,
    /// What the file holds while there is no fresh value. `{value}` stands for the last one.
    pub stale: String,
}
