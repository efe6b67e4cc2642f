//! Saving, pausing and removing a watch.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde::Deserialize;
use serde_json::Value;

use super::{
    error::Reply,
    keys::{self, Form},
    site::Site,
};
use crate::{
    config::Draft,
    read::Memory,
    spec::{KeyError, WatchSpec},
};

/// Makes the file say what the form says. Only the keys in which they differ are written.
pub async fn save(State(site): State<Arc<Site>>, Json(Form { watch, mut keys }): Json<Form>) -> Reply<()> {
    let name = keys.get("name").and_then(Value::as_str).unwrap_or_default().trim().to_owned();
    let is_renamed = watch.as_ref() != Some(&name);
    if is_renamed && site.running(Some(&name)).is_some() {
        return Err(KeyError::new("name", "another watch has it").into());
    }
    let running = site.running(watch.as_deref());
    // The watch may have been paused or resumed since the editor opened.
    keys.insert("paused".to_owned(), running.as_ref().and_then(|it| it.paused.then_some(true)).into());

    let (old_name, was_running) = (watch.clone(), running.clone());
    let saving = site.with_config(move |mut draft| {
        let saved = saved_watch(&draft, old_name.as_deref());
        let unchanged = saved.as_ref().map(keys::of_watch).unwrap_or_default();
        let has_other_source =
            was_running.as_ref().map(|it| &it.target) != saved.as_ref().map(|it| &it.target);
        keys.retain(|key, value| unchanged.get(key) != Some(value) || key == "video" && has_other_source);
        was_running.inspect(|running| keys::unmask(&mut keys, running));
        draft.set_watch(saved.as_ref().map(|it| it.name.as_str()), keys::to_toml(keys, &keys::WATCH)?)?;
        Ok(draft.save()?)
    });
    let spec = saving.await?.watches.into_iter().find(|watch| watch.name == name);
    match (running, spec) {
        (Some(old), _) if is_renamed => {
            _ = site.daemon.watches.remove(&old.name);
            Memory::rename(&old.name, &name)?;
        }
        // A reload leaves alone a watch that a client has changed, unless the file has changed it too.
        (Some(_), Some(spec)) => _ = site.daemon.watches.change(spec)?,
        _ => {}
    }
    Ok(())
}

#[derive(Deserialize)]
pub struct Pause {
    watch: String,
    paused: bool,
}

/// The watch pauses even if the file cannot be written, since the user may want it to stop looking.
pub async fn pause(State(site): State<Arc<Site>>, Json(Pause { watch, paused }): Json<Pause>) -> Reply<()> {
    if !site.daemon.watches.set_paused(&watch, paused)?.from_file {
        return Ok(());
    }
    let saving = site.with_config(move |mut draft| {
        if saved_watch(&draft, Some(&watch)).is_some_and(|saved| saved.paused != paused) {
            draft.set_watch(Some(&watch), vec![("paused", paused.then(|| true.into()))])?;
            draft.save()?;
        }
        Ok(())
    });
    Ok(saving.await?)
}

#[derive(Deserialize)]
pub struct Removal {
    watch: String,
}

pub async fn remove(State(site): State<Arc<Site>>, Json(Removal { watch }): Json<Removal>) -> Reply<()> {
    let name = watch.clone();
    let saving = site.with_config(move |mut draft| {
        if saved_watch(&draft, Some(&name)).is_some() {
            draft.remove_watch(&name)?;
            draft.save()?;
        }
        Ok(())
    });
    saving.await?;
    // A reload may have come first.
    _ = site.daemon.watches.remove(&watch);
    Ok(())
}

/// The watch as the file has it. The built-in one and those that clients added are not there.
fn saved_watch(draft: &Draft, name: Option<&str>) -> Option<WatchSpec> {
    draft.saved.watches.iter().find(|watch| Some(watch.name.as_str()) == name).cloned()
}
