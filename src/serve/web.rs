//! The page, the overlays and the metrics: HTTP on loopback, off until it is asked for.

mod api;
mod assets;
mod editor;
mod guard;
mod listener;
mod metrics;
mod peer;
mod pictures;
mod tokens;
mod values;

use std::{io, path::PathBuf, sync::Arc};

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::StatusCode,
    middleware::{from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::{Code, Status};

use self::{listener::Loopback, peer::Peer, pictures::Viewfinder, tokens::Tokens};
use super::{error::Failure, service::Service};
use crate::{config::WebSettings, limits, proto};

#[derive(Debug, thiserror::Error)]
pub enum WebError {
    #[error("cannot serve the page on port {0}: {1}; choose another `port` under [web]")]
    Port(u16, io::Error),
    #[error("cannot find a place for the overlay's token: {0}")]
    NoPlace(io::Error),
    #[error("cannot use the overlay's token in {0}: {1}")]
    Token(PathBuf, io::Error),
}

/// Turns the server on and off, and moves it from port to port.
#[derive(Clone, Default)]
pub struct Web(Arc<Mutex<Switch>>);

#[derive(Default)]
struct Switch {
    settings: WebSettings,
    /// Once a client has asked for the page, it no longer needs a port in the config to stay on.
    asked: bool,
    tokens: Option<Arc<Tokens>>,
    /// The port that is served, until the guard is dropped.
    serving: Option<(u16, DropGuard)>,
}

/// What the handlers on one port share.
struct Site {
    service: Service,
    port: u16,
    tokens: Arc<Tokens>,
    viewfinder: Viewfinder,
    closing: CancellationToken,
}

impl Web {
    /// If the new port cannot be had, the old one goes on.
    pub fn apply(&self, settings: &WebSettings, service: &Service) -> Result<(), WebError> {
        let mut switch = self.0.lock();
        switch.settings = settings.clone();
        if settings.port.is_some() {
            switch.turn_on(service)?;
        } else if !switch.asked {
            switch.serving = None;
        }
        Ok(())
    }

    pub fn open(&self, service: &Service) -> Result<proto::Page, WebError> {
        let mut switch = self.0.lock();
        let (port, tokens) = switch.turn_on(service)?;
        switch.asked = true;
        let origin = format!("http://{}:{port}", listener::ADDRESS);
        Ok(proto::Page {
            url: format!("{origin}/#token={}", tokens.page.reveal()),
            single_use_url: format!("{origin}/#ticket={}", tokens.new_ticket()),
            overlay_url: format!("{origin}/overlay?token={}", tokens.overlay.reveal()),
            metrics_url: format!("{origin}/metrics?token={}", tokens.overlay.reveal()),
        })
    }

    pub fn close(&self) {
        self.0.lock().serving = None;
    }

    fn settings(&self) -> WebSettings {
        self.0.lock().settings.clone()
    }
}

impl Switch {
    fn turn_on(&mut self, service: &Service) -> Result<(u16, Arc<Tokens>), WebError> {
        let tokens = match &self.tokens {
            Some(tokens) => tokens.clone(),
            None => self.tokens.insert(Arc::new(Tokens::load()?)).clone(),
        };
        if let Some((port, _)) = self.serving
            && self.settings.port.is_none_or(|wanted| wanted == port)
        {
            return Ok((port, tokens));
        }
        let wanted = self.settings.port.unwrap_or(0);
        let (listener, port) = Loopback::bind(wanted).map_err(|cause| WebError::Port(wanted, cause))?;
        let closing = CancellationToken::new();
        let site = Site {
            service: service.clone(),
            port,
            tokens: tokens.clone(),
            viewfinder: Viewfinder::default(),
            closing: closing.clone(),
        };
        let server =
            axum::serve(listener, routes(Arc::new(site)).into_make_service_with_connect_info::<Peer>());
        tokio::spawn(server.with_graceful_shutdown(closing.clone().cancelled_owned()).into_future());
        self.serving = Some((port, closing.drop_guard()));
        Ok((port, tokens))
    }
}

fn routes(site: Arc<Site>) -> Router {
    let for_the_page = Router::new()
        .route("/api/status", get(api::status))
        .route("/api/sources", get(api::sources))
        .route("/api/history", get(api::history))
        .route("/api/pause", post(api::pause))
        .route("/api/picture", get(pictures::source))
        .route("/api/crop", get(pictures::crop))
        .route("/api/trial", post(editor::trial))
        .route("/api/save", post(editor::save))
        .route("/api/remove", post(editor::remove))
        .route("/api/keep-port", post(editor::keep_port))
        .route_layer(from_fn_with_state(site.clone(), guard::page_token));
    let for_overlays = Router::new()
        .route("/overlay", get(assets::overlay))
        .route("/custom.css", get(assets::custom_css))
        .route("/events", get(values::events))
        .route("/metrics", get(metrics::serve))
        .route_layer(from_fn_with_state(site.clone(), guard::either_token));
    assets::public()
        .route("/api/token", post(guard::redeem))
        .merge(for_the_page)
        .merge(for_overlays)
        .layer(DefaultBodyLimit::max(limits::WEB_REQUEST_BYTES.most))
        .layer(from_fn(guard::same_origin))
        .with_state(site)
}

/// A failure as HTTP tells it: a status, and the message as plain text.
struct Refusal(Status);

type Reply<T> = Result<T, Refusal>;

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl<E: Into<Failure>> From<E> for Refusal {
    fn from(error: E) -> Self {
        let failure: Failure = error.into();
        Self(failure.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.code() {
            Code::InvalidArgument => StatusCode::BAD_REQUEST,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::AlreadyExists | Code::FailedPrecondition => StatusCode::CONFLICT,
            Code::ResourceExhausted | Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.0.message().to_owned()).into_response()
    }
}
