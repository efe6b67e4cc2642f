//! Mirror files on the page. Whoever holds its token must not be able to overwrite a file of the user's, so the
//! page names a file only within a folder of glanced's own.

use std::{
    fs,
    io::{self, Read},
    sync::Arc,
};

use axum::{Json, extract::State};
use serde_json::{Value, json};

use super::{
    error::Reply,
    keys,
    rules::{self, Change},
    site::Site,
};
use crate::{
    config::Place,
    daemon::Error,
    limits,
    os::paths,
    sink::MirrorConfig,
    spec::{KeyError, timestamp, within},
};

/// How much of a file a test shows.
const SHOWN_BYTES: u64 = 4096;

pub async fn list(State(site): State<Arc<Site>>) -> Reply<Json<Value>> {
    let running = site.daemon.sinks.mirrors.status();
    let listing = site.with_config(move |draft| {
        let mirror = |(index, MirrorConfig { watch, file, stale }): (usize, &MirrorConfig)| {
            let path = file.display().to_string();
            json!({
                "index": index,
                "watch": watch,
                "keys": {"file": path, "stale": stale},
                "written_at": fs::metadata(file).and_then(|it| it.modified()).ok().and_then(timestamp),
                "error": running.iter().find(|status| status.file == path).map_or("", |status| &status.error),
            })
        };
        let all: Value = draft.saved.mirrors.iter().enumerate().map(mirror).collect();
        Ok(json!({"revision": rules::revision(&draft), "rules": all}))
    });
    Ok(Json(listing.await?))
}

pub async fn save(State(site): State<Arc<Site>>, Json(change): Json<Change>) -> Reply<()> {
    let saving = site.with_config(move |mut draft| {
        let is_new = change.subject(&draft, &draft.saved.mirrors)?.is_none();
        let place = Place("mirror", change.index.unwrap_or(draft.saved.mirrors.len()));
        match change.keys {
            None => draft.remove(place)?,
            Some(mut keys) if is_new => {
                let file = own_file(keys.get("file").and_then(Value::as_str).unwrap_or_default())?;
                keys.insert("file".to_owned(), file.into());
                draft.set(place, keys::to_toml(keys, &["watch", "file", "stale"])?)?;
            }
            Some(keys) => draft.set(place, keys::to_toml(keys, &["stale"])?)?,
        }
        Ok(draft.save().map(drop)?)
    });
    Ok(saving.await?)
}

/// What a mirror's file holds now.
pub async fn test(State(site): State<Arc<Site>>, Json(change): Json<Change>) -> Reply<String> {
    let reading = site.with_config(move |draft| {
        let mirror =
            change.subject(&draft, &draft.saved.mirrors)?.ok_or_else(|| Error::invalid("name a mirror"))?;
        let read = || match fs::symlink_metadata(&mirror.file)?.is_file() {
            true => io::read_to_string(fs::File::open(&mirror.file)?.take(SHOWN_BYTES)),
            false => Err(io::Error::other("it is not a plain file")),
        };
        read().map_err(|cause| Error::Precondition(format!("cannot read the file: {cause}")))
    });
    Ok(reading.await?)
}

fn own_file(name: &str) -> Result<String, KeyError> {
    within("file", limits::NAME_BYTES, name.len())?;
    let stem = name.trim().trim_end_matches(".txt");
    if stem.is_empty() || !stem.chars().all(|letter| letter.is_alphanumeric() || " -_".contains(letter)) {
        return Err(KeyError::new("file", "needs a name of letters, digits, spaces, - and _"));
    }
    let file =
        paths::page_mirrors().map_err(|cause| KeyError::new("file", cause))?.join(format!("{stem}.txt"));
    if file.is_symlink() {
        return Err(KeyError::new("file", "is a link to another file; choose another name"));
    }
    Ok(file.display().to_string())
}
