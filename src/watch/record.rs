//! What is known of one watch. Each change to it makes the event that tells of it.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

use super::{
    CaptureState, Event, Freshness, Reading, WatchCounters, WatchStatus, reader::Sight, settle::Settling,
};
use crate::{
    capture::State,
    config::WatchConfig,
    infer::{Answer, InferError, ServedBy, Stop},
};

pub(super) struct Record {
    name: Arc<str>,
    pub config: Arc<WatchConfig>,
    pub from_file: bool,
    capture: CaptureState,
    checked_at: Option<SystemTime>,
    /// The frame that the screen is known to look like still, and when it was captured. Only a
    /// reading of this frame is fresh.
    current: Option<(u64, SystemTime)>,
    /// When `current` was last seen to stand, on the source's clock.
    stood_at: Instant,
    /// Whether the daemon was suspended after the last look began, which makes that look void.
    pub was_suspended: bool,
    settling: Settling,
    /// An answer that came after a newer frame's, until it is published.
    overtaken: Option<(Sight, Answer)>,
    reading: Option<Reading>,
    error: Option<InferError>,
    counters: WatchCounters,
    /// Events that the hub has yet to deliver.
    pub outbox: Vec<Event>,
}

impl Record {
    pub fn new(config: Arc<WatchConfig>, from_file: bool) -> Self {
        let mut record = Self {
            name: config.name.as_str().into(),
            capture: first_state(&config),
            config,
            from_file,
            checked_at: None,
            current: None,
            stood_at: Instant::now(),
            was_suspended: false,
            settling: Settling::default(),
            overtaken: None,
            reading: None,
            error: None,
            counters: WatchCounters::default(),
            outbox: Vec::new(),
        };
        record.outbox = record.snapshot();
        record
    }

    /// The last reading outlasts a pause, but no other change: it may answer another question.
    pub fn redefine(&mut self, config: Arc<WatchConfig>) {
        if *self.config != (WatchConfig { paused: self.config.paused, ..WatchConfig::clone(&config) }) {
            self.reading = None;
        }
        self.set_capture(first_state(&config));
        self.error = None;
        self.config = config;
    }

    /// The number of the look that has just ended, unless that look is void.
    pub fn count_frame(&mut self) -> Option<u64> {
        self.counters.frames += 1;
        (!self.was_suspended).then_some(self.counters.frames - 1)
    }

    /// Makes the reading stale until the region has been seen again.
    pub fn suspended(&mut self) {
        self.was_suspended = true;
        if self.capture == CaptureState::Live {
            let why = State::Stalled.because("the daemon was suspended, and is about to look again");
            self.set_capture(CaptureState::Unavailable(why));
        }
    }

    pub fn set_capture(&mut self, state: CaptureState) {
        if state != self.capture {
            self.current = None;
            if state != CaptureState::Live {
                self.settling.lose_sight(self.counters.frames);
            }
            self.capture = state.clone();
            self.outbox.push(Event::Capture { watch: self.name.clone(), state });
        }
    }

    pub fn unchanged(&mut self, at: SystemTime, shown: Instant) {
        self.counters.gate_skips += 1;
        self.stood_at = shown;
        self.checked_at = Some(at);
        let is_fresh = self.is_fresh();
        if let Some(reading) = self.reading.as_mut().filter(|_| is_fresh) {
            reading.checked_at = at;
        }
    }

    pub fn changed(&mut self, frame: u64, captured_at: SystemTime, shown: Instant) {
        self.set_capture(CaptureState::Live);
        self.stood_at = shown;
        self.counters.gate_passes += 1;
        self.checked_at = Some(captured_at);
        self.current = Some((frame, captured_at));
        self.outbox.push(Event::Changed { watch: self.name.clone(), frame, captured_at });
    }

    pub fn token(&mut self, frame: u64, offset: usize, text: String) {
        // Tokens would give away a value that may never settle.
        if self.config.settle.is_zero() {
            self.outbox.push(Event::Token { watch: self.name.clone(), frame, offset, text });
        }
    }

    pub fn read(&mut self, sight: &Sight, answer: Answer, is_overtaken: bool) {
        match answer.served_by {
            ServedBy::Model => self.counters.count_model_reading(answer.work),
            ServedBy::Cache => self.counters.served_by_cache += 1,
        }
        if is_overtaken {
            self.overtaken = Some((sight.clone(), answer));
        } else {
            self.error = None;
            self.settling.hold(sight.clone(), answer);
        }
    }

    /// Gives an id to each answer whose value has settled, and announces it.
    pub fn publish(&mut self, next_id: &mut u64) {
        let settle = self.config.settle;
        let stood = |sight: &Sight| sight.checked_at.lock().duration_since(sight.captured_at);
        let overtaken = self.overtaken.take().filter(|(sight, _)| stood(sight).unwrap_or_default() >= settle);
        if let Some((sight, answer)) = overtaken {
            let reading = self.number(&sight, answer, next_id);
            self.outbox.push(Event::Reading(Reading { stale: true, overtaken: true, ..reading }));
        }
        let still = self.current.map(|(frame, _)| (frame, self.stood_at));
        if let Some((sight, answer)) = self.settling.release(settle, still) {
            self.reading = Some(self.number(&sight, answer, next_id));
            self.outbox.extend(self.reading().map(Event::Reading));
        }
    }

    fn number(&self, sight: &Sight, answer: Answer, next_id: &mut u64) -> Reading {
        *next_id += 1;
        Reading {
            id: *next_id - 1,
            watch: self.name.clone(),
            frame: sight.frame,
            captured_at: sight.captured_at,
            checked_at: *sight.checked_at.lock(),
            text: answer.text,
            value: answer.value,
            confidence: answer.confidence,
            served_by: answer.served_by,
            latency: sight.seen.elapsed(),
            stale: false,
            truncated: answer.stop != Stop::End,
            overtaken: false,
        }
    }

    pub fn failed(&mut self, frame: u64, error: InferError, retry_in: Duration) {
        self.counters.failures += 1;
        self.error = Some(error.clone());
        self.outbox.push(Event::Failed { watch: self.name.clone(), frame, error, retry_in });
    }

    pub fn removed(&mut self) {
        self.outbox.push(Event::Removed { watch: self.name.clone() });
    }

    /// The events that bring a new subscriber up to date.
    pub fn snapshot(&self) -> Vec<Event> {
        let watch = || self.name.clone();
        let capture = Event::Capture { watch: watch(), state: self.capture.clone() };
        let changed = self.current.filter(|_| self.is_pending());
        let changed =
            changed.map(|(frame, captured_at)| Event::Changed { watch: watch(), frame, captured_at });
        [Some(capture), self.reading().map(Event::Reading), changed].into_iter().flatten().collect()
    }

    pub fn status(&self) -> WatchStatus {
        WatchStatus {
            config: self.config.clone(),
            from_file: self.from_file,
            capture: self.capture.clone(),
            checked_at: self.checked_at,
            reading: self.reading(),
            pending: self.is_pending(),
            error: self.error.clone(),
            counters: self.counters,
        }
    }

    pub fn freshness(&self) -> Freshness {
        Freshness {
            watch: self.name.clone(),
            capture: self.capture.clone(),
            checked_at: self.checked_at,
            reading_id: self.reading.as_ref().map(|reading| reading.id),
            fresh: self.is_fresh(),
        }
    }

    /// Whether the model has yet to answer about the current frame.
    pub fn is_unanswered(&self) -> bool {
        self.is_pending() && self.settling.held_frame() != self.current.map(|(frame, _)| frame)
    }

    fn is_pending(&self) -> bool {
        self.current.is_some() && !self.is_fresh()
    }

    fn is_fresh(&self) -> bool {
        self.reading.as_ref().zip(self.current).is_some_and(|(reading, (frame, _))| reading.frame == frame)
    }

    fn reading(&self) -> Option<Reading> {
        self.reading.clone().map(|reading| Reading { stale: !self.is_fresh(), ..reading })
    }
}

fn first_state(config: &WatchConfig) -> CaptureState {
    if config.paused { CaptureState::Paused } else { CaptureState::Starting }
}
