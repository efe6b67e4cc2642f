//! Past readings, as a page of a table or as CSV.

use std::sync::Arc;

use axum::{
    Json,
    body::Body,
    extract::{Query, State},
    http::header::CONTENT_TYPE,
    response::IntoResponse,
};
use futures::{StreamExt, future, stream};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{error::Reply, site::Site};
use crate::{
    sink::{self, HistoryError},
    spec::Reading,
    wire::csv,
};

const PAGE: usize = 100;

#[derive(Deserialize)]
pub struct Filter {
    watch: Option<String>,
    words: Option<String>,
    /// In milliseconds since 1970.
    since: Option<i64>,
    until: Option<i64>,
    before_id: Option<u64>,
}

impl From<Filter> for sink::Query {
    fn from(Filter { watch, words, since, until, before_id }: Filter) -> Self {
        let time = |milliseconds: Option<i64>| Timestamp::from_millisecond(milliseconds?).ok();
        let (watches, words) = (watch.into_iter().collect(), words.unwrap_or_default());
        Self { watches, words, since: time(since), until: time(until), before_id, ..Self::default() }
    }
}

pub async fn page(State(site): State<Arc<Site>>, Query(filter): Query<Filter>) -> Reply<Json<Value>> {
    let query = sink::Query { limit: PAGE, newest_first: true, ..filter.into() };
    Ok(Json(site.daemon.sinks.history.query(query).await?.iter().map(Reading::to_json).collect()))
}

/// All the readings that pass, oldest first. They are read a page at a time, as the browser takes them.
pub async fn table(State(site): State<Arc<Site>>, Query(filter): Query<Filter>) -> Reply<impl IntoResponse> {
    let (history, query) = (site.daemon.sinks.history.clone(), sink::Query::from(filter));
    // The first page is read here, so that a refusal gets its own status code.
    let first = history.query(query.clone()).await?;
    let rows = stream::try_unfold(first, move |page| {
        let (history, query) = (history.clone(), query.clone());
        async move {
            let Some(last) = page.last() else { return Ok::<_, HistoryError>(None) };
            let rows: String =
                page.iter().map(|reading| csv::row(&csv::COLUMNS, &reading.to_json())).collect();
            let is_last = page.len() < query.limit;
            let next = if is_last {
                Vec::new()
            } else {
                history.query(sink::Query { after_id: last.id, ..query }).await?
            };
            Ok(Some((rows, next)))
        }
    });
    let body = stream::once(future::ok(csv::header(&csv::COLUMNS))).chain(rows);
    Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8")], Body::from_stream(body)))
}
