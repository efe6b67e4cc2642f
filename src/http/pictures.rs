//! Pixels, for the page alone. They are PNG, so that a picked colour is exact.

use std::sync::Arc;

use axum::{
    extract::{Query, State},
    http::header::CONTENT_TYPE,
    response::IntoResponse,
};
use serde::Deserialize;
use tokio::task;

use super::{error::Reply, site::Site};
use crate::{
    daemon::Error,
    picture::{Filter, Picture},
    spec::{DisplayKey, WatchKeys},
};

/// The largest crop that is sent as it is: twice a card's picture, for dense displays.
const THUMBNAIL: (u32, u32) = (480, 160);

#[derive(Deserialize)]
pub struct Source {
    window: Option<String>,
    display: Option<String>,
}

pub async fn source(State(site): State<Arc<Site>>, Query(source): Query<Source>) -> Reply<impl IntoResponse> {
    let keys = WatchKeys {
        window: source.window,
        display: source.display.map(DisplayKey::Name),
        ..WatchKeys::default()
    };
    let picture = site.daemon.view(&keys.target()?, None).await?.crop.picture;
    png(move || picture).await
}

#[derive(Deserialize)]
pub struct Named {
    watch: String,
}

pub async fn crop(State(site): State<Arc<Site>>, Query(named): Query<Named>) -> Reply<impl IntoResponse> {
    let crop = site.daemon.watches.crop(&named.watch).await?.picture;
    let small = crop.width() <= THUMBNAIL.0 && crop.height() <= THUMBNAIL.1;
    png(move || if small { crop } else { crop.fit(THUMBNAIL, Filter::Bilinear) }).await
}

async fn png(picture: impl FnOnce() -> Picture + Send + 'static) -> Reply<impl IntoResponse> {
    let file = task::spawn_blocking(|| picture().to_png()).await?;
    Ok(([(CONTENT_TYPE, "image/png")], file.map_err(|error| Error::Internal(error.to_string()))?))
}
