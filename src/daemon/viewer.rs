//! Pictures of any window or display, for clients that name one and no watch.
//!
//! A source stays open from one picture to the next. Opening one is slow, a covered window draws itself only
//! after that, and text that was read once need not be read again.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use tokio::{task::spawn_blocking, time::sleep};

use super::error::Error;
use crate::{
    capture::Crop,
    limits,
    picture::{Picture, Rect},
    read::Memory,
    spec::{Scene, Target},
    watch::{CaptureThread, Watches},
};

/// How long a source stays open after its last picture.
const LINGER: Duration = Duration::from_secs(10);

/// A picture that a client has named or sent, with what is known of it.
#[derive(Clone)]
pub struct View {
    pub crop: Crop,
    /// Present if it is all of a window or display.
    pub scene: Option<Scene>,
    pub memory: Memory,
    /// For all of a window or display: when the views of it last showed more change than a caret.
    pub changed_at: Option<SystemTime>,
}

impl From<Picture> for View {
    fn from(picture: Picture) -> Self {
        Self { crop: Crop::whole(picture), scene: None, memory: Memory::default(), changed_at: None }
    }
}

#[derive(Default)]
pub(super) struct Viewer(Mutex<HashMap<Target, Weak<Viewed>>>);

struct Viewed {
    thread: CaptureThread,
    memory: Memory,
    last_change: Mutex<Option<(Picture, SystemTime)>>,
}

impl Viewer {
    pub async fn view(&self, watches: &Watches, target: &Target, rect: Option<Rect>) -> Result<View, Error> {
        let viewed = self.open(watches, target)?;
        let held = viewed.clone();
        tokio::spawn(async move {
            sleep(LINGER).await;
            drop(held);
        });
        let crop = viewed.thread.crop(rect).await?;
        let view = move || View {
            scene: rect.is_none().then(|| crop.scene()),
            memory: viewed.memory.for_another_question(),
            changed_at: rect.is_none().then(|| viewed.note(&crop)),
            crop,
        };
        Ok(spawn_blocking(view).await?)
    }

    fn open(&self, watches: &Watches, target: &Target) -> Result<Arc<Viewed>, Error> {
        let mut open = self.0.lock();
        open.retain(|_, viewed| viewed.strong_count() > 0);
        if let Some(viewed) = open.get(target).and_then(Weak::upgrade) {
            return Ok(viewed);
        }
        limits::VIEWED_SOURCES.check(open.len() + 1)?;
        let (memory, last_change) = Default::default();
        let viewed = Arc::new(Viewed { thread: watches.capture_thread(target)?, memory, last_change });
        open.insert(target.clone(), Arc::downgrade(&viewed));
        Ok(viewed)
    }
}

impl Viewed {
    /// Takes a new picture of the whole source, and returns the time of the last change.
    fn note(&self, Crop { picture, placement, .. }: &Crop) -> SystemTime {
        let mut last = self.last_change.lock();
        last.take_if(|(old, _)| {
            !picture.changes_since(old, 0).iter().all(|change| change.is_caret(placement.scale))
        });
        last.get_or_insert_with(|| (picture.clone(), SystemTime::now())).1
    }
}
