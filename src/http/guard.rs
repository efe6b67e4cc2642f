//! Who may ask, and what a browser may do with the answer.

use std::sync::Arc;

use axum::{
    extract::{ConnectInfo, Query, Request, State},
    http::{
        HeaderMap, HeaderValue, StatusCode,
        header::{CONTENT_SECURITY_POLICY, HOST, ORIGIN, WWW_AUTHENTICATE},
    },
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde::Deserialize;

use super::{peer::Peer, site::Site};
use crate::secret::bearer;

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; \
     img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// OBS adds a source's custom CSS as a `style` element.
pub const OVERLAY_POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; \
     style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src data:; base-uri 'none'; \
     form-action 'none'; frame-ancestors 'none'";

const ALWAYS: [(&str, &str); 4] = [
    // Pixels must not reach the browser's cache on disk.
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub async fn same_origin(request: Request, next: Next) -> Response {
    let mut response = if is_same_origin(request.headers()) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "only glanced's own pages, at 127.0.0.1 or localhost, may ask")
            .into_response()
    };
    let headers = response.headers_mut();
    headers.entry(CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(PAGE_POLICY));
    for (name, value) in ALWAYS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any other name may be a web site's that has been pointed at this machine. The port may differ
/// from ours, as at the far end of a tunnel.
fn is_same_origin(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(HOST).and_then(|host| host.to_str().ok()) else { return false };
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    let own = format!("http://{host}");
    (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost"))
        && port.parse::<u16>().is_ok()
        && headers.get_all(ORIGIN).iter().all(|origin| origin.as_bytes().eq_ignore_ascii_case(own.as_bytes()))
}

pub async fn page_token(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    if site.tokens.page.is(bearer(request.headers())) { next.run(request).await } else { unauthorized() }
}

#[derive(Deserialize)]
struct InQuery {
    token: String,
}

/// A browser source and an `EventSource` can set no header, so the token may be in the query.
pub async fn either_token(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let query = Query::<InQuery>::try_from_uri(request.uri()).ok();
    let offered = query.as_ref().map_or(bearer(request.headers()), |query| query.token.as_str());
    let known = site.tokens.overlay.is(offered) | site.tokens.page.is(offered);
    if known { next.run(request).await } else { unauthorized() }
}

/// Gives the page's token for a ticket.
pub async fn redeem(
    State(site): State<Arc<Site>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    headers: HeaderMap,
) -> Response {
    // On Linux the ticket is on the browser's command line, where every user can read it. This check
    // comes first, so that another user cannot use it up either.
    if cfg!(target_os = "linux") && !peer.is_our_user(site.port).await {
        let advice = "only the daemon's own user may use a ticket: `glanced open --print` gives an address";
        return (StatusCode::FORBIDDEN, advice).into_response();
    }
    if site.tokens.redeem(bearer(&headers)) {
        site.tokens.page.reveal().to_owned().into_response()
    } else {
        unauthorized()
    }
}

fn unauthorized() -> Response {
    let advice = "the token is missing, or does not allow this: `glanced open --print` gives the addresses";
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], advice).into_response()
}
