//! The event stream as Server-Sent Events, with nothing in it but what an overlay may know.

use std::{convert::Infallible, sync::Arc};

use axum::{
    extract::State,
    response::{
        IntoResponse,
        sse::{Event, Sse},
    },
};
use futures::{StreamExt, future};
use tonic::Request;

use super::{Reply, Site};
use crate::{
    json,
    proto::{self, event::Kind},
    serve::glanced_server::Glanced,
};

pub async fn events(State(site): State<Arc<Site>>) -> Reply<impl IntoResponse> {
    let everything = proto::SubscribeRequest::default();
    let events = site.service.subscribe(Request::new(everything)).await?.into_inner();
    let events = events
        .filter_map(|event| future::ready(event.ok().and_then(|event| values_only(event.kind?))))
        .map(|event| Ok::<_, Infallible>(Event::default().data(json::event(&event).to_string())));
    Ok(Sse::new(events.take_until(site.closing.clone().cancelled_owned())))
}

/// A message may hold a path, or the titles of windows that nobody watches.
fn values_only(event: Kind) -> Option<Kind> {
    match event {
        Kind::Reading(_) | Kind::Changed(_) | Kind::Removed(_) | Kind::Heartbeat(_) => Some(event),
        Kind::Capture(mut change) => {
            change.capture.iter_mut().for_each(|capture| capture.message.clear());
            Some(Kind::Capture(change))
        }
        _ => None,
    }
}
