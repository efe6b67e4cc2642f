//! The keys of the config's tables as the page has them, in JSON. Null stands for a key that is left out.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::site::Site;
use crate::{
    config::{Draft, Keys},
    daemon::Error,
    proto,
    spec::{KeyError, Target, Video, WatchSpec},
    wire::json,
};

pub type JsonKeys = Map<String, Value>;

/// Every key of a watch, in the order in which a new one is written.
pub const WATCH: [&str; 27] = [
    "name",
    "window",
    "display",
    "video",
    "rect",
    "every",
    "ask",
    "task",
    "type",
    "choices",
    "min",
    "max",
    "decimal",
    "direction",
    "fill_color",
    "pattern",
    "schema",
    "min_confidence",
    "text_color",
    "ignore",
    "gate",
    "focus",
    "settle",
    "max_tokens",
    "image_tokens",
    "tiles",
    "paused",
];

/// What the editor holds.
#[derive(Deserialize)]
pub struct Form {
    /// The watch that it was opened on, or none for a new one.
    pub watch: Option<String>,
    pub keys: JsonKeys,
}

impl Form {
    /// The watch that the keys describe, whatever else the file holds. It needs no name or question yet.
    pub fn resolve(mut self, site: &Site) -> Result<WatchSpec, Error> {
        self.keys.insert("name".to_owned(), "trial".into());
        if self.keys.get("ask").is_none_or(Value::is_null) {
            self.keys.insert("ask".to_owned(), "?".into());
        }
        let mut draft = Draft::blank(site.config_path().as_deref())?;
        draft.set_watch(None, to_toml(self.keys, &WATCH)?)?;
        let spec = draft.check()?.watches.pop().ok_or_else(|| Error::invalid("the keys make no watch"))?;
        let running = site.running(self.watch.as_deref());
        let target = running.iter().fold(spec.target, |target, running| target.unmasked_by(&running.target));
        Ok(WatchSpec { target, ..spec })
    }
}

/// A watch's keys, with null for each that has its default.
pub fn of_watch(spec: &WatchSpec) -> JsonKeys {
    let task = spec.named_task.map_or(proto::Task::Unspecified, Into::into).into();
    let status =
        json::watch_status(&proto::WatchStatus { watch: Some(spec.into()), task, ..Default::default() });
    let defaults = json!({
        "every": "1s", "task": "unspecified", "type": "text", "choices": [], "ignore": [], "gate": "auto", "focus": "all",
        "settle": "0s", "tiles": true, "paused": false,
    });
    let time = |time: Duration| humantime::format_duration(time).to_string().into();
    let value = |key| match (key, &status[key]) {
        ("every", _) => time(spec.every),
        ("settle", _) => time(spec.settle),
        ("schema", schema) if !schema.is_null() => schema.to_string().into(),
        // JavaScript sends 5.0 back as 5.
        (_, number) if number.is_f64() => {
            number.as_f64().map(|it| it.to_string()).and_then(|it| it.parse().ok()).unwrap_or_default()
        }
        (_, other) => other.clone(),
    };
    let or_null = |key| Some(value(key)).filter(|value: &Value| *value != defaults[key]).unwrap_or_default();
    WATCH.into_iter().map(|key| (key.to_owned(), or_null(key))).collect()
}

/// Puts back the password of a video that the page has only in its masked form.
pub fn unmask(keys: &mut JsonKeys, running: &WatchSpec) {
    if let (Some(video), Target::Video(known @ Video::Stream(url))) = (keys.get_mut("video"), &running.target)
        && *video == known.to_string()
    {
        *video = url.reveal().into();
    }
}

/// The keys in the order of `allowed`. Any other is refused.
pub fn to_toml(mut keys: JsonKeys, allowed: &[&'static str]) -> Result<Keys, Error> {
    let convert = |&key: &&'static str| match keys.remove(key)? {
        Value::Null => Some(Ok((key, None))),
        value => Some(
            toml(&value)
                .map(|value| (key, Some(value)))
                .ok_or_else(|| KeyError::new(key, "takes no such value")),
        ),
    };
    let converted = allowed.iter().filter_map(convert).collect::<Result<_, _>>()?;
    match keys.keys().next() {
        Some(other) => Err(Error::invalid(format!("the page cannot set {other:?}: edit the config file"))),
        None => Ok(converted),
    }
}

fn toml(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::String(text) => Some(text.as_str().into()),
        Value::Bool(truth) => Some((*truth).into()),
        Value::Array(items) => items.iter().map(toml).collect(),
        other => other.as_i64().map(Into::into).or(other.as_f64().map(Into::into)),
    }
}
