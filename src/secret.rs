//! A token that lets a client in.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::Path,
};

use axum::http::{HeaderMap, header::AUTHORIZATION};
use subtle::ConstantTimeEq;

use crate::{limits, os::atomic_file};

const SECRET_BYTES: usize = 16;

/// Has neither `Debug` nor `PartialEq`, so that it reaches no log and no quick comparison.
pub struct Secret(String);

impl Secret {
    pub fn is(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub fn random() -> Self {
        Self(hex::encode(rand::random::<[u8; SECRET_BYTES]>()))
    }

    /// One that the user keeps in a file.
    pub fn read(file: &Path) -> io::Result<Self> {
        let text = io::read_to_string(File::open(file)?.take(limits::SECRET_BYTES.most as u64 + 1))?;
        limits::SECRET_BYTES.check(text.len()).map_err(io::Error::other)?;
        let secret = text.trim();
        if secret.len() >= 2 * SECRET_BYTES && secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            Ok(Self(secret.to_owned()))
        } else {
            Err(io::Error::other("it must hold one word of at least 32 ASCII characters"))
        }
    }

    /// Made at the first use, and the same from then on.
    pub fn lasting(file: &Path) -> io::Result<Self> {
        if !file.try_exists()? {
            let folder = file.with_file_name("");
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            atomic_file::sweep(&folder);
            let mut new = atomic_file::create(&folder)?;
            new.write_all(Self::random().0.as_bytes())?;
            new.as_file().sync_all()?;
            // Another daemon may have come first, and then its token counts.
            if let Err(failed) = new.persist_noclobber(file)
                && failed.error.kind() != ErrorKind::AlreadyExists
            {
                return Err(failed.error);
            }
        }
        fs::set_permissions(file, Permissions::from_mode(0o600))?;
        let secret = fs::read_to_string(file)?.trim().to_owned();
        if hex::decode(&secret).is_ok_and(|bytes| bytes.len() >= SECRET_BYTES) {
            Ok(Self(secret))
        } else {
            Err(io::Error::other("it holds no token; delete it, and a new one is made"))
        }
    }
}

/// The token that a request offers, or else the empty string.
pub fn bearer(headers: &HeaderMap) -> &str {
    let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_emptied_file_is_no_token() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(Secret::lasting(file.path()).is_err_and(|error| error.to_string().contains("delete it")));
    }
}
