//! The status, sources and history, in JSON for the page.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    extract::{Query, State},
};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{error::Reply, site::Site};
use crate::{
    sink,
    spec::{Reading, timestamp},
    wire::json,
};

/// The most readings in a plot.
const PLOTTED: usize = 2000;
/// How many readings to look through for the one that held at some time. Up to two can be overtaken.
const LOOK_BACK: usize = 3;

pub async fn status(State(site): State<Arc<Site>>) -> Reply<Json<Value>> {
    let mut status = json::status(&(&site.daemon).into(), "");
    status["overlay_token"] = site.tokens.overlay.reveal().into();
    status["lasting_port"] = (site.settings.borrow().port == Some(site.port)).into();
    Ok(Json(status))
}

pub async fn sources(State(site): State<Arc<Site>>) -> Reply<Json<Value>> {
    Ok(Json(json::sources(&site.daemon.sources().await?.into())))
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
    let start = Timestamp::now().checked_sub(Duration::from_secs(span.seconds.into())).ok();
    let newest = |since, until, limit| {
        let watches = vec![span.watch.clone()];
        let query = sink::Query { watches, since, until, limit, newest_first: true, ..Default::default() };
        site.daemon.sinks.history.query(query)
    };
    let mut readings = newest(start, None, PLOTTED).await?;
    if readings.len() < PLOTTED {
        readings.extend(newest(None, start, LOOK_BACK).await?.into_iter().find(|reading| !reading.overtaken));
    }
    readings.retain(|reading| !reading.overtaken);
    let point =
        |reading: &Reading| json!({"captured_at": timestamp(reading.captured_at), "value": reading.value});
    Ok(Json(readings.iter().rev().map(point).collect()))
}

#[derive(Deserialize)]
pub struct Pause {
    watch: String,
    paused: bool,
}

pub async fn pause(State(site): State<Arc<Site>>, Json(Pause { watch, paused }): Json<Pause>) -> Reply<()> {
    site.daemon.watches.set_paused(&watch, paused)?;
    Ok(())
}
