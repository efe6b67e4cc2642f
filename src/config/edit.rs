//! Changes the config file for the user, and leaves alone every byte that a change is not about.

mod error;
mod splice;
#[cfg(test)]
mod tests;

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{self, Path, PathBuf},
};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use toml_edit::Value;

pub use self::error::EditError;
use self::splice::Place;
use super::{
    error::ConfigError,
    load::{decode, read_bytes},
    resolved::Config,
};
use crate::{
    limits,
    os::{atomic_file, paths},
};

/// `None` takes a key out.
pub type Keys = Vec<(&'static str, Option<Value>)>;

pub enum Edit {
    AddWatch(Keys),
    ChangeWatch(String, Keys),
    RemoveWatch(String),
    SetWebPort(u16),
}

/// The text of a valid config that is yet to be saved.
pub struct EditedConfig {
    path: PathBuf,
    text: String,
    byte_order_mark: Option<&'static Encoding>,
    pub config: Config,
}

impl EditedConfig {
    /// Edits the named file, or else the one at the default place, which alone may be missing.
    pub fn new(named: Option<&Path>, edit: Edit) -> Result<Self, EditError> {
        let path =
            named.map_or_else(paths::config_file, path::absolute).map_err(ConfigError::NoDefaultPlace)?;
        let bytes = match read_bytes(&path) {
            Err(ConfigError::Unreadable { cause, .. })
                if named.is_none() && cause.kind() == ErrorKind::NotFound =>
            {
                Vec::new()
            }
            read => read?,
        };
        let old = decode(&bytes, &path)?;
        let text = edit.apply(&old, &Config::parse(&old, &path)?)?;
        let config = Config::parse(&text, &path).map_err(|error| match error {
            ConfigError::Invalid { problem, .. } => EditError::Refused(problem),
            other => other.into(),
        })?;
        let byte_order_mark = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        Ok(Self { path, text, byte_order_mark, config })
    }

    /// Saves atomically: a reader finds the old file or the new one, even after a power cut.
    pub fn save(self) -> Result<(), EditError> {
        replace(&self.path, &self.bytes()).map_err(|cause| EditError::Unwritable(self.path, cause))
    }

    fn bytes(&self) -> Vec<u8> {
        let Some(encoding) = self.byte_order_mark else { return self.text.clone().into_bytes() };
        let marked = format!("\u{feff}{}", self.text);
        if encoding == UTF_16LE {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.into_bytes()
        }
    }
}

impl Edit {
    fn apply(self, text: &str, config: &Config) -> Result<String, EditError> {
        let find = |name: &str| {
            let index = config.watches.iter().position(|watch| watch.name == name);
            let missing = || EditError::Refused(format!("the config file has no watch named {name:?}"));
            index.map(Place::Watch).ok_or_else(missing)
        };
        let (place, keys) = match self {
            Self::AddWatch(keys) => (Place::Watch(config.watches.len()), keys),
            Self::ChangeWatch(name, keys) => (find(&name)?, keys),
            Self::RemoveWatch(name) => return splice::remove(text, find(&name)?),
            Self::SetWebPort(port) => (Place::Web, vec![("port", Some(i64::from(port).into()))]),
        };
        let text = splice::ensure(text, place)?;
        keys.into_iter().try_fold(text, |text, (key, value)| splice::set(&text, place, key, value))
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    limits::CONFIG_BYTES.check(bytes.len()).map_err(io::Error::other)?;
    let file = atomic_file::follow_links(path);
    let folder = file.with_file_name("");
    let permissions = match fs::metadata(&file) {
        Ok(old) if old.is_file() && !old.permissions().readonly() => Some(old.permissions()),
        Ok(_) => return Err(io::Error::other("it is read-only, or not a plain file")),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    fs::create_dir_all(&folder)?;
    atomic_file::sweep(&folder);
    let mut new = atomic_file::create(&folder)?;
    new.write_all(bytes)?;
    if let Some(permissions) = permissions {
        new.as_file().set_permissions(permissions)?;
    }
    new.as_file().sync_all()?;
    new.persist(&file)?;
    File::open(folder)?.sync_all()
}
