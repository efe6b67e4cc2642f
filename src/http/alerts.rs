//! Triggers, which the page calls alerts. Whoever holds its token must not be able to run a program, or to
//! learn the secrets in a webhook's address and headers.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde_json::{Value, json};

use super::{
    error::Reply,
    keys::{self, JsonKeys},
    rules::{self, Change},
    site::Site,
};
use crate::{
    config::Place,
    daemon::Error,
    sink::{Action, TriggerConfig},
    spec::{KeyError, timestamp},
};

/// The keys that the page may see, and those that it may also set.
const SHOWN: [&str; 8] = ["watch", "above", "below", "equals", "matches", "hold", "cooldown", "notify"];
const SETTABLE: [&str; 9] =
    ["watch", "above", "below", "equals", "matches", "hold", "cooldown", "notify", "post"];

pub async fn list(State(site): State<Arc<Site>>) -> Reply<Json<Value>> {
    let triggers = site.daemon.sinks.triggers.clone();
    let listing = site.with_config(move |draft| {
        let alert = |(index, (config, typed)): (usize, (&TriggerConfig, Value))| {
            let status = triggers.status_of(config).unwrap_or_default();
            json!({
                "index": index,
                "watch": config.watch,
                "keys": SHOWN.iter().map(|&key| (key.to_owned(), typed[key].clone())).collect::<JsonKeys>(),
                "condition": config.condition.to_string(),
                "action": config.action.to_string(),
                "is_locked": matches!(config.action, Action::Run { .. }),
                "fired_at": status.last_fired_at.and_then(timestamp),
                "failed_at": status.last_failed_at.and_then(timestamp),
                "error": status.error,
            })
        };
        let all = draft.saved.triggers.iter().zip(rules::typed(&draft, "trigger")?).enumerate();
        Ok(json!({"revision": rules::revision(&draft), "rules": all.map(alert).collect::<Value>()}))
    });
    Ok(Json(listing.await?))
}

pub async fn save(State(site): State<Arc<Site>>, Json(change): Json<Change>) -> Reply<()> {
    let saving = site.with_config(move |mut draft| {
        change.subject(&draft, &draft.saved.triggers)?.map(check_unlocked).transpose()?;
        let place = Place("trigger", change.index.unwrap_or(draft.saved.triggers.len()));
        let typed = rules::typed(&draft, "trigger")?;
        let typed = typed.get(place.1);
        match change.keys.map(|keys| rules::changed(keys, typed)) {
            None => draft.remove(place)?,
            Some(keys)
                if keys.contains_key("post") && typed.is_some_and(|typed| !typed["headers"].is_null()) =>
            {
                let problem = "this alert sends headers, so only the config file can change where it goes";
                return Err(KeyError::new("post", problem).into());
            }
            Some(keys) => {
                let drops_post = keys.get("post").is_some_and(Value::is_null);
                let retries = drops_post.then_some(("retries", None));
                draft.set(place, keys::to_toml(keys, &SETTABLE)?.into_iter().chain(retries).collect())?;
            }
        }
        Ok(draft.save().map(drop)?)
    });
    Ok(saving.await?)
}

/// Fires an alert with its watch's last reading.
pub async fn test(State(site): State<Arc<Site>>, Json(change): Json<Change>) -> Reply<()> {
    let config =
        site.with_config(move |draft| Ok(change.subject(&draft, &draft.saved.triggers)?.cloned())).await?;
    let config = config.ok_or_else(|| Error::invalid("name an alert"))?;
    check_unlocked(&config)?;
    let not_yet = |why: &str| Error::Precondition(why.to_owned());
    let reading = site
        .daemon
        .bus
        .status_of(&config.watch)?
        .reading
        .ok_or_else(|| not_yet("the watch has no reading to send yet"))?;
    let has_fired = site.daemon.sinks.triggers.fire(&config, &reading);
    Ok(has_fired
        .then_some(())
        .ok_or_else(|| not_yet("the alert is not running yet; try again in a moment"))?)
}

fn check_unlocked(trigger: &TriggerConfig) -> Result<(), Error> {
    match trigger.action {
        Action::Run { .. } => {
            Err(Error::invalid("an alert that runs a program is changed only in the config file"))
        }
        Action::Post(_) | Action::Notify => Ok(()),
    }
}
