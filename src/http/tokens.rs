//! The secrets that open the page and the overlays.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::error::WebError;
use crate::{os::paths, secret::Secret};

/// How long a ticket lasts, which is long enough for a browser to start.
const TICKET_LIFE: Duration = Duration::from_secs(120);

pub struct Tokens {
    /// The token that allows everything. It is never stored, and so ends with the daemon.
    pub page: Secret,
    /// The token that reads values and metrics. It outlasts the daemon.
    pub overlay: Secret,
    /// Stands in for the page's token in the address that a browser is started with.
    ticket: Mutex<Option<(Secret, Instant)>>,
}

impl Tokens {
    pub fn load() -> Result<Self, WebError> {
        let file = paths::overlay_token().map_err(WebError::NoPlace)?;
        Secret::lasting(&file).map(Self::with_overlay).map_err(|cause| WebError::Token(file, cause))
    }

    fn with_overlay(overlay: Secret) -> Self {
        Self { page: Secret::random(), overlay, ticket: Mutex::default() }
    }

    /// Issues a ticket, which cancels the last one.
    pub fn new_ticket(&self) -> String {
        self.ticket.lock().insert((Secret::random(), Instant::now())).0.reveal().to_owned()
    }

    /// True once for each ticket.
    pub fn redeem(&self, offered: &str) -> bool {
        let ticket = self.ticket.lock().take_if(|(ticket, _)| ticket.is(offered));
        ticket.is_some_and(|(_, issued)| issued.elapsed() < TICKET_LIFE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_ticket_runs_out() {
        let tokens = Tokens::with_overlay(Secret::random());
        assert!(tokens.redeem(&tokens.new_ticket()));
        let ticket = tokens.new_ticket();
        tokio::time::advance(TICKET_LIFE).await;
        assert!(!tokens.redeem(&ticket));
    }
}
