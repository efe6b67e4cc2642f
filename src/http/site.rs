//! What the handlers on one port share.

use std::{path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use tokio::{sync::watch, task::spawn_blocking};
use tokio_util::sync::CancellationToken;

use super::tokens::Tokens;
use crate::{
    config::{Draft, WebSettings},
    daemon::{Error, Handle},
    picture::Picture,
    spec::WatchSpec,
};

pub struct Site {
    pub daemon: Handle,
    pub port: u16,
    pub settings: watch::Receiver<WebSettings>,
    pub tokens: Arc<Tokens>,
    /// Cancelled when the server leaves this port.
    pub closing: CancellationToken,
    /// The picture that the user is correcting, with its number. The screen may change while they type.
    pub misread: Mutex<Option<(u32, Picture)>>,
}

impl Site {
    /// Reads the config file, and has `work` use it and perhaps save it. The daemon notices a save as it does any other.
    pub async fn with_config<T: Send + 'static>(
        &self,
        work: impl FnOnce(Draft) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        /// Held from reading the file to replacing it, so that no save undoes another.
        static SAVING: Mutex<()> = Mutex::new(());
        let path = self.config_path();
        let alone = move || {
            let _alone = SAVING.lock();
            work(Draft::open(path.as_deref())?)
        };
        spawn_blocking(alone).await?
    }

    pub fn config_path(&self) -> Option<PathBuf> {
        self.daemon.status().borrow().config_path.clone()
    }

    /// The settings of the watch that the editor was opened on, if it still runs.
    pub fn running(&self, watch: Option<&str>) -> Option<Arc<WatchSpec>> {
        Some(self.daemon.bus.status_of(watch?).ok()?.spec)
    }
}
