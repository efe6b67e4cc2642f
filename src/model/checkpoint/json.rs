//! Reads a checkpoint's text files, and looks up settings that have several possible names and places.

use std::{fs, io, path::Path};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{limits, model::ModelError};

/// Returns `None` if the file does not exist.
pub fn read_text(path: &Path) -> Result<Option<String>, ModelError> {
    let size = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        found => found.map_err(ModelError::disk(path))?.len(),
    };
    limits::MODEL_HEADER_BYTES.check(size as usize).map_err(ModelError::unusable(path))?;
    let bytes = fs::read(path).map_err(ModelError::disk(path))?;
    Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

/// Parses a JSON file, or returns the default value if the file does not exist.
pub fn read_optional<T: DeserializeOwned + Default>(path: &Path) -> Result<T, ModelError> {
    let parse = |text: String| serde_json::from_str(&text).map_err(ModelError::unusable(path));
    Ok(read_text(path)?.map(parse).transpose()?.unwrap_or_default())
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, ModelError> {
    let missing = || ModelError::unusable(path)("the file is missing; copy it from the original model");
    read_optional::<Option<T>>(path)?.ok_or_else(missing)
}

/// JSON objects that are searched in order for a setting. A `null` counts as absent.
pub struct JsonSettings<'a>(pub Vec<&'a Value>);

impl JsonSettings<'_> {
    /// Finds the first of `names` that is set. A name may be a path, such as `size/longest_edge`.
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

    /// Fails if the setting has another value, since such a model would load and then answer wrongly.
    pub fn require(&self, name: &str, supported: impl Into<Value>) -> Result<()> {
        let supported = supported.into();
        let found = self.or(name, supported.clone())?;
        anyhow::ensure!(
            found == supported,
            "the setting {name} is {found}, and only {supported} is supported"
        );
        Ok(())
    }
}
