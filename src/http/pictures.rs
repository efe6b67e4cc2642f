//! Pixels, for the page alone. They are PNG, so that a picked colour is exact.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Query, State},
    http::header::CONTENT_TYPE,
    response::IntoResponse,
};
use serde::Deserialize;
use tokio::task;

use super::{error::Reply, keys::Form, site::Site};
use crate::{
    capture::Crop,
    daemon::Error,
    picture::{Filter, Picture},
};

/// The largest crop that is sent as it is: twice a card's picture, for dense displays.
const THUMBNAIL: (u32, u32) = (480, 160);

/// All of the form's source. The header `scale` gives its pixels to a point.
pub async fn source(State(site): State<Arc<Site>>, Json(form): Json<Form>) -> Reply<impl IntoResponse> {
    let Crop { picture, placement, .. } = site.daemon.view(&form.resolve(&site)?.target, None).await?.crop;
    Ok(([("scale", placement.scale.to_string())], png(move || picture).await?))
}

#[derive(Deserialize)]
pub struct Named {
    pub watch: String,
}

pub async fn crop(State(site): State<Arc<Site>>, Query(named): Query<Named>) -> Reply<impl IntoResponse> {
    let crop = site.daemon.watches.crop(&named.watch).await?.picture;
    let small = crop.width() <= THUMBNAIL.0 && crop.height() <= THUMBNAIL.1;
    png(move || if small { crop } else { crop.fit(THUMBNAIL, Filter::Bilinear) }).await
}

pub async fn png(picture: impl FnOnce() -> Picture + Send + 'static) -> Reply<impl IntoResponse> {
    let file = task::spawn_blocking(|| picture().to_png()).await?;
    Ok(([(CONTENT_TYPE, "image/png")], file.map_err(|error| Error::Internal(error.to_string()))?))
}
