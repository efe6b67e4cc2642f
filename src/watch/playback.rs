//! The watches' own pipeline, fed from a recording.

use std::{
    panic,
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::{
    runtime::Handle,
    task::{JoinHandle, spawn_blocking},
    time::{Instant, sleep_until},
};

use super::detector::{self, ChangeDetector};
use crate::{
    capture::{Crop, Frame, ReplayError, Still},
    events::{Bus, Event, Subscription, WatchError},
    infer::InferError,
    read::{Memory, ValueReader},
    spec::{Reading, WatchSpec},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Each frame is answered before the next is shown.
    Stepwise,
    /// Frames come at their own times, and the newest wins, as on a screen.
    Realtime,
}

#[derive(Debug, thiserror::Error)]
pub enum PlaybackError {
    #[error(transparent)]
    Recording(#[from] ReplayError),
    #[error(transparent)]
    Watch(#[from] WatchError),
    #[error("watch {watch:?}, frame {frame}: {error}")]
    Request { watch: Arc<str>, frame: u64, error: InferError },
}

type Frames = Box<dyn Iterator<Item = Result<Frame, ReplayError>> + Send>;

/// Runs watches on a recording. It ignores each watch's source and `every`, and loses no event.
pub struct Playback {
    bus: Arc<Bus>,
    events: Subscription,
    detectors: Vec<Arc<ChangeDetector>>,
    pace: Pace,
    start: Option<Instant>,
    /// The time of day that the recording's start is given.
    began_at: SystemTime,
    position: Duration,
    stage: Stage,
}

enum Stage {
    /// The last frame is being shown, and then the next is decoded.
    Decoding(JoinHandle<(Frames, Option<Result<Frame, ReplayError>>)>),
    Holding(Frames, Frame),
    Ended(Option<ReplayError>),
}

impl Playback {
    /// It must be called inside a tokio runtime. Reading ids count from 1.
    pub fn start(
        watches: &[WatchSpec],
        frames: impl Iterator<Item = Result<Frame, ReplayError>> + Send + 'static,
        pace: Pace,
        reader: impl ValueReader,
    ) -> Result<Self, PlaybackError> {
        let (bus, reader) = (Bus::new(), Arc::new(reader));
        let mut detectors = Vec::new();
        for spec in watches.iter().cloned().map(Arc::new) {
            if let Some(publisher) = bus.define(spec.clone(), true)?.filter(|_| !spec.paused) {
                let memory = Memory::of_watch(&spec.name);
                detectors.push(ChangeDetector::start(
                    spec,
                    publisher,
                    reader.clone(),
                    memory,
                    &Handle::current(),
                ));
            }
        }
        let events = bus.subscribe_with_backlog(&[], usize::MAX)?;
        let stage = Stage::read(Box::new(frames), || ());
        Ok(Self {
            bus,
            events,
            detectors,
            pace,
            start: None,
            began_at: SystemTime::now(),
            position: Duration::ZERO,
            stage,
        })
    }

    /// `None` once the last frame has its readings. A failed request is an error, and is not
    /// retried. A heartbeat follows each frame. Cancel-safe.
    pub async fn next(&mut self) -> Result<Option<Arc<Event>>, PlaybackError> {
        let event = loop {
            // This is checked before the queue, so that the event of the last answer is not left behind.
            let answered = !self.bus.any_unanswered();
            if let Some(event) = self.events.ready() {
                break Some(event);
            }
            match &mut self.stage {
                Stage::Decoding(decoding) => tokio::select! {
                    event = self.events.next() => break event,
                    read = decoding => {
                        self.stage = match read.unwrap_or_else(|error| panic::resume_unwind(error.into_panic())) {
                            (frames, Some(Ok(frame))) => Stage::Holding(frames, frame),
                            (_, end) => Stage::Ended(end.and_then(Result::err)),
                        };
                        let at = self.began_at + self.position;
                        break Some(Arc::new(Event::Heartbeat { at, watches: Vec::new() }));
                    }
                },
                Stage::Holding(_, frame) if self.pace == Pace::Realtime => {
                    let due = *self.start.get_or_insert_with(Instant::now) + frame.offset;
                    tokio::select! {
                        event = self.events.next() => break event,
                        () = sleep_until(due) => self.show(),
                    }
                }
                Stage::Holding(..) if answered => self.show(),
                Stage::Ended(error) if answered => {
                    return error.take().map_or(Ok(None), |error| Err(error.into()));
                }
                Stage::Holding(..) | Stage::Ended(_) => tokio::select! {
                    event = self.events.next() => break event,
                    () = self.bus.flushed() => {}
                },
            }
        };
        match event.as_deref() {
            Some(Event::Failed { watch, frame, error, .. }) => {
                Err(PlaybackError::Request { watch: watch.clone(), frame: *frame, error: error.clone() })
            }
            _ => Ok(event),
        }
    }

    /// The time of day that stands for the recording's start in each `captured_at`.
    pub fn began_at(&self) -> SystemTime {
        self.began_at
    }

    /// The time in the recording of the frame that was shown last.
    pub fn position(&self) -> Duration {
        self.position
    }

    /// A watch's last reading, as of the frame that was shown last.
    pub fn reading(&self, watch: &str) -> Option<Reading> {
        self.bus.status_of(watch).ok()?.reading
    }

    fn show(&mut self) {
        if let Stage::Holding(frames, frame) = std::mem::replace(&mut self.stage, Stage::Ended(None)) {
            self.position = frame.offset;
            let detectors = self.detectors.clone();
            let shown = *self.start.get_or_insert_with(Instant::now) + frame.offset;
            let mut source = Still { picture: frame.picture, at: self.began_at + frame.offset };
            let can_wait = self.pace == Pace::Stepwise;
            self.stage = Stage::read(frames, move || {
                for detector in detectors.iter().filter(|it| can_wait && it.spec.finds_rect) {
                    detector.search_now(Crop::whole(source.picture.clone()), shown);
                }
                detector::look(&mut source, &detectors, shown);
            });
        }
    }
}

impl Stage {
    fn read(mut frames: Frames, first: impl FnOnce() + Send + 'static) -> Self {
        Self::Decoding(spawn_blocking(move || {
            first();
            let next = frames.next();
            (frames, next)
        }))
    }
}
