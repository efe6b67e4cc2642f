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

pub use self::{error::EditError, splice::Place};
use super::{
    error::ConfigError,
    file_watcher::Save,
    load::{decode, read_bytes},
    resolved::Config,
};
use crate::{
    limits,
    os::{atomic_file, paths},
};

/// `None` takes a key out.
pub type Keys = Vec<(&'static str, Option<Value>)>;

/// A config file's text while it is edited.
pub struct Draft {
    path: PathBuf,
    pub text: String,
    byte_order_mark: Option<&'static Encoding>,
    /// The config before any edit.
    pub saved: Config,
}

impl Draft {
    /// Opens the named file, or else the one at the default place, which alone may be missing.
    pub fn open(named: Option<&Path>) -> Result<Self, EditError> {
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
        let text = decode(&bytes, &path)?;
        let byte_order_mark = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        Ok(Self { saved: Config::parse(&text, &path)?, path, text, byte_order_mark })
    }

    /// An empty file in the place of the named one, in which keys can be checked without the rest of it.
    pub fn blank(named: Option<&Path>) -> Result<Self, EditError> {
        let path =
            named.map_or_else(paths::config_file, path::absolute).map_err(ConfigError::NoDefaultPlace)?;
        Ok(Self { saved: Config::parse("", &path)?, path, text: String::new(), byte_order_mark: None })
    }

    /// Sets keys of a table. If there is no such table, it is added at the end.
    pub fn set(&mut self, place: Place, keys: Keys) -> Result<(), EditError> {
        let text = splice::ensure(&self.text, place)?;
        self.text =
            keys.into_iter().try_fold(text, |text, (key, value)| splice::set(&text, place, key, value))?;
        Ok(())
    }

    pub fn remove(&mut self, place: Place) -> Result<(), EditError> {
        self.text = splice::remove(&self.text, place)?;
        Ok(())
    }

    /// Sets keys of the watch that has this name, or of a new one. Its triggers and mirrors follow a new name.
    pub fn set_watch(&mut self, name: Option<&str>, keys: Keys) -> Result<(), EditError> {
        let new_name = keys.iter().find(|(key, _)| *key == "name").and_then(|(_, name)| name.clone());
        for place in name.filter(|_| new_name.is_some()).map(|name| self.dependents(name)).unwrap_or_default()
        {
            self.set(place, vec![("watch", new_name.clone())])?;
        }
        let index = name.map_or(Ok(self.saved.watches.len()), |name| self.index_of(name))?;
        self.set(Place("watch", index), keys)
    }

    /// Removes a watch with its triggers and mirrors.
    pub fn remove_watch(&mut self, name: &str) -> Result<(), EditError> {
        let places = [Place("watch", self.index_of(name)?)].into_iter().chain(self.dependents(name));
        places.rev().try_for_each(|place| self.remove(place))
    }

    fn index_of(&self, name: &str) -> Result<usize, EditError> {
        let index = self.saved.watches.iter().position(|watch| watch.name == name);
        index.ok_or_else(|| EditError::Refused(format!("the config file has no watch named {name:?}")))
    }

    fn dependents(&self, name: &str) -> Vec<Place> {
        let triggers =
            self.saved.triggers.iter().enumerate().map(|(at, it)| (Place("trigger", at), &it.watch));
        let mirrors = self.saved.mirrors.iter().enumerate().map(|(at, it)| (Place("mirror", at), &it.watch));
        triggers.chain(mirrors).filter(|(_, watch)| *watch == name).map(|(place, _)| place).collect()
    }

    /// The config that the text now gives.
    pub fn check(&self) -> Result<Config, EditError> {
        Config::parse(&self.text, &self.path).map_err(|error| match error {
            ConfigError::Invalid { problem, .. } => EditError::Refused(problem),
            other => other.into(),
        })
    }

    /// Saves a valid config atomically: a reader finds the old file or the new one, even after a power cut.
    pub fn save(self) -> Result<Config, EditError> {
        let config = self.check()?;
        replace(&self.path, &self.bytes())
            .map_err(|cause| EditError::Unwritable(self.path.clone(), cause))?;
        Save::of(self.path).mark_as_ours();
        Ok(config)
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
