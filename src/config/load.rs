//! From a file's bytes to a [`Config`].

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use super::{error::ConfigError, file, locate, mirror, resolved::Config};
use crate::{limits, os::paths};

impl Config {
    /// Reads the named file, or else the one at the default place, which alone may be missing.
    pub fn load(named: Option<&Path>) -> Result<Self, ConfigError> {
        if let Some(path) = named {
            return Self::read(path);
        }
        match Self::read(&paths::config_file().map_err(ConfigError::NoDefaultPlace)?) {
            Err(ConfigError::Unreadable { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {
                Ok(Self::default())
            }
            read => read,
        }
    }

    fn read(path: &Path) -> Result<Self, ConfigError> {
        let unreadable = |cause| ConfigError::Unreadable { path: path.to_owned(), cause };
        Self::parse(&decode(&read_bytes(path)?, path)?, &std::path::absolute(path).map_err(unreadable)?)
    }

    /// Checks `text` as if it were saved at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        let raw: file::RawConfig =
            toml::from_str(text).map_err(|error| locate::toml_error(path, text, &error))?;
        raw.resolve(path)
            .and_then(mirror::refuse_own_files)
            .map_err(|misplaced| locate::key_error(path, text, misplaced))
    }
}

pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>, ConfigError> {
    let unreadable = |cause| ConfigError::Unreadable { path: path.to_owned(), cause };
    let mut bytes = Vec::new();
    let most = limits::CONFIG_BYTES.most as u64;
    File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    limits::CONFIG_BYTES.check(bytes.len()).map_err(|over| unreadable(io::Error::other(over)))?;
    Ok(bytes)
}

pub(super) fn decode(bytes: &[u8], path: &Path) -> Result<String, ConfigError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err(ConfigError::Encoding { path: path.to_owned() });
    }
    Ok(text.into_owned())
}
