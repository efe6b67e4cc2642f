//! What is known of one watch. Each change to it also makes the event that announces it.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

use super::{
    event::{Event, Freshness},
    frame::FrameInfo,
    settle::Settling,
    status::{CaptureState, WatchCounters, WatchStatus},
};
use crate::{
    capture::State,
    infer::{InferError, Stop},
    picture::Rect,
    read::{Absence, Answer},
    spec::{GateMode, Reading, ServedBy, WatchSpec},
};

pub struct WatchState {
    name: Arc<str>,
    pub(super) spec: Arc<WatchSpec>,
    pub(super) from_file: bool,
    capture: CaptureState,
    checked_at: Option<SystemTime>,
    /// The frame that the screen still shows. Only a reading of this frame is fresh.
    current: Option<FrameInfo>,
    /// The newest changed frame, while its change is not announced because it may show the same value.
    unannounced: Option<FrameInfo>,
    /// When a look last confirmed `current`, on the source's clock.
    confirmed_at: Instant,
    /// Whether the daemon was suspended after the last look began, which makes that look void.
    was_suspended: bool,
    settling: Settling,
    /// An answer that came after a newer frame's, until it is published.
    overtaken: Option<(FrameInfo, Answer)>,
    reading: Option<Reading>,
    absence: Option<Absence>,
    error: Option<InferError>,
    counters: WatchCounters,
    /// Events that the bus has yet to deliver.
    pub(super) outbox: Vec<Event>,
}

impl WatchState {
    pub(super) fn new(spec: Arc<WatchSpec>, from_file: bool) -> Self {
        let mut state = Self {
            name: spec.name.as_str().into(),
            capture: first_state(&spec),
            spec,
            from_file,
            checked_at: None,
            current: None,
            unannounced: None,
            absence: None,
            confirmed_at: Instant::now(),
            was_suspended: false,
            settling: Settling::default(),
            overtaken: None,
            reading: None,
            error: None,
            counters: WatchCounters::default(),
            outbox: Vec::new(),
        };
        state.outbox = state.snapshot();
        state
    }

    /// Takes new settings. The last reading outlasts a pause, but no other change, after which it may
    /// answer another question.
    pub(super) fn redefine(&mut self, spec: Arc<WatchSpec>) {
        if !self.spec.equals_but_for_pause(&spec) {
            (self.reading, self.absence) = (None, None);
        }
        self.set_capture(first_state(&spec));
        self.error = None;
        self.spec = spec;
    }

    /// Notes that a look begins. Returns whether the daemon was suspended since the last one began.
    pub fn begin_look(&mut self) -> bool {
        std::mem::take(&mut self.was_suspended)
    }

    /// Counts a look that has ended, and returns its frame's number unless a suspend has made it void.
    pub fn count_frame(&mut self) -> Option<u64> {
        self.counters.frames += 1;
        (!self.was_suspended).then_some(self.counters.frames - 1)
    }

    /// Makes the reading stale until the region has been seen again.
    pub(super) fn suspended(&mut self) {
        self.was_suspended = true;
        if self.capture == CaptureState::Live {
            let why = State::Stalled.because("the daemon was suspended, and is about to look again");
            self.set_capture(CaptureState::Unavailable(why));
        }
    }

    pub fn set_capture(&mut self, state: CaptureState) {
        if state != self.capture {
            (self.current, self.unannounced) = (None, None);
            if state != CaptureState::Live {
                self.settling.interrupt(self.counters.frames);
            }
            if state == CaptureState::Searching {
                (self.reading, self.absence) = (None, None);
            }
            self.capture = state.clone();
            self.outbox.push(Event::Capture { watch: self.name.clone(), state });
        }
    }

    /// Notes a look that found the region as it was.
    pub fn unchanged(&mut self, at: SystemTime, shown: Instant) {
        self.counters.gate_skips += 1;
        if self.unannounced.is_none() {
            self.confirm(at, shown);
        }
    }

    fn confirm(&mut self, at: SystemTime, shown: Instant) {
        self.confirmed_at = shown;
        self.checked_at = Some(at);
        let is_fresh = self.is_fresh();
        if let Some(reading) = self.reading.as_mut().filter(|_| is_fresh) {
            reading.checked_at = at;
        }
    }

    /// Notes a look that found other pixels. Where the last value was read in a moment, the announcement
    /// waits for the new one, so that noise or a moving background does not publish a value again.
    pub(super) fn changed(&mut self, frame: &FrameInfo) {
        self.set_capture(CaptureState::Live);
        self.settling.include(frame.number);
        self.counters.gate_passes += 1;
        let earlier = self.unannounced.take().into_iter().flat_map(|earlier| earlier.changes);
        let changes = Rect::merged(earlier.chain(frame.changes.iter().copied()));
        self.unannounced = Some(FrameInfo { changes, ..frame.clone() });
        let is_quick =
            |it: &Reading| matches!(it.served_by, ServedBy::Ocr | ServedBy::Pixels) && !it.value.is_null();
        if !(self.spec.gate == GateMode::Auto
            && self.is_fresh()
            && self.reading.as_ref().is_some_and(is_quick))
        {
            self.announce_change();
        }
    }

    /// Makes the last reading stale, if a change has yet to be announced.
    pub fn announce_change(&mut self) {
        let Some(frame) = self.unannounced.take() else { return };
        self.confirmed_at = frame.shown;
        self.checked_at = Some(frame.captured_at);
        self.outbox.push(self.changed_event(&frame));
        self.current = Some(frame);
    }

    pub fn token(&mut self, frame: u64, offset: usize, text: String) {
        // Tokens would give away a value that may never settle.
        if self.spec.settle.is_zero() {
            self.outbox.push(Event::Token { watch: self.name.clone(), frame, offset, text });
        }
    }

    /// Takes the answer about a frame. It is overtaken if a newer frame had its answer first.
    pub fn answered(&mut self, frame: &FrameInfo, answer: Answer, is_overtaken: bool) {
        self.counters.count(&answer);
        // An answer about an older frame says nothing of the change that waits to be announced.
        if !is_overtaken && self.unannounced.is_some() {
            if self.reading.as_ref().is_some_and(|it| it.value == answer.value && it.text == answer.text) {
                self.unannounced.take_if(|newest| newest.number == frame.number);
                let checked_at = *frame.checked_at.lock();
                return self.confirm(checked_at, frame.shown);
            }
            self.announce_change();
        }
        if is_overtaken {
            self.overtaken = Some((frame.clone(), answer));
        } else {
            self.error = None;
            self.settling.hold(frame.clone(), answer);
        }
    }

    /// Gives an id to each answer whose value has settled, and announces it.
    pub(super) fn publish(&mut self, next_id: &mut u64) {
        let settle = self.spec.settle;
        let lasted = |frame: &FrameInfo| frame.checked_at.lock().duration_since(frame.captured_at);
        let overtaken =
            self.overtaken.take().filter(|(frame, _)| lasted(frame).unwrap_or_default() >= settle);
        if let Some((frame, answer)) = overtaken {
            let reading = self.new_reading(&frame, answer, next_id);
            self.outbox.push(Event::Reading(Reading { stale: true, overtaken: true, ..reading }));
        }
        let current = self.current_frame().map(|frame| (frame, self.confirmed_at));
        if let Some((frame, answer)) = self.settling.release(settle, current) {
            self.absence = answer.absence;
            self.reading = Some(self.new_reading(&frame, answer, next_id));
            self.outbox.extend(self.reading().map(Event::Reading));
        }
    }

    fn new_reading(&self, frame: &FrameInfo, answer: Answer, next_id: &mut u64) -> Reading {
        *next_id += 1;
        Reading {
            id: *next_id - 1,
            watch: self.name.clone(),
            frame: frame.number,
            captured_at: frame.captured_at,
            checked_at: *frame.checked_at.lock(),
            text: answer.text,
            value: answer.value,
            confidence: answer.confidence,
            served_by: answer.served_by,
            latency: frame.grabbed.elapsed(),
            stale: false,
            truncated: answer.stop != Stop::End,
            overtaken: false,
            place: frame.place.clone(),
            added: None,
        }
    }

    pub fn failed(&mut self, frame: u64, error: InferError, retry_in: Duration) {
        self.counters.failures += 1;
        self.error = Some(error.clone());
        self.outbox.push(Event::Failed { watch: self.name.clone(), frame, error, retry_in });
    }

    pub(super) fn removed(&mut self) {
        self.outbox.push(Event::Removed { watch: self.name.clone() });
    }

    /// The events that bring a new subscriber up to date.
    pub(super) fn snapshot(&self) -> Vec<Event> {
        let capture = Event::Capture { watch: self.name.clone(), state: self.capture.clone() };
        let changed =
            self.current.as_ref().filter(|_| self.is_pending()).map(|frame| self.changed_event(frame));
        [Some(capture), self.reading().map(Event::Reading), changed].into_iter().flatten().collect()
    }

    pub(super) fn status(&self) -> WatchStatus {
        WatchStatus {
            spec: self.spec.clone(),
            from_file: self.from_file,
            capture: self.capture.clone(),
            checked_at: self.checked_at,
            reading: self.reading(),
            pending: self.is_pending(),
            absence: self.absence,
            error: self.error.clone(),
            counters: self.counters,
        }
    }

    pub(super) fn freshness(&self) -> Freshness {
        Freshness {
            watch: self.name.clone(),
            capture: self.capture.clone(),
            checked_at: self.checked_at,
            reading_id: self.reading.as_ref().map(|reading| reading.id),
            fresh: self.is_fresh(),
        }
    }

    /// Whether the current frame has no answer yet, not even one that waits to settle.
    pub(super) fn is_unanswered(&self) -> bool {
        self.unannounced.is_some() || self.is_pending() && self.settling.held_frame() != self.current_frame()
    }

    fn is_pending(&self) -> bool {
        self.current.is_some() && !self.is_fresh()
    }

    fn is_fresh(&self) -> bool {
        self.reading.as_ref().is_some_and(|reading| Some(reading.frame) == self.current_frame())
    }

    fn current_frame(&self) -> Option<u64> {
        self.current.as_ref().map(|frame| frame.number)
    }

    fn changed_event(&self, frame: &FrameInfo) -> Event {
        let FrameInfo { number: frame, captured_at, changes: rects, .. } = frame.clone();
        Event::Changed { watch: self.name.clone(), frame, captured_at, rects }
    }

    fn reading(&self) -> Option<Reading> {
        self.reading.clone().map(|reading| Reading { stale: !self.is_fresh(), ..reading })
    }
}

fn first_state(spec: &WatchSpec) -> CaptureState {
    if spec.paused { CaptureState::Paused } else { CaptureState::Starting }
}
