//! What editing an alert and editing a mirror have in common.

use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::keys::JsonKeys;
use crate::{
    config::{Draft, EditError},
    daemon::Error,
};

/// A request about one `[[trigger]]` or `[[mirror]]`.
#[derive(Deserialize)]
pub struct Change {
    /// From the list that the page shows. An index means nothing once the file has changed.
    revision: String,
    /// The table's place among those of its kind, or none for a new one.
    pub index: Option<usize>,
    /// None removes it.
    pub keys: Option<JsonKeys>,
}

impl Change {
    /// The one of `all` that it is about, unless it is about a new one.
    pub fn subject<'a, T>(&self, draft: &Draft, all: &'a [T]) -> Result<Option<&'a T>, Error> {
        let outdated = || {
            Error::Precondition(
                "the config file has changed meanwhile; look again, and repeat this".to_owned(),
            )
        };
        self.index
            .map(|index| all.get(index).filter(|_| self.revision == revision(draft)).ok_or_else(outdated))
            .transpose()
    }
}

pub fn revision(draft: &Draft) -> String {
    hex::encode(&Sha256::digest(&draft.text)[..8])
}

/// The tables of one kind, as they were typed.
pub fn typed(draft: &Draft, kind: &str) -> Result<Vec<Value>, Error> {
    let file: Value =
        toml::from_str(&draft.text).map_err(|error| EditError::Refused(error.message().to_owned()))?;
    Ok(file[kind].as_array().cloned().unwrap_or_default())
}

/// Leaves out the keys that a table has as they are, so that they stay as they were typed.
pub fn changed(mut keys: JsonKeys, typed: Option<&Value>) -> JsonKeys {
    keys.retain(|key, value| typed.is_none_or(|typed| typed[key] != *value));
    keys
}
