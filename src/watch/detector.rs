//! Turns one watch's shots into changed crops, which go to its read loop.

use std::{sync::Arc, time::SystemTime};

use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::watch, time::Instant};

use super::{
    changes::{ChangeFilter, Chosen},
    locator::Locator,
    read_loop::{self, ChangedCrop},
};
use crate::{
    capture::{Crop, Layout, Region, Shot, Source, Stamp, State},
    events::{CaptureState, FrameInfo, Publisher, WatchState},
    picture::{Picture, Rect},
    read::{Memory, ValueReader},
    spec::WatchSpec,
};

/// The capture side of a running watch. Dropping it ends the watch's read loop, and so its requests.
pub(super) struct ChangeDetector {
    pub spec: Arc<WatchSpec>,
    publisher: Publisher,
    reader: Arc<dyn ValueReader>,
    /// The newest changed crop, or `None` while there is no picture.
    crops: watch::Sender<Option<ChangedCrop>>,
    last: Mutex<LastLook>,
}

struct LastLook {
    filter: ChangeFilter,
    /// Present if the watch finds its own rect.
    locator: Option<Locator>,
    stamp: Option<Stamp>,
    /// While the whole source is black, the last grab that showed it so.
    black_at: Option<Stamp>,
    /// Whether the source's first picture is on its way.
    is_starting: bool,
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
        runtime.spawn(read_loop::run(
            spec.clone(),
            publisher.clone(),
            reader.clone(),
            memory.clone(),
            to_read,
        ));
        let locator =
            spec.finds_rect.then(|| Locator::new(spec.clone(), reader.clone(), memory, runtime.clone()));
        let last = Mutex::new(LastLook {
            filter: ChangeFilter::new(&spec),
            locator,
            stamp: None,
            black_at: None,
            is_starting: false,
        });
        Arc::new(Self { spec, publisher, reader, crops, last })
    }

    /// Reports a state with no picture. The next picture is read, even if it shows nothing new.
    pub fn mark_unavailable(&self, state: CaptureState) {
        self.reset(&mut self.last.lock(), state, Instant::now());
    }

    /// Has the next look read its crop, whatever the gate has seen before.
    pub fn read_again(&self) {
        let last = &mut *self.last.lock();
        (last.filter, last.stamp) = (ChangeFilter::new(&self.spec), None);
    }

    /// Whether a first picture or the end of a search is awaited, so that a slow watch should look again soon.
    pub fn is_starting(&self) -> bool {
        let last = self.last.lock();
        last.is_starting || last.locator.as_ref().is_some_and(Locator::is_searching)
    }

    /// The rect that the watch has found, if it finds its own.
    pub fn found_rect(&self) -> Option<Rect> {
        self.last.lock().locator.as_ref()?.rect()
    }

    /// Runs a search that is due, and blocks until it ends. A recording can wait, and so loses no frame to it.
    pub fn search_now(&self, whole: Crop, shown: Instant) {
        let search = self
            .last
            .lock()
            .locator
            .as_mut()
            .filter(|it| it.wants_search(shown))
            .and_then(|it| it.search(whole, shown));
        search.map(futures::executor::block_on);
    }

    fn reset(&self, last: &mut LastLook, state: CaptureState, now: Instant) {
        last.filter.forget();
        last.locator.iter_mut().for_each(|locator| locator.lose(now));
        (last.stamp, last.black_at) = (None, None);
        last.is_starting = matches!(&state, CaptureState::Unavailable(why) if why.state.is_starting());
        self.crops.send_if_modified(|crop| crop.take().is_some());
        self.publisher.update(|watch| watch.set_capture(state));
    }

    /// Starts a look, and gives what to grab. There is nothing while the source stays black, or a search runs.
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
            last.filter.forget();
            last.stamp = None;
        }
        if self.spec.finds_rect && self.crops.borrow().as_ref().is_some_and(|crop| crop.feedback.has_left()) {
            self.reset(last, CaptureState::Searching, shown);
        }
        let failure = last.locator.as_mut().and_then(|locator| locator.advance(shown).err());
        let rect = match &last.locator {
            _ if last.black_at.is_some() => None,
            Some(locator) if locator.wants_search(shown) => Some(None),
            Some(locator) => locator.region().map(Some),
            None => Some(self.spec.rect),
        };
        if rect.is_none() {
            self.publisher.update(|state| {
                if let Some((frame, (error, retry_in))) = state.count_frame().zip(failure) {
                    state.failed(frame, error, retry_in);
                }
            });
        }
        Some(Region { rect: rect?, since: last.stamp.filter(|_| !last.filter.wants_pixels(shown)) })
    }

    fn take_shot(
        &self,
        (region, shot): (&Region, Shot),
        grab: &GrabInfo,
        black_stamp: &mut impl FnMut(Option<Stamp>) -> Option<Stamp>,
    ) {
        let Some(frame) = self.publisher.update(WatchState::count_frame).flatten() else { return };
        // This comes before the lock is taken, because it may grab, and a grab may hang.
        let black_at = match &shot {
            Shot::Picture(crop, _) if crop.is_black() && region.rect.is_none() => Some(grab.stamp),
            Shot::Picture(crop, _) if crop.is_black() && self.is_new(crop) => black_stamp(None),
            _ => None,
        };
        let last = &mut *self.last.lock();
        // The watch was marked unavailable during the grab, so "unchanged" has nothing to refer to.
        if shot == Shot::Unchanged && last.stamp.is_none() {
            return;
        }
        (last.stamp, last.is_starting) = (Some(grab.stamp), false);
        let was_resized = last.locator.as_ref().is_some_and(|locator| locator.was_resized(&grab.layout));
        let chosen = match shot {
            Shot::Unavailable(why) if !(was_resized && why.state == State::Outside) => {
                return self.reset(last, CaptureState::Unavailable(why), grab.shown);
            }
            Shot::Picture(..) if black_at.is_some() => {
                self.reset(last, CaptureState::Blank, grab.shown);
                return last.black_at = black_at;
            }
            Shot::Picture(picture, placement) if !was_resized => {
                let seen = Crop { picture, placement, layout: grab.layout.clone() };
                let Some(seen) = self.locate(last, seen, region, grab.shown) else { return };
                last.filter.choose(&self.spec, seen, grab.shown, self.reader.ocr().as_deref())
            }
            Shot::Unchanged if !was_resized => None,
            _ => return self.reset(last, CaptureState::Searching, grab.shown),
        };
        match chosen {
            Some(chosen) => self.send(chosen, frame, grab),
            None => {
                self.crops.borrow().iter().for_each(|crop| *crop.frame.checked_at.lock() = grab.at);
                self.publisher.update(|state| state.unchanged(grab.at, grab.shown));
            }
        }
    }

    /// The part of a picture that holds the watch's value. Without one, the watch is searching.
    fn locate(&self, last: &mut LastLook, seen: Crop, region: &Region, now: Instant) -> Option<Crop> {
        let Some(locator) = &mut last.locator else { return Some(seen) };
        if region.rect.is_none() {
            locator.search(seen, now);
            last.stamp = None;
            self.publisher.update(|state| state.set_capture(CaptureState::Searching));
            return None;
        }
        let value = locator.value_in(&seen);
        if value.is_none() {
            self.reset(last, CaptureState::Searching, now);
        }
        value
    }

    fn send(
        &self,
        Chosen { picture, feedback, changes, place, scene }: Chosen,
        number: u64,
        grab: &GrabInfo,
    ) {
        let GrabInfo { at: captured_at, grabbed, shown, .. } = *grab;
        let checked_at = Arc::new(Mutex::new(captured_at));
        let frame = FrameInfo { number, captured_at, checked_at, grabbed, shown, changes, place };
        // The read loop flushes this, once it has tried to answer without the model.
        self.publisher.changed(&frame);
        // The crop keeps its digest, so no async thread has to hash it.
        picture.digest();
        self.crops.send_replace(Some(ChangedCrop { crop: picture, frame, feedback, scene }));
    }

    /// Whether the crop differs from the last one. A crop that stays black must not cost a grab of the
    /// whole source at every look.
    fn is_new(&self, crop: &Picture) -> bool {
        self.crops.borrow().as_ref().is_none_or(|last| last.crop != *crop)
    }
}

struct GrabInfo {
    at: SystemTime,
    grabbed: Instant,
    shown: Instant,
    stamp: Stamp,
    layout: Arc<Layout>,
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
    let info = GrabInfo { at: grab.at, grabbed, shown, stamp: grab.stamp, layout: grab.layout };
    let mut black = None;
    let mut now_black = |since| *black.get_or_insert_with(|| black_stamp(source, since));
    for (detector, shot) in detectors.iter().zip(regions.iter().zip(grab.shots)) {
        detector.take_shot(shot, &info, &mut now_black);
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
