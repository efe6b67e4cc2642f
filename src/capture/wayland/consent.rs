//! What is stored about a target: the token with which the portal shares it again without asking.

use std::{fs, io, path::PathBuf};

use sha2::{Digest, Sha256};

use crate::{
    capture::{Target, fold::fold},
    os::{atomic_file, paths},
};

/// The path of a target's token. Whoever has a token can see the screen, so only its owner can read it.
pub struct Consent(PathBuf);

impl Consent {
    pub fn of(target: &Target) -> io::Result<Self> {
        // The names are spelled out here, because they must stay the same from release to release.
        let name = match target {
            Target::Window(text) => format!("window {}", fold(text)),
            Target::DisplayName(name) => format!("display {}", fold(name)),
            Target::DisplayNumber(number) => format!("display {number}"),
            Target::MainDisplay | Target::Video(_) => "display".to_owned(),
        };
        Ok(Self(paths::portal_tokens()?.join(hex::encode(Sha256::digest(name)))))
    }

    pub fn token(&self) -> Option<String> {
        fs::read_to_string(&self.0).ok().filter(|token| !token.is_empty())
    }

    pub fn keep(&self, token: &str) -> io::Result<()> {
        atomic_file::save_private(&self.0, token.as_bytes())
    }

    pub fn forget(&self) {
        _ = fs::remove_file(&self.0);
    }

    pub fn x11_mark(&self) -> PathBuf {
        self.0.with_extension("x11")
    }

    pub fn mark_as_x11(&self) -> io::Result<()> {
        atomic_file::save_private(&self.x11_mark(), b"")
    }
}
