//! Correcting a misreading, which teaches the watch.

use std::sync::Arc;

use axum::{Json, extract::State, response::IntoResponse};
use serde::Deserialize;

use super::{
    error::Reply,
    pictures::{self, Named},
    site::Site,
};
use crate::daemon::Error;

/// Keeps the watch's picture as it is now, and sends it with its number in the header `picture`.
pub async fn freeze(State(site): State<Arc<Site>>, Json(named): Json<Named>) -> Reply<impl IntoResponse> {
    let (number, picture) = (rand::random(), site.daemon.watches.crop(&named.watch).await?.picture);
    *site.misread.lock() = Some((number, picture.clone()));
    Ok(([("picture", number.to_string())], pictures::png(move || picture).await?))
}

#[derive(Deserialize)]
pub struct Lesson {
    watch: String,
    picture: u32,
    text: String,
}

pub async fn teach(State(site): State<Arc<Site>>, Json(lesson): Json<Lesson>) -> Reply<()> {
    let kept = site.misread.lock().clone().filter(|(number, _)| *number == lesson.picture);
    let (_, picture) = kept
        .ok_or_else(|| Error::Precondition("the picture has gone; start the correction again".to_owned()))?;
    site.daemon.teach(&lesson.watch, Some(picture), lesson.text).await?;
    Ok(())
}
