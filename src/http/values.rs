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

use super::{error::Reply, site::Site};
use crate::{
    proto::{Reading, event::Kind},
    wire::{self, json},
};

pub async fn events(State(site): State<Arc<Site>>) -> Reply<impl IntoResponse> {
    let events = wire::live(site.daemon.bus.subscribe(&[])?, site.daemon.infer.clone())
        .filter_map(|event| future::ready(event.kind.and_then(values_only)))
        .map(|event| Ok::<_, Infallible>(Event::default().data(json::event(&event).to_string())));
    Ok(Sse::new(events.take_until(site.closing.clone().cancelled_owned())))
}

/// Drops the titles of windows, and every message, since one may hold a title or a path.
fn values_only(event: Kind) -> Option<Kind> {
    match event {
        Kind::Reading(reading) => {
            Some(Kind::Reading(Reading { title: String::new(), app: String::new(), ..reading }))
        }
        Kind::Changed(_) | Kind::Removed(_) | Kind::Heartbeat(_) => Some(event),
        Kind::Capture(mut change) => {
            change.capture.iter_mut().for_each(|capture| capture.message.clear());
            Some(Kind::Capture(change))
        }
        _ => None,
    }
}
