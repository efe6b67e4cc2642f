//! The RPCs that the page needs, in JSON.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use axum::{
    Json,
    extract::{Query, State},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::Request;

use super::{Reply, Site};
use crate::{json, proto, serve::glanced_server::Glanced};

/// The most readings in a plot.
const PLOTTED: u32 = 2000;
/// How many readings to look through for the one that held at some time. Up to two can be overtaken.
const LOOK_BACK: u32 = 3;

pub async fn status(State(site): State<Arc<Site>>) -> Reply<Json<Value>> {
    let status = site.service.get_status(Request::new(proto::GetStatusRequest {})).await?;
    let mut status = json::status(status.get_ref(), "");
    status["overlay_token"] = site.tokens.overlay.reveal().into();
    status["lasting_port"] = (site.service.web.settings().port == Some(site.port)).into();
    Ok(Json(status))
}

pub async fn sources(State(site): State<Arc<Site>>) -> Reply<Json<Value>> {
    let sources = site.service.list_sources(Request::new(proto::ListSourcesRequest {})).await?.into_inner();
    Ok(Json(json!({
        "displays": Value::from_iter(sources.displays.iter().map(json::display)),
        "windows": Value::from_iter(sources.windows.iter().map(json::window)),
        "notes": sources.notes,
    })))
}

#[derive(Deserialize)]
pub struct Span {
    watch: String,
    seconds: u32,
}

/// The newest readings of the span, oldest first, from the one that held when it began.
///
/// Overtaken readings are left out. They are stored after newer ones, and were never the watch's value.
pub async fn history(State(site): State<Arc<Site>>, Query(span): Query<Span>) -> Reply<Json<Value>> {
    let start = SystemTime::now().checked_sub(Duration::from_secs(span.seconds.into())).map(Into::into);
    let newest = |since, until, limit| {
        let watches = vec![span.watch.clone()];
        let query = proto::QueryHistoryRequest {
            watches,
            since,
            until,
            limit,
            newest_first: true,
            ..Default::default()
        };
        site.service.query_history(Request::new(query))
    };
    let mut readings = newest(start, None, PLOTTED).await?.into_inner().readings;
    if readings.len() < PLOTTED as usize {
        let earlier = newest(None, start, LOOK_BACK).await?.into_inner().readings;
        readings.extend(earlier.into_iter().find(|reading| !reading.overtaken));
    }
    readings.retain(|reading| !reading.overtaken);
    let point = |reading: &proto::Reading| json!({"captured_at": json::time(reading.captured_at), "value": json::value(&reading.value)});
    Ok(Json(readings.iter().rev().map(point).collect()))
}

#[derive(Deserialize)]
pub struct Pause {
    watch: String,
    paused: bool,
}

pub async fn pause(State(site): State<Arc<Site>>, Json(Pause { watch, paused }): Json<Pause>) -> Reply<()> {
    site.service.watches.set_paused(&watch, paused)?;
    Ok(())
}
