//! Keeps the editor's source open from one picture to the next. Opening one is slow, and a covered
//! window draws itself only after that.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::sleep;

use crate::{
    events::WatchError,
    spec::Target,
    watch::{CaptureThread, Watches},
};

/// How long the source stays open after its last picture.
const LINGER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct PreviewSource(Mutex<(Target, Weak<CaptureThread>)>);

impl PreviewSource {
    pub fn thread(&self, watches: &Watches, target: &Target) -> Result<Arc<CaptureThread>, WatchError> {
        let mut last = self.0.lock();
        let thread = match last.1.upgrade().filter(|_| last.0 == *target) {
            Some(thread) => thread,
            None => Arc::new(watches.capture_thread(target)?),
        };
        *last = (target.clone(), Arc::downgrade(&thread));
        let held = thread.clone();
        tokio::spawn(async move {
            sleep(LINGER).await;
            drop(held);
        });
        Ok(thread)
    }
}
