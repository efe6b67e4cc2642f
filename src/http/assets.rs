//! The page's files, which are built into the binary.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE},
    response::{Html, IntoResponse},
    routing::get,
};
use tokio::{fs::File, io::AsyncReadExt};

use super::{error::Reply, guard::OVERLAY_POLICY, site::Site};
use crate::{daemon::Error, limits};

const CSS: &str = "text/css; charset=utf-8";

macro_rules! files {
    ($($media_type:expr => [$($name:literal),* $(,)?]),* $(,)?) => {
        &[$($((concat!("/", $name), $media_type, include_str!(concat!("static/", $name)))),*),*]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "image/svg+xml" => ["icon.svg"],
    CSS => ["base.css", "cards.css", "dialogs.css", "editor.css", "overlay.css"],
    "text/javascript; charset=utf-8" => [
        "alerts.js", "api.js", "card.js", "correction.js", "crop.js", "dom.js", "editor.js", "fields.js", "format.js",
        "live.js", "loupe.js", "main.js", "notices.js", "outlines.js", "overlay.js", "past.js", "plot.js", "problems.js",
        "region.js", "share.js", "source.js", "stage.js", "trial.js",
    ],
};

/// The routes that need no token, as their files are the same for everyone.
pub fn public() -> Router<Arc<Site>> {
    let page = Router::new().route("/", get(Html(include_str!("static/index.html"))));
    FILES.iter().fold(page, |router, &(path, media_type, text)| {
        router.route(path, get(([(CONTENT_TYPE, media_type)], text)))
    })
}

pub async fn overlay() -> impl IntoResponse {
    ([(CONTENT_SECURITY_POLICY, OVERLAY_POLICY)], Html(include_str!("static/overlay.html")))
}

/// The user's style sheet. It is read each time, so that refreshing an overlay shows an edit.
pub async fn custom_css(State(site): State<Arc<Site>>) -> Reply<impl IntoResponse> {
    let mut bytes = Vec::new();
    let path = site.settings.borrow().overlay_css.clone();
    if let Some(path) = path {
        let most = limits::STYLE_BYTES.most as u64;
        let read = async { File::open(&path).await?.take(most + 1).read_to_end(&mut bytes).await };
        read.await.map_err(|cause| {
            tracing::warn!("cannot read {}: {cause}", path.display());
            Error::invalid(format!("cannot read the file that `overlay_css` names: {cause}"))
        })?;
        limits::STYLE_BYTES.check(bytes.len())?;
    }
    Ok(([(CONTENT_TYPE, CSS)], bytes))
}
