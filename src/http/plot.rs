//! A watch's plot: its picture, and the values that the page shows under the pointer.

mod chart;

use std::sync::Arc;

use axum::{Json, extract::State};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use self::chart::Chart;
use super::{error::Reply, site::Site};
use crate::{
    daemon::Error,
    events::CaptureState,
    sink::{Point, Span},
    value::Kind,
};

/// A young watch's plot starts at its first reading, but covers no less than this many milliseconds.
const SHORTEST: i64 = 10_000;
/// The longest text that is shown for a point.
const LABEL_CHARACTERS: usize = 200;

#[derive(Deserialize)]
pub struct Wanted {
    watch: String,
    seconds: u32,
    width: u32,
    /// What the page has seen itself, which is all there is while the history is off.
    seen: Vec<Point>,
}

pub async fn serve(State(site): State<Arc<Site>>, Json(wanted): Json<Wanted>) -> Reply<Json<Value>> {
    let status = site.daemon.bus.status_of(&wanted.watch)?;
    let (now, width) = (Timestamp::now().as_millisecond(), wanted.width.clamp(100, 2000));
    let span = |start| Span {
        watch: status.spec.name.clone(),
        ask: status.spec.question.text.clone(),
        times: (start, now),
        is_live: status.capture == CaptureState::Live && status.error.is_none(),
        parts: width,
    };
    let start_of = |points: &[Point], start: i64| {
        points.iter().find(|it| !it.1.is_null()).map_or(start, |it| it.0.max(start))
    };
    let (history, earliest) = (&site.daemon.sinks.history, now - 1000 * i64::from(wanted.seconds));
    let mut points = history.series(span(earliest)).await.unwrap_or_default();
    let mut start = start_of(&points, earliest).min(now - SHORTEST);
    if points.is_empty() {
        points = wanted.seen;
        points.retain(|point| (0..=now).contains(&point.0));
        start = start_of(&points, earliest).min(now - SHORTEST);
    } else if start - earliest > now - start {
        // Most of the parts were empty, so the rest can be finer.
        points = history.series(span(start - 1)).await?;
    }
    let is_clock = matches!(status.spec.question.kind, Kind::Duration(_));
    let draw = move || {
        let chart = Chart::draw(&points, (start, now), width, is_clock)?;
        let label = |(time, value): Point| match value {
            Value::String(text) => (time, text.chars().take(LABEL_CHARACTERS).collect::<String>().into()),
            other => (time, other),
        };
        let points: Vec<Point> = points.into_iter().map(label).collect();
        anyhow::Ok(
            json!({"svg": chart.svg, "legend": chart.legend, "edges": chart.edges, "times": [start, now], "points": points}),
        )
    };
    Ok(Json(spawn_blocking(draw).await?.map_err(|error| Error::Internal(error.to_string()))?))
}
