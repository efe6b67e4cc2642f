//! The `[remote]` table.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::values;
use crate::{
    infer::RemoteSettings,
    limits,
    spec::{KeyError, count, within},
};

/// The fields of a request without which its reply could not be read.
const OWN_FIELDS: [&str; 6] = ["model", "messages", "max_tokens", "stream", "response_format", "n"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RemoteTable {
    url: Option<String>,
    in_flight: Option<u32>,
    timeout: Option<String>,
    retries: Option<u32>,
    key_file: Option<String>,
    extra: Map<String, Value>,
}

/// `remote = "URL"` is short for a table with only `url`.
#[derive(Default)]
pub(super) struct RawRemote(RemoteTable);

impl<'de> Deserialize<'de> for RawRemote {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

/// An untagged enum would lose the place and the cause of a mistake in the table.
impl<'de> serde::de::Visitor<'de> for RawRemote {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a URL, or a table that starts with [remote]")
    }

    fn visit_str<E>(self, url: &str) -> Result<Self, E> {
        Ok(Self(RemoteTable { url: Some(url.to_owned()), ..self.0 }))
    }

    fn visit_map<M: serde::de::MapAccess<'de>>(self, table: M) -> Result<Self, M::Error> {
        RemoteTable::deserialize(serde::de::value::MapAccessDeserializer::new(table)).map(Self)
    }
}

impl RawRemote {
    pub fn resolve(&self, model: Option<&str>, config: &Path) -> Result<RemoteSettings, KeyError> {
        let (Self(raw), default) = (self, RemoteSettings::default());
        let retries = raw.retries.unwrap_or(default.retries);
        within("retries", limits::REMOTE_RETRIES, retries as usize)?;
        if let Some(field) = OWN_FIELDS.iter().find(|field| raw.extra.contains_key(**field)) {
            return Err(KeyError::new("extra", format!("glanced sets `{field}` itself")));
        }
        Ok(RemoteSettings {
            url: raw.url.as_deref().map(str::parse).transpose().map_err(|why| KeyError::new("url", why))?,
            model: model.map_or(default.model, |name| name.trim().to_owned()),
            in_flight: count("in_flight", raw.in_flight, limits::REMOTE_IN_FLIGHT.most)?
                .unwrap_or(default.in_flight),
            timeout: values::nonzero(
                "timeout",
                values::time("timeout", raw.timeout.as_deref(), default.timeout)?,
            )?,
            retries,
            key_file: raw
                .key_file
                .as_deref()
                .map(|file| values::file("key_file", file, config))
                .transpose()?,
            extra: raw.extra.clone(),
        })
    }
}
