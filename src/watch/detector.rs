//! Turns one watch's shots into changed crops, which go to its read loop.

use std::{sync::Arc, time::SystemTime};

use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::watch, time::Instant};

use super::{
    gate::{Admitted, Gate},
    read_loop::{self, ChangedCrop},
};
use crate::{
    capture::{Region, Shot, Source, Stamp},
    events::{CaptureState, FrameTimes, Publisher, WatchState},
    picture::Picture,
    read::{Memory, ValueReader},
    spec::WatchSpec,
};

/// The capture side of a running watch. Dropping it ends the watch's read loop, and so its requests.
pub(super) struct ChangeDetector {
    pub spec: Arc<WatchSpec>,
    publisher: Publisher,
    /// The newest changed crop, or `None` while there is no picture.
    crops: watch::Sender<Option<ChangedCrop>>,
    last: Mutex<LastLook>,
}

struct LastLook {
    gate: Gate,
    stamp: Option<Stamp>,
    /// While the whole source is black, the last grab that showed it so.
    black_at: Option<Stamp>,
}

impl ChangeDetector {
    pub fn start(
        spec: Arc<WatchSpec>,
        publisher: Publisher,
        reader: Arc<dyn ValueReader>,
        memory: Memory,
        runtime: &Handle,
    ) -> Arc<Self> {
        let (crops, to_read) = watch::channel(None);
        runtime.spawn(read_loop::run(spec.clone(), publisher.clone(), reader, memory, to_read));
        let last = Mutex::new(LastLook { gate: Gate::new(&spec), stamp: None, black_at: None });
        Arc::new(Self { spec, publisher, crops, last })
    }

    /// Reports a state with no picture. The next picture is read, even if it shows nothing new.
    pub fn mark_unavailable(&self, state: CaptureState) {
        self.reset(&mut self.last.lock(), state);
    }

    /// Has the next look read its crop, whatever the gate has seen before.
    pub fn read_again(&self) {
        let last = &mut *self.last.lock();
        (last.gate, last.stamp) = (Gate::new(&self.spec), None);
    }

    fn reset(&self, last: &mut LastLook, state: CaptureState) {
        last.gate.forget();
        (last.stamp, last.black_at) = (None, None);
        self.crops.send_if_modified(|crop| crop.take().is_some());
        self.publisher.update(|watch| watch.set_capture(state));
    }

    /// Starts a look, and gives what to grab. While the source stays black there is nothing to grab.
    fn region(
        &self,
        shown: Instant,
        black_stamp: &mut impl FnMut(Option<Stamp>) -> Option<Stamp>,
    ) -> Option<Region> {
        let black_at = self.last.lock().black_at;
        let black_at = black_at.and_then(|since| black_stamp(Some(since)));
        let last = &mut *self.last.lock();
        last.black_at = last.black_at.and(black_at);
        if self.publisher.update(WatchState::begin_look)? {
            last.gate.forget();
            last.stamp = None;
        }
        if last.black_at.is_some() {
            self.publisher.update(WatchState::count_frame);
            return None;
        }
        Some(Region { rect: self.spec.rect, since: last.stamp.filter(|_| !last.gate.wants_pixels(shown)) })
    }

    fn take_shot(
        &self,
        shot: Shot,
        times: GrabTimes,
        black_stamp: &mut impl FnMut(Option<Stamp>) -> Option<Stamp>,
    ) {
        let Some(frame) = self.publisher.update(WatchState::count_frame).flatten() else { return };
        // This comes before the lock is taken, because it may grab, and a grab may hang.
        let black_at = match &shot {
            Shot::Picture(crop, _) if crop.is_black() && self.spec.rect.is_none() => Some(times.stamp),
            Shot::Picture(crop, _) if crop.is_black() && self.is_new(crop) => black_stamp(None),
            _ => None,
        };
        let last = &mut *self.last.lock();
        // The watch was marked unavailable during the grab, so "unchanged" has nothing to refer to.
        if shot == Shot::Unchanged && last.stamp.is_none() {
            return;
        }
        last.stamp = Some(times.stamp);
        match shot {
            Shot::Unavailable(why) => self.reset(last, CaptureState::Unavailable(why)),
            Shot::Picture(..) if black_at.is_some() => {
                self.reset(last, CaptureState::Blank);
                last.black_at = black_at;
            }
            Shot::Picture(crop, placement)
                if let Some(Admitted { crop, feedback }) = last.gate.admit(&crop, placement, times.shown) =>
            {
                let GrabTimes { at: captured_at, grabbed, shown, .. } = times;
                let checked_at = Arc::new(Mutex::new(captured_at));
                let frame = FrameTimes { number: frame, captured_at, checked_at, grabbed, shown };
                // The read loop flushes this, once it has tried to answer without the model.
                self.publisher.changed(&frame);
                // The crop keeps its digest, so no async thread has to hash it.
                crop.digest();
                self.crops.send_replace(Some(ChangedCrop { crop, frame, feedback }));
            }
            Shot::Picture(..) | Shot::Unchanged => {
                self.crops.borrow().iter().for_each(|crop| *crop.frame.checked_at.lock() = times.at);
                self.publisher.update(|state| state.unchanged(times.at, times.shown));
            }
        }
    }

    /// Whether the crop differs from the last one. A crop that stays black must not cost a grab of the
    /// whole source at every look.
    fn is_new(&self, crop: &Picture) -> bool {
        self.crops.borrow().as_ref().is_none_or(|last| last.crop != *crop)
    }
}

#[derive(Clone, Copy)]
struct GrabTimes {
    at: SystemTime,
    grabbed: Instant,
    shown: Instant,
    stamp: Stamp,
}

/// Serves all the detectors with one grab. `shown` is the time on the source's clock.
pub(super) fn look(source: &mut dyn Source, detectors: &[Arc<ChangeDetector>], shown: Instant) {
    let mut black = None;
    let mut still_black = |since| *black.get_or_insert_with(|| black_stamp(source, since));
    let (detectors, regions): (Vec<_>, Vec<_>) = detectors
        .iter()
        .filter_map(|detector| Some((detector, detector.region(shown, &mut still_black)?)))
        .unzip();
    if detectors.is_empty() {
        return;
    }
    let grabbed = Instant::now();
    let grab = source.grab(&regions);
    let times = GrabTimes { at: grab.at, grabbed, shown, stamp: grab.stamp };
    let mut black = None;
    let mut now_black = |since| *black.get_or_insert_with(|| black_stamp(source, since));
    for (detector, shot) in detectors.iter().zip(grab.shots) {
        detector.take_shot(shot, times, &mut now_black);
    }
}

/// The stamp of a new grab of the whole source, if that is black. `since` is an earlier such stamp,
/// with which a source that has not changed costs no fetch.
pub(super) fn black_stamp(source: &mut dyn Source, since: Option<Stamp>) -> Option<Stamp> {
    let grab = source.grab(&[Region { rect: None, since }]);
    match &grab.shots[..] {
        [Shot::Unchanged] => Some(grab.stamp),
        [Shot::Picture(whole, _)] if whole.is_black() => Some(grab.stamp),
        _ => None,
    }
}
