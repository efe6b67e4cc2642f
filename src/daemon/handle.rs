//! What a server needs of the daemon.

use std::{sync::Arc, time::SystemTime};

use tokio::{sync::watch, task::spawn_blocking};

use super::{
    error::Error,
    status::{Blocker, DaemonStatus},
};
use crate::{
    capture::{Listing, Screen},
    events::Bus,
    infer::Infer,
    read::Reader,
    sink::Sinks,
    watch::Watches,
};

/// The daemon's parts. It is cheap to clone.
#[derive(Clone)]
pub struct Handle {
    pub infer: Infer,
    pub reader: Reader,
    pub watches: Watches,
    pub bus: Arc<Bus>,
    pub sinks: Sinks,
    pub started_at: SystemTime,
    pub(super) screen: Arc<dyn Screen>,
    pub(super) status: watch::Receiver<DaemonStatus>,
}

impl Handle {
    pub fn status(&self) -> watch::Receiver<DaemonStatus> {
        self.status.clone()
    }

    /// Fails while no config has been valid, as an answer would then come from the wrong model, and
    /// nothing would be excluded.
    pub fn check_configured(&self) -> Result<(), Error> {
        match &self.status.borrow().blocker {
            Some(Blocker::BadConfig(why)) => Err(Error::Unconfigured(why.clone())),
            _ => Ok(()),
        }
    }

    /// The displays and windows that can be watched.
    pub async fn sources(&self) -> Result<Listing, Error> {
        self.check_configured()?;
        let screen = self.screen.clone();
        Ok(spawn_blocking(move || screen.list()).await??)
    }
}
