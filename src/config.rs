//! The TOML file, checked and resolved into plain types.

mod condition;
mod edit;
mod error;
mod file;
mod history;
mod kind;
mod locate;
mod mirror;
mod remote;
mod saves;
mod tcp;
mod trigger;
mod values;
mod watch;
mod web;

#[cfg(test)]
mod tests;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

pub use self::{
    condition::{Condition, RawCondition},
    edit::{Draft, Edit, EditError, Keys},
    error::{ConfigError, KeyError, near_miss},
    history::HistoryConfig,
    mirror::MirrorConfig,
    saves::{Save, Saves},
    tcp::{Access, TcpSettings},
    trigger::{Action, TriggerConfig, Webhook},
    values::parse_time,
    watch::{EVERY, GateMode, RawDisplay, RawWatch, WatchConfig},
    web::WebSettings,
};
use crate::{capture::Exclusions, infer::InferSettings, limits, paths};

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// The file that it came from, if any, as an absolute path.
    pub path: Option<PathBuf>,
    pub infer: InferSettings,
    /// The windows that must never be seen.
    pub exclude: Exclusions,
    pub watches: Vec<WatchConfig>,
    pub triggers: Vec<TriggerConfig>,
    pub mirrors: Vec<MirrorConfig>,
    pub history: HistoryConfig,
    pub web: WebSettings,
    pub tcp: Option<TcpSettings>,
}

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

fn read_bytes(path: &Path) -> Result<Vec<u8>, ConfigError> {
    let unreadable = |cause| ConfigError::Unreadable { path: path.to_owned(), cause };
    let mut bytes = Vec::new();
    let most = limits::CONFIG_BYTES.most as u64;
    File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    limits::CONFIG_BYTES.check(bytes.len()).map_err(|over| unreadable(io::Error::other(over)))?;
    Ok(bytes)
}

fn decode(bytes: &[u8], path: &Path) -> Result<String, ConfigError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err(ConfigError::Encoding { path: path.to_owned() });
    }
    Ok(text.into_owned())
}

/// What runs when there is no file.
impl Default for Config {
    fn default() -> Self {
        Self {
            path: None,
            infer: InferSettings::default(),
            exclude: Exclusions::default(),
            watches: vec![WatchConfig::whole_screen()],
            triggers: Vec::new(),
            mirrors: Vec::new(),
            history: HistoryConfig::default(),
            web: WebSettings::default(),
            tcp: None,
        }
    }
}
