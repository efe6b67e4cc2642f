//! What a server needs of the daemon.

use std::{sync::Arc, time::SystemTime};

use tokio::{sync::watch, task::spawn_blocking};

use super::{
    error::Error,
    status::{Blocker, DaemonStatus},
    viewer::{View, Viewer},
};
use crate::{
    capture::{Listing, Screen},
    events::Bus,
    infer::Infer,
    picture::{Picture, Rect},
    read::{Memory, Reader},
    sink::Sinks,
    spec::Target,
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
    pub(super) viewer: Arc<Viewer>,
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

    /// Any window or display as it is now.
    pub async fn view(&self, target: &Target, rect: Option<Rect>) -> Result<View, Error> {
        self.check_configured()?;
        self.viewer.view(&self.watches, target, rect).await
    }

    /// A watch's region as it is now.
    pub async fn view_of_watch(&self, name: &str) -> Result<View, Error> {
        let (is_whole, crop) = (self.bus.status_of(name)?.spec.is_whole(), self.watches.crop(name).await?);
        let memory = self.watches.memory(name)?.for_another_question();
        Ok(View { scene: is_whole.then(|| crop.scene()), crop, memory, changed_at: None })
    }

    /// Tells a watch what a picture of its region says, by default one taken now. Returns all the characters that
    /// it has been taught.
    pub async fn teach(&self, name: &str, picture: Option<Picture>, text: String) -> Result<String, Error> {
        let (question, memory) =
            (self.bus.status_of(name)?.spec.question.clone(), self.watches.memory(name)?);
        let picture = match picture {
            Some(picture) => picture,
            None => self.watches.crop(name).await?.picture,
        };
        let taught = self.reader.teach(question, memory, picture, text).await?;
        self.watches.read_again(name);
        Ok(taught)
    }

    /// Drops the glyphs that a watch was taught or has learnt. The watch need not exist any more.
    pub async fn forget_font(&self, name: &str) -> Result<(), Error> {
        let memory = self
            .watches
            .memory(name)
            .or_else(|unknown| Some(Memory::of_watch(name)).filter(Memory::was_taught).ok_or(unknown))?;
        spawn_blocking(move || memory.forget_font()).await??;
        self.watches.read_again(name);
        Ok(())
    }

    /// The displays and windows that can be watched.
    pub async fn sources(&self) -> Result<Listing, Error> {
        self.check_configured()?;
        let screen = self.screen.clone();
        Ok(spawn_blocking(move || screen.list()).await??)
    }
}
