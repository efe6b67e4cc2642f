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

use super::{
    Answerer, Event, Reading, Subscription, WatchError,
    eye::{self, Eye},
    hub::Hub,
};
use crate::{
    capture::{Frame, ReplayError, Still},
    config::WatchConfig,
    infer::InferError,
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

/// Ignores each watch's `window`, `display` and `every`, and loses no event.
pub struct Playback {
    hub: Arc<Hub>,
    events: Subscription,
    eyes: Vec<Arc<Eye>>,
    pace: Pace,
    start: Option<Instant>,
    /// The time of day that the recording's start is given.
    began_at: SystemTime,
    position: Duration,
    stage: Stage,
}

enum Stage {
    /// The last frame is being shown, and then the next is read.
    Reading(JoinHandle<(Frames, Option<Result<Frame, ReplayError>>)>),
    Holding(Frames, Frame),
    Ended(Option<ReplayError>),
}

impl Playback {
    /// Inside a tokio runtime. Reading ids count from 1.
    pub fn start(
        watches: &[WatchConfig],
        frames: impl Iterator<Item = Result<Frame, ReplayError>> + Send + 'static,
        pace: Pace,
        answerer: impl Answerer,
    ) -> Result<Self, PlaybackError> {
        let (hub, answerer) = (Hub::new(1), Arc::new(answerer));
        let mut eyes = Vec::new();
        for config in watches.iter().cloned().map(Arc::new) {
            if let Some(reporter) = hub.define(config.clone(), true)?.filter(|_| !config.paused) {
                eyes.push(Eye::start(config, reporter, answerer.clone(), &Handle::current()));
            }
        }
        let events = Subscription::lossless(&hub)?;
        let stage = Stage::read(Box::new(frames), || ());
        Ok(Self {
            hub,
            events,
            eyes,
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
            // In this order, so that the event which answered the watches is not left behind.
            let answered = !self.hub.any_unanswered();
            if let Some(event) = self.events.ready() {
                break Some(event);
            }
            match &mut self.stage {
                Stage::Reading(reading) => tokio::select! {
                    event = self.events.next() => break event,
                    read = reading => {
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
                    () = self.hub.answered() => {}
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

    /// The time in the recording of the frame that was shown last.
    pub fn position(&self) -> Duration {
        self.position
    }

    /// A watch's last reading, as of the frame that was shown last.
    pub fn reading(&self, watch: &str) -> Option<Reading> {
        self.hub.status_of(watch).ok()?.reading
    }

    fn show(&mut self) {
        if let Stage::Holding(frames, frame) = std::mem::replace(&mut self.stage, Stage::Ended(None)) {
            self.position = frame.offset;
            let eyes = self.eyes.clone();
            let shown = *self.start.get_or_insert_with(Instant::now) + frame.offset;
            let mut source = Still { picture: frame.picture, at: self.began_at + frame.offset };
            self.stage = Stage::read(frames, move || eye::look(&mut source, &eyes, shown));
        }
    }
}

impl Stage {
    fn read(mut frames: Frames, first: impl FnOnce() + Send + 'static) -> Self {
        Self::Reading(spawn_blocking(move || {
            first();
            let next = frames.next();
            (frames, next)
        }))
    }
}
