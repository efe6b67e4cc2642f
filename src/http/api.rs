//! The status and the sources, in JSON for the page.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde_json::{Value, json};

use super::{error::Reply, keys, port::OwnPort, site::Site};
use crate::{
    daemon::Error,
    sink::{Action, TriggerStatus},
    spec::timestamp,
    wire::json,
};

pub async fn status(State(site): State<Arc<Site>>) -> Reply<Json<Value>> {
    let mut status = json::status(&(&site.daemon).into(), "");
    status["overlay_token"] = site.tokens.overlay.reveal().into();
    for watch in status["watches"].as_array_mut().into_iter().flatten() {
        watch["keys"] = site.running(watch["name"].as_str()).map(|spec| keys::of_watch(&spec)).into();
    }
    let notices =
        site.daemon.sinks.triggers.status().into_iter().filter(|it| it.action == Action::Notify.to_string());
    let notice = |it: TriggerStatus| json!({"watch": it.watch, "condition": it.condition, "value": it.last_value, "at": it.last_fired_at.and_then(timestamp)});
    status["notices"] = notices.map(notice).collect();
    Ok(Json(status))
}

pub async fn sources(State(site): State<Arc<Site>>) -> Reply<Json<Value>> {
    let listing = site.daemon.sources().await?;
    let matches = listing.lasting_matches();
    let mut sources = json::sources(&listing.into());
    for (window, lasting) in sources["windows"].as_array_mut().into_iter().flatten().zip(matches) {
        window["match"] = lasting.into();
    }
    Ok(Json(sources))
}

/// Makes this port last, since the page is about to show an overlay's address.
pub async fn share(State(site): State<Arc<Site>>) -> Reply<()> {
    if site.settings.borrow().port != Some(site.port) {
        let kept = OwnPort { port: site.port, is_shared: true }.save();
        kept.map_err(|cause| {
            Error::Precondition(format!(
                "this address ends with the daemon, as its port cannot be stored: {cause}"
            ))
        })?;
    }
    Ok(())
}
