//! A checkpoint's text files, and settings that may stand under several names in several of them.

use std::{fs, io, path::Path};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{limits, model::ModelError};

/// `None` where there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, ModelError> {
    let size = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        found => found.map_err(ModelError::disk(path))?.len(),
    };
    limits::MODEL_HEADER_BYTES.check(size as usize).map_err(ModelError::unusable(path))?;
    let bytes = fs::read(path).map_err(ModelError::disk(path))?;
    Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

/// The default where there is no such file.
pub fn read_optional<T: DeserializeOwned + Default>(path: &Path) -> Result<T, ModelError> {
    let parse = |text: String| serde_json::from_str(&text).map_err(ModelError::unusable(path));
    Ok(read_text(path)?.map(parse).transpose()?.unwrap_or_default())
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, ModelError> {
    let missing = || ModelError::unusable(path)("the file is missing; copy it from the original model");
    read_optional::<Option<T>>(path)?.ok_or_else(missing)
}

/// JSON objects, of which the first to have a setting decides it. `null` counts as absent.
pub struct Settings<'a>(pub Vec<&'a Value>);

impl Settings<'_> {
    /// `names` are alternatives, and may reach into an object, as in `size/longest_edge`.
    pub fn optional<T: DeserializeOwned>(&self, names: &[&str]) -> Result<Option<T>> {
        for object in &self.0 {
            for name in names {
                if let Some(value) = object.pointer(&format!("/{name}")).filter(|value| !value.is_null()) {
                    return T::deserialize(value).map(Some).with_context(|| format!("the setting {name}"));
                }
            }
        }
        Ok(None)
    }

    pub fn or<T: DeserializeOwned>(&self, name: &str, default: T) -> Result<T> {
        Ok(self.optional(&[name])?.unwrap_or(default))
    }

    pub fn get<T: DeserializeOwned>(&self, names: &[&str]) -> Result<T> {
        self.optional(names)?.with_context(|| format!("the setting {} is missing", names[0]))
    }

    /// Refuses a variant of the architecture that would load, and then answer wrongly.
    pub fn only(&self, name: &str, supported: impl Into<Value>) -> Result<()> {
        let supported = supported.into();
        let found = self.or(name, supported.clone())?;
        anyhow::ensure!(
            found == supported,
            "the setting {name} is {found}, and only {supported} is supported"
        );
        Ok(())
    }
}
