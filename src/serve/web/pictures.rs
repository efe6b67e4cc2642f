//! Pixels, for the page alone. They are PNG, so that a picked colour is exact.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use axum::{
    extract::{Query, State},
    http::header::CONTENT_TYPE,
    response::IntoResponse,
};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::{task, time::sleep};

use super::{Reply, Site};
use crate::{
    capture::Target,
    config::{RawDisplay, RawWatch},
    picture::{Filter, Picture, Rect},
    serve::error::Failure,
    watch::{Camera, WatchError, Watches},
};

/// Twice a card's picture, for dense displays.
const THUMBNAIL: (u32, u32) = (480, 160);
const LINGER: Duration = Duration::from_secs(5);

/// Keeps the editor's source open from one picture to the next. Opening one is slow, and a covered
/// window draws itself only after that.
#[derive(Default)]
pub struct Viewfinder(Mutex<(Target, Weak<Camera>)>);

impl Viewfinder {
    fn camera(&self, watches: &Watches, target: &Target) -> Result<Arc<Camera>, WatchError> {
        let mut last = self.0.lock();
        let camera = match last.1.upgrade().filter(|_| last.0 == *target) {
            Some(camera) => camera,
            None => Arc::new(watches.camera(target)?),
        };
        *last = (target.clone(), Arc::downgrade(&camera));
        let held = camera.clone();
        tokio::spawn(async move {
            sleep(LINGER).await;
            drop(held);
        });
        Ok(camera)
    }
}

impl Site {
    pub(super) async fn look(&self, target: &Target, rect: Option<Rect>) -> Result<Picture, Failure> {
        self.service.check_configured()?;
        let camera = self.viewfinder.camera(&self.service.watches, target)?;
        Ok(camera.picture(rect).await?)
    }
}

#[derive(Deserialize)]
pub struct Source {
    window: Option<String>,
    display: Option<String>,
}

pub async fn source(State(site): State<Arc<Site>>, Query(source): Query<Source>) -> Reply<impl IntoResponse> {
    let raw = RawWatch {
        window: source.window,
        display: source.display.map(RawDisplay::Name),
        ..RawWatch::default()
    };
    let picture = site.look(&raw.target()?, None).await?;
    png(move || picture).await
}

#[derive(Deserialize)]
pub struct Named {
    watch: String,
}

pub async fn crop(State(site): State<Arc<Site>>, Query(named): Query<Named>) -> Reply<impl IntoResponse> {
    let crop = site.service.watches.crop(&named.watch).await?;
    let small = crop.width() <= THUMBNAIL.0 && crop.height() <= THUMBNAIL.1;
    png(move || if small { crop } else { crop.fit(THUMBNAIL, Filter::Bilinear) }).await
}

async fn png(picture: impl FnOnce() -> Picture + Send + 'static) -> Reply<impl IntoResponse> {
    let file = task::spawn_blocking(|| picture().to_png()).await?;
    Ok(([(CONTENT_TYPE, "image/png")], file.map_err(|error| tonic::Status::internal(error.to_string()))?))
}
