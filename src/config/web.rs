//! The `[web]` table.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::values;
use crate::spec::{KeyError, count};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WebSettings {
    /// The port. Without one, the page is off until a client asks for it.
    pub port: Option<u16>,
    pub overlay_css: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that starts with [web]")]
pub(super) struct RawWeb {
    port: Option<u32>,
    overlay_css: Option<String>,
}

impl RawWeb {
    pub fn resolve(&self, config: &Path) -> Result<WebSettings, KeyError> {
        let overlay_css = self.overlay_css.as_deref().map(|file| values::file("overlay_css", file, config));
        Ok(WebSettings {
            port: count("port", self.port, u16::MAX.into())?.map(|port| port as u16),
            overlay_css: overlay_css.transpose()?,
        })
    }
}
