//! Where the hub and its cache are.

use std::{env, path::PathBuf};

use hf_hub::Cache;

#[derive(Clone)]
pub struct Hub {
    pub endpoint: String,
    pub cache: Cache,
    pub token: Option<String>,
    pub offline: bool,
}

impl Hub {
    pub fn from_env() -> Self {
        let variable = |name| env::var(name).ok().filter(|value: &String| !value.is_empty());
        // hf-hub ignores XDG_CACHE_HOME, which the hub's own tools honour.
        let in_xdg = || variable("XDG_CACHE_HOME").map(|cache| PathBuf::from(cache).join("huggingface"));
        let home = variable("HF_HOME").map(PathBuf::from).or_else(in_xdg);
        let home = home.map_or_else(Cache::default, |home| Cache::new(home.join("hub")));
        let truthy =
            |value: String| ["1", "on", "true", "yes"].contains(&value.to_ascii_lowercase().as_str());
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            token: variable("HF_TOKEN").or_else(|| home.token()),
            cache: variable("HF_HUB_CACHE").map_or(home, |path| Cache::new(path.into())),
            offline: variable("HF_HUB_OFFLINE").is_some_and(truthy),
        }
    }
}
