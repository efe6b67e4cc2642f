//! Trying and saving what the page's editor holds. A save takes effect as any other does: the
//! daemon notices the file, and reloads it.

use std::sync::Arc;

use axum::{Json, extract::State};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::{task, time::Instant};

use super::{error::Reply, site::Site};
use crate::{
    config::{Edit, EditError, EditedConfig, Keys},
    daemon::{Error, View},
    events::WatchError,
    infer::{Origin, Request},
    read::ValueReader,
    spec::{KeyError, ServedBy, milliseconds},
};

/// All that the page may set, in the order of a new watch.
const KEYS: [&str; 9] =
    ["name", "window", "display", "rect", "every", "ask", "type", "choices", "text_color"];

/// Held from reading the file to replacing it, so that no save undoes another.
static SAVING: Mutex<()> = Mutex::new(());

#[derive(Deserialize)]
pub struct Change {
    /// None for a new watch.
    watch: Option<String>,
    /// Null takes a key out.
    keys: Map<String, Value>,
}

impl Change {
    fn edit(mut self) -> Result<Edit, Error> {
        let mut keys = Keys::new();
        for key in KEYS {
            match self.keys.remove(key) {
                None => {}
                Some(Value::Null) => keys.push((key, None)),
                Some(value) => {
                    let value = toml(&value).ok_or_else(|| KeyError::new(key, "takes no such value"))?;
                    keys.push((key, Some(value)));
                }
            }
        }
        if let Some(other) = self.keys.keys().next() {
            return Err(Error::invalid(format!("the page cannot set {other:?}: edit the config file")));
        }
        Ok(match self.watch {
            Some(name) => Edit::ChangeWatch(name, keys),
            None => Edit::AddWatch(keys),
        })
    }
}

fn toml(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::String(text) => Some(text.as_str().into()),
        Value::Array(items) => items.iter().map(toml).collect(),
        other => other.as_i64().map(Into::into),
    }
}

/// Answers as the watch would once saved, with those of its keys that only the file has.
pub async fn trial(State(site): State<Arc<Site>>, Json(mut change): Json<Change>) -> Reply<Json<Value>> {
    let started = Instant::now();
    // A new watch can be tried before it has a name.
    let name = change.watch.clone().unwrap_or_else(|| format!("trial {}", rand::random::<u64>()));
    change.keys.insert("name".to_owned(), name.as_str().into());
    let (path, edit) = (site.daemon.status().borrow().config_path.clone(), change.edit()?);
    let edited = task::spawn_blocking(move || EditedConfig::new(path.as_deref(), edit)).await??;
    let config = edited.config.watches.into_iter().find(|watch| watch.name == name);
    let config = config.ok_or(WatchError::Unknown { name, near_miss: None })?;
    let View { crop, scene, memory, .. } = site.daemon.view(&config.target, config.rect).await?;
    let request = Request { scene, ..Request::of_watch(&config, crop.picture, Origin::Ask) };
    let answer = match config.finds_rect {
        true => {
            site.daemon
                .reader
                .find(request, &memory, true)
                .await?
                .ok_or(Error::invalid("the value is not in sight"))?
                .answer
        }
        false => site.daemon.reader.answer(request).await?,
    };
    Ok(Json(json!({
        "value": answer.value,
        "text": answer.text,
        "confidence": answer.confidence,
        "cached": answer.served_by == ServedBy::Cache,
        "total_ms": milliseconds(started.elapsed()),
    })))
}

pub async fn save(State(site): State<Arc<Site>>, Json(change): Json<Change>) -> Reply<()> {
    // The reload would replace a client's watch of the same name without a word.
    if let Some(name) = change.keys.get("name").and_then(Value::as_str).map(str::trim)
        && site.daemon.bus.status_of(name).is_ok_and(|running| !running.from_file)
    {
        return Err(WatchError::Exists(name.to_owned()).into());
    }
    write(&site, change.edit()?).await
}

#[derive(Deserialize)]
pub struct Removal {
    watch: String,
}

pub async fn remove(State(site): State<Arc<Site>>, Json(removal): Json<Removal>) -> Reply<()> {
    write(&site, Edit::RemoveWatch(removal.watch)).await
}

pub async fn keep_port(State(site): State<Arc<Site>>) -> Reply<()> {
    write(&site, Edit::SetWebPort(site.port)).await
}

async fn write(site: &Site, edit: Edit) -> Reply<()> {
    let path = site.daemon.status().borrow().config_path.clone();
    let save = move || -> Result<(), EditError> {
        let _alone = SAVING.lock();
        EditedConfig::new(path.as_deref(), edit)?.save()
    };
    Ok(task::spawn_blocking(save).await??)
}
