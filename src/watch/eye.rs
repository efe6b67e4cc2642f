//! The part of a running watch that sees: shots in, and the crops worth reading out.

use std::{sync::Arc, time::SystemTime};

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
        let memory = Mutex::new(Memory { gate: Gate::new(&config), stamp: None });
        Arc::new(Self { config, reporter, sights, memory })
    }

    /// Reports a state with no picture. The next picture is read, even if it shows nothing new.
    pub fn lose_sight(&self, state: CaptureState) {
        self.lose(&mut self.memory.lock(), state);
    }

    fn lose(&self, memory: &mut Memory, state: CaptureState) {
        memory.gate.forget();
        memory.stamp = None;
        self.sights.send_if_modified(|sight| sight.take().is_some());
        self.reporter.report(|record| record.set_capture(state));
    }

    fn see(&self, shot: Shot, moment: Moment, source_is_black: &mut impl FnMut() -> bool) {
        let Some(frame) = self.reporter.report(Record::count_frame) else { return };
        // Asked before the lock is taken, because it may grab, and a grab may hang.
        let blank = matches!(&shot, Shot::Picture(crop, _) if is_black(crop))
            && (self.config.rect.is_none() || self.is_news(&shot) && source_is_black());
        let memory = &mut *self.memory.lock();
        // Sight was lost during the grab, so there is nothing for the pixels to be the same as.
        if shot == Shot::Unchanged && memory.stamp.is_none() {
            return;
        }
        memory.stamp = Some(moment.stamp);
        match shot {
            Shot::Unavailable(why) => self.lose(memory, CaptureState::Unavailable(why)),
            Shot::Picture(..) if blank => self.lose(memory, CaptureState::Blank),
            Shot::Picture(crop, placement)
                if let Some(Admitted { crop, verdict }) = memory.gate.admit(&crop, placement) =>
            {
                let Moment { at: captured_at, began: seen, shown, .. } = moment;
                // The reader wakes the subscribers, once it has looked in the answer cache.
                self.reporter.note(|record| record.changed(frame, captured_at, shown));
                // Hashed here, so that no async thread has to.
                crop.digest();
                self.sights.send_replace(Some(Sight { crop, frame, captured_at, seen, shown, verdict }));
            }
            Shot::Picture(..) | Shot::Unchanged => {
                self.reporter.report(|record| record.unchanged(moment.at, moment.shown));
            }
        }
    }

    /// A reading in doubt gets the pixels again: the gate may have turned a clearer frame away.
    fn region(&self) -> Region {
        let memory = self.memory.lock();
        Region { rect: self.config.rect, since: memory.stamp.filter(|_| !memory.gate.is_in_doubt()) }
    }

    /// Spares a crop that stays black from costing a grab of the whole source at every tick.
    fn is_news(&self, shot: &Shot) -> bool {
        !matches!((shot, &*self.sights.borrow()), (Shot::Picture(crop, _), Some(last)) if *crop == last.crop)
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
    let regions: Vec<_> = eyes.iter().map(|eye| eye.region()).collect();
    let began = Instant::now();
    let grab = source.grab(&regions);
    let moment = Moment { at: grab.at, began, shown, stamp: grab.stamp };
    let mut black = None;
    let mut source_is_black = || *black.get_or_insert_with(|| is_all_black(source));
    for (eye, shot) in eyes.iter().zip(grab.shots) {
        eye.see(shot, moment, &mut source_is_black);
    }
}

pub(super) fn is_all_black(source: &mut dyn Source) -> bool {
    matches!(&source.grab(&[Region::default()]).shots[..], [Shot::Picture(whole, _)] if is_black(whole))
}

pub(super) fn is_black(picture: &Picture) -> bool {
    picture.rgb().starts_with(&[0; 3]) && picture.is_uniform()
}
