//! What the handlers on one port share.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{preview::PreviewSource, tokens::Tokens};
use crate::{
    config::WebSettings,
    daemon::{Error, Handle},
    picture::{Picture, Rect},
    spec::Target,
};

pub struct Site {
    pub daemon: Handle,
    pub port: u16,
    pub settings: watch::Receiver<WebSettings>,
    pub tokens: Arc<Tokens>,
    pub preview: PreviewSource,
    /// Cancelled when the server leaves this port.
    pub closing: CancellationToken,
}

impl Site {
    /// A picture of any source, for the editor.
    pub async fn picture(&self, target: &Target, rect: Option<Rect>) -> Result<Picture, Error> {
        self.daemon.check_configured()?;
        Ok(self.preview.thread(&self.daemon.watches, target)?.picture(rect).await?)
    }
}
