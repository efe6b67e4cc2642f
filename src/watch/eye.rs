//! The part of a running watch that sees: shots in, and the crops worth reading out.

use std::{mem, sync::Arc, time::SystemTime};

use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::watch, time::Instant};

use super::{
    Answerer, CaptureState,
    gate::{Admitted, Gate},
    hub::Reporter,
    reader::{self, Sight},
    record::Record,
};
use crate::{
    capture::{Region, Shot, Source, Stamp},
    config::WatchConfig,
    picture::Picture,
};

/// Dropping it ends the watch's reader, and so its requests.
pub(super) struct Eye {
    pub config: Arc<WatchConfig>,
    reporter: Reporter,
    sights: watch::Sender<Option<Sight>>,
    memory: Mutex<Memory>,
}

struct Memory {
    gate: Gate,
    stamp: Option<Stamp>,
    /// While the whole source is black, the last grab that showed it so.
    black_at: Option<Stamp>,
}

impl Eye {
    pub fn start(
        config: Arc<WatchConfig>,
        reporter: Reporter,
        answerer: Arc<dyn Answerer>,
        runtime: &Handle,
    ) -> Arc<Self> {
        let (sights, to_read) = watch::channel(None);
        runtime.spawn(reader::run(config.clone(), reporter.clone(), answerer, to_read));
        let memory = Mutex::new(Memory { gate: Gate::new(&config), stamp: None, black_at: None });
        Arc::new(Self { config, reporter, sights, memory })
    }

    /// Reports a state with no picture. The next picture is read, even if it shows nothing new.
    pub fn lose_sight(&self, state: CaptureState) {
        self.lose(&mut self.memory.lock(), state);
    }

    fn lose(&self, memory: &mut Memory, state: CaptureState) {
        memory.gate.forget();
        (memory.stamp, memory.black_at) = (None, None);
        self.sights.send_if_modified(|sight| sight.take().is_some());
        self.reporter.report(|record| record.set_capture(state));
    }

    /// Starts a look, and gives what to grab. While the source stays black there is nothing to grab.
    fn region(
        &self,
        shown: Instant,
        black_stamp: &mut impl FnMut(Option<Stamp>) -> Option<Stamp>,
    ) -> Option<Region> {
        let black_at = self.memory.lock().black_at;
        let black_at = black_at.and_then(|since| black_stamp(Some(since)));
        let memory = &mut *self.memory.lock();
        memory.black_at = memory.black_at.and(black_at);
        if self.reporter.report(|record| mem::take(&mut record.was_suspended))? {
            memory.gate.forget();
            memory.stamp = None;
        }
        if memory.black_at.is_some() {
            self.reporter.report(Record::count_frame);
            return None;
        }
        Some(Region {
            rect: self.config.rect,
            since: memory.stamp.filter(|_| !memory.gate.wants_pixels(shown)),
        })
    }

    fn see(&self, shot: Shot, moment: Moment, black_stamp: &mut impl FnMut(Option<Stamp>) -> Option<Stamp>) {
        let Some(frame) = self.reporter.report(Record::count_frame).flatten() else { return };
        // Asked before the lock is taken, because it may grab, and a grab may hang.
        let black_at = match &shot {
            Shot::Picture(crop, _) if is_black(crop) && self.config.rect.is_none() => Some(moment.stamp),
            Shot::Picture(crop, _) if is_black(crop) && self.is_news(crop) => black_stamp(None),
            _ => None,
        };
        let memory = &mut *self.memory.lock();
        // Sight was lost during the grab, so there is nothing for the pixels to be the same as.
        if shot == Shot::Unchanged && memory.stamp.is_none() {
            return;
        }
        memory.stamp = Some(moment.stamp);
        match shot {
            Shot::Unavailable(why) => self.lose(memory, CaptureState::Unavailable(why)),
            Shot::Picture(..) if black_at.is_some() => {
                self.lose(memory, CaptureState::Blank);
                memory.black_at = black_at;
            }
            Shot::Picture(crop, placement)
                if let Some(Admitted { crop, verdict }) =
                    memory.gate.admit(&crop, placement, moment.shown) =>
            {
                let Moment { at: captured_at, began: seen, shown, .. } = moment;
                // The reader wakes the subscribers, once it has looked in the answer cache.
                self.reporter.note(|record| record.changed(frame, captured_at, shown));
                // Hashed here, so that no async thread has to.
                crop.digest();
                let checked_at = Arc::new(Mutex::new(captured_at));
                self.sights.send_replace(Some(Sight {
                    crop,
                    frame,
                    captured_at,
                    checked_at,
                    seen,
                    shown,
                    verdict,
                }));
            }
            Shot::Picture(..) | Shot::Unchanged => {
                self.sights.borrow().iter().for_each(|sight| *sight.checked_at.lock() = moment.at);
                self.reporter.report(|record| record.unchanged(moment.at, moment.shown));
            }
        }
    }

    /// Spares a crop that stays black from costing a grab of the whole source at every tick.
    fn is_news(&self, crop: &Picture) -> bool {
        self.sights.borrow().as_ref().is_none_or(|last| last.crop != *crop)
    }
}

#[derive(Clone, Copy)]
struct Moment {
    at: SystemTime,
    began: Instant,
    shown: Instant,
    stamp: Stamp,
}

/// Serves all the eyes with one grab. `shown` is the time on the source's clock.
pub(super) fn look(source: &mut dyn Source, eyes: &[Arc<Eye>], shown: Instant) {
    let mut black = None;
    let mut still_black = |since| *black.get_or_insert_with(|| black_stamp(source, since));
    let (eyes, regions): (Vec<_>, Vec<_>) =
        eyes.iter().filter_map(|eye| Some((eye, eye.region(shown, &mut still_black)?))).unzip();
    if eyes.is_empty() {
        return;
    }
    let began = Instant::now();
    let grab = source.grab(&regions);
    let moment = Moment { at: grab.at, began, shown, stamp: grab.stamp };
    let mut black = None;
    let mut now_black = |since| *black.get_or_insert_with(|| black_stamp(source, since));
    for (eye, shot) in eyes.iter().zip(grab.shots) {
        eye.see(shot, moment, &mut now_black);
    }
}

/// The stamp of a new grab of the whole source, if that is black. `since` is an earlier such stamp,
/// with which a source that has not changed costs no fetch.
pub(super) fn black_stamp(source: &mut dyn Source, since: Option<Stamp>) -> Option<Stamp> {
    let grab = source.grab(&[Region { rect: None, since }]);
    match &grab.shots[..] {
        [Shot::Unchanged] => Some(grab.stamp),
        [Shot::Picture(whole, _)] if is_black(whole) => Some(grab.stamp),
        _ => None,
    }
}

pub(super) fn is_black(picture: &Picture) -> bool {
    picture.rgb().starts_with(&[0; 3]) && picture.is_uniform()
}
