//! The page, the overlays and the metrics: HTTP on loopback, off until it is asked for.

mod alerts;
mod api;
mod assets;
mod correction;
mod editor;
mod error;
mod guard;
mod keys;
mod listener;
mod metrics;
mod mirrors;
mod past;
mod peer;
mod pictures;
mod plot;
mod port;
mod rules;
mod site;
mod tokens;
mod trial;
mod values;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware::{from_fn, from_fn_with_state},
    routing::{get, post},
};
use futures::{
    FutureExt,
    future::{BoxFuture, ready},
};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::{error::WebError, listener::Loopback, peer::Peer, port::OwnPort, site::Site, tokens::Tokens};
use crate::{
    config::{Config, WebSettings},
    daemon::{Error, Frontend, Handle},
    limits, proto,
};

/// Turns the server on and off, and moves it from port to port. It is cheap to clone.
#[derive(Clone)]
pub struct Server(Arc<Mutex<State>>);

struct State {
    daemon: Handle,
    settings: watch::Sender<WebSettings>,
    /// Once a client has asked for the page, it no longer needs a port in the config to stay on.
    asked: bool,
    tokens: Option<Arc<Tokens>>,
    /// The port that is served, until the guard is dropped.
    serving: Option<(u16, DropGuard)>,
}

impl Server {
    pub fn new(daemon: &Handle) -> Self {
        let (daemon, settings) = (daemon.clone(), watch::Sender::default());
        Self(Arc::new(Mutex::new(State { daemon, settings, asked: false, tokens: None, serving: None })))
    }

    /// Turns the server on, and returns its addresses.
    pub fn open_page(&self) -> Result<proto::Page, Error> {
        let mut state = self.0.lock();
        let (port, tokens) = state.turn_on().map_err(|error| Error::Precondition(error.to_string()))?;
        state.asked = true;
        let origin = format!("http://{}:{port}", listener::ADDRESS);
        Ok(proto::Page {
            url: format!("{origin}/#token={}", tokens.page.reveal()),
            single_use_url: format!("{origin}/#ticket={}", tokens.new_ticket()),
            overlay_url: format!("{origin}/overlay?token={}", tokens.overlay.reveal()),
            metrics_url: format!("{origin}/metrics?token={}", tokens.overlay.reveal()),
        })
    }
}

impl Frontend for Server {
    /// If the new port cannot be bound, the old one goes on.
    fn apply(&mut self, config: &Config) -> BoxFuture<'_, Result<(), String>> {
        let mut state = self.0.lock();
        state.settings.send_replace(config.web.clone());
        let is_wanted = config.web.port.is_some() || OwnPort::load().is_some_and(|own| own.is_shared);
        if !is_wanted && !state.asked {
            state.serving = None;
        }
        let turned_on = is_wanted.then(|| state.turn_on()).transpose();
        ready(turned_on.map(drop).map_err(|error| error.to_string())).boxed()
    }

    fn close(&mut self) -> BoxFuture<'_, ()> {
        self.0.lock().serving = None;
        ready(()).boxed()
    }
}

impl State {
    fn turn_on(&mut self) -> Result<(u16, Arc<Tokens>), WebError> {
        let tokens = match &self.tokens {
            Some(tokens) => tokens.clone(),
            None => self.tokens.insert(Arc::new(Tokens::load()?)).clone(),
        };
        if let Some((port, _)) = self.serving
            && self.settings.borrow().port.is_none_or(|wanted| wanted == port)
        {
            return Ok((port, tokens));
        }
        let wanted = self.settings.borrow().port;
        let bound = wanted.map_or_else(OwnPort::bind, Loopback::bind);
        let (listener, port) = bound.map_err(|cause| WebError::Port(wanted.unwrap_or(0), cause))?;
        let closing = CancellationToken::new();
        let site = Site {
            daemon: self.daemon.clone(),
            settings: self.settings.subscribe(),
            port,
            tokens: tokens.clone(),
            closing: closing.clone(),
            misread: Mutex::default(),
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
        .route("/api/share", post(api::share))
        .route("/api/plot", post(plot::serve))
        .route("/api/readings", get(past::page))
        .route("/api/readings.csv", get(past::table))
        .route("/api/picture", post(pictures::source))
        .route("/api/crop", get(pictures::crop))
        .route("/api/misread", post(correction::freeze))
        .route("/api/teach", post(correction::teach))
        .route("/api/outlines", post(trial::outlines))
        .route("/api/find", post(trial::find))
        .route("/api/trial", post(trial::answer))
        .route("/api/save", post(editor::save))
        .route("/api/pause", post(editor::pause))
        .route("/api/remove", post(editor::remove))
        .route("/api/alerts", get(alerts::list).post(alerts::save))
        .route("/api/alerts/test", post(alerts::test))
        .route("/api/mirrors", get(mirrors::list).post(mirrors::save))
        .route("/api/mirrors/test", post(mirrors::test))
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
