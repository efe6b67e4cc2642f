//! Posts a reading to a URL, and retries the failures that may pass.

use std::{net::IpAddr, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use jiff::Timestamp;
use reqwest::{
    Client, StatusCode, Url,
    header::{CONTENT_TYPE, RETRY_AFTER},
    redirect::Policy,
};
use tokio::{sync::OnceCell, time::timeout};

use super::config::Webhook;
use crate::retry_after;

/// The wait before the first retry. Each later one is twice the last.
const FIRST_WAIT: Duration = Duration::from_secs(1);
/// A server that asks for a longer wait gets no retry, as later firings wait behind this one.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// No message holds the URL, a header's value, or anything that the other side sent.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{0}")]
    Header(String),
    #[error("no answer came within {}; `timeout` allows longer", humantime::format_duration(*.0))]
    TimedOut(Duration),
    #[error("{0}")]
    Unreachable(String),
    #[error("the server answered {0}; redirects are not followed, so give the final URL")]
    Redirected(StatusCode),
    #[error("the server answered {status}")]
    Refused { status: StatusCode, retry_after: Duration },
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(anyhow::Error::from(error.without_url()).root_cause().to_string())
    }
}

impl Failure {
    /// The shortest wait before another try, or `None` if another would not help.
    fn least_wait(&self) -> Option<Duration> {
        match *self {
            Self::TimedOut(_) | Self::Unreachable(_) => Some(Duration::ZERO),
            Self::Refused { status, retry_after } => {
                let busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
                ((busy || status.is_server_error()) && retry_after <= LONGEST_WAIT).then_some(retry_after)
            }
            Self::Header(_) | Self::Redirected(_) => None,
        }
    }
}

/// Made when first needed, as it loads the system's certificates.
pub(super) type LazyClient = OnceCell<Client>;

/// `limit` is for each try. `may_retry` hears of each failure that has a retry left, and can refuse it.
pub(super) async fn deliver(
    client: &LazyClient,
    webhook: &Webhook,
    line: &str,
    limit: Duration,
    may_retry: impl Fn(String) -> bool,
) -> Result<(), Failure> {
    let attempt = || async {
        timeout(limit, post(client, webhook, line)).await.unwrap_or(Err(Failure::TimedOut(limit)))
    };
    let backoff = ExponentialBuilder::new()
        .with_min_delay(FIRST_WAIT)
        .with_max_delay(LONGEST_WAIT)
        .with_max_times(webhook.retries);
    let wait = |failure: &Failure, planned: Option<Duration>| {
        Some(planned?.max(failure.least_wait()?)).filter(|_| may_retry(failure.to_string()))
    };
    attempt.retry(backoff).adjust(wait).await
}

async fn post(client: &LazyClient, webhook: &Webhook, line: &str) -> Result<(), Failure> {
    let headers = webhook.headers.expand().map_err(Failure::Header)?;
    let client = client.get_or_try_init(|| async { client_for(&webhook.url) }).await?;
    let request = client.post(webhook.url.clone()).header(CONTENT_TYPE, "application/json").headers(headers);
    let response = request.body(line.to_owned()).send().await?;
    match response.status() {
        status if status.is_success() => Ok(()),
        status if status.is_redirection() => Err(Failure::Redirected(status)),
        status => {
            let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
            let asked = header.and_then(|header| retry_after::parse(header, Timestamp::now()));
            Err(Failure::Refused { status, retry_after: asked.unwrap_or_default() })
        }
    }
}

fn client_for(url: &Url) -> reqwest::Result<Client> {
    let builder = Client::builder()
        .user_agent(concat!("glanced/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        // Firings are far apart, and a connection that the server closed meanwhile would cost a try.
        .pool_max_idle_per_host(0)
        .tls_built_in_root_certs(url.scheme() == "https");
    // What is meant for this machine must not leave it through a proxy.
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    if local { builder.no_proxy().build() } else { builder.build() }
}
