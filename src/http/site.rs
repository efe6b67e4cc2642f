//! What the handlers on one port share.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::tokens::Tokens;
use crate::{config::WebSettings, daemon::Handle};

pub struct Site {
    pub daemon: Handle,
    pub port: u16,
    pub settings: watch::Receiver<WebSettings>,
    pub tokens: Arc<Tokens>,
    /// Cancelled when the server leaves this port.
    pub closing: CancellationToken,
}
