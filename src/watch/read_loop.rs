//! The task that reads one watch's changed crops, and publishes their tokens and answers.
//!
//! Each crop is first examined without the model, which never waits for a request of the model's.
//! At the model, the newest frame wins: it replaces a request that the model has not begun. One that the model has
//! begun runs to its end, so that a busy watch still gets readings, and the newest crop waits.

use std::{future::pending, sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures::{FutureExt, StreamExt, future::BoxFuture, stream::BoxStream};
use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

use super::gate::ReadFeedback;
use crate::{
    events::{FrameInfo, Publisher, WatchState},
    infer::{InferError, Origin},
    picture::Picture,
    read::{Answer, Memory, Progress, Request, Unsettled, ValueReader},
    spec::{Scene, WatchSpec},
};

/// The longest that a change goes unannounced while its crop is examined.
const GRACE: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_max_delay(LONGEST_BACKOFF).without_max_times();

/// A crop that the gate let through.
#[derive(Clone)]
pub(super) struct ChangedCrop {
    pub crop: Picture,
    pub frame: FrameInfo,
    pub feedback: ReadFeedback,
    pub scene: Option<Scene>,
}

struct ReadLoop {
    spec: Arc<WatchSpec>,
    publisher: Publisher,
    reader: Arc<dyn ValueReader>,
    memory: Memory,
    /// The crop that is being examined without the model.
    examining: Option<Examining>,
    announce_at: Option<Instant>,
    in_flight: Option<InFlight>,
    /// The newest crop, until it has its answer or the source has no picture.
    unread: Option<(ChangedCrop, Unsettled)>,
    /// Since when some crop has waited for the model to begin.
    waiting_since: Option<Instant>,
    retry_at: Option<Instant>,
    backoff: ExponentialBackoff,
    /// The number of the newest frame that has its answer.
    answered: Option<u64>,
}

type Examining = BoxFuture<'static, (ChangedCrop, Result<Answer, Unsettled>)>;

struct InFlight {
    changed: ChangedCrop,
    progress: BoxStream<'static, Progress>,
    started: bool,
    text_bytes: usize,
}

/// Reads until the sender is dropped. `None` on the channel means that the source has no picture.
pub(super) async fn run(
    spec: Arc<WatchSpec>,
    publisher: Publisher,
    reader: Arc<dyn ValueReader>,
    memory: Memory,
    mut crops: watch::Receiver<Option<ChangedCrop>>,
) {
    let (examining, announce_at, in_flight, unread, waiting_since, retry_at, answered) = Default::default();
    let backoff = BACKOFF.build();
    let mut task = ReadLoop {
        spec,
        publisher,
        reader,
        memory,
        examining,
        announce_at,
        in_flight,
        unread,
        waiting_since,
        retry_at,
        backoff,
        answered,
    };
    loop {
        tokio::select! {
            // Progress comes first, so that a request which has just begun is not taken for a waiting one.
            biased;
            progress = next_progress(&mut task.in_flight) => task.advance(progress),
            (changed, outcome) = examined(&mut task.examining) => task.take_outcome(changed, outcome),
            () = until(task.announce_at) => task.announce_change(),
            changed = crops.changed(), if task.examining.is_none() => match changed {
                Ok(()) => {
                    let crop = crops.borrow_and_update().clone();
                    task.receive(crop);
                }
                Err(_) => return,
            },
            () = until(task.retry_at) => task.retry_at = None,
        }
        task.dispatch();
        while let Some(progress) = next_progress(&mut task.in_flight).now_or_never() {
            task.advance(progress);
            task.dispatch();
        }
        task.publisher.flush();
    }
}

async fn next_progress(in_flight: &mut Option<InFlight>) -> Progress {
    match in_flight {
        Some(request) => request.progress.next().await.unwrap_or(Progress::Done(Err(InferError::Stopped))),
        None => pending().await,
    }
}

async fn examined(examining: &mut Option<Examining>) -> (ChangedCrop, Result<Answer, Unsettled>) {
    match examining {
        Some(examining) => examining.await,
        None => pending().await,
    }
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => pending().await,
    }
}

impl ReadLoop {
    /// Starts to examine the newest crop.
    fn receive(&mut self, changed: Option<ChangedCrop>) {
        let Some(changed) = changed else {
            self.unread = None;
            return self.stop_waiting();
        };
        let outcome = self.reader.without_model(&self.request(&changed), &self.memory);
        self.examining = Some(outcome.map(|outcome| (changed, outcome)).boxed());
        self.announce_at = Some(Instant::now() + GRACE);
        if let Some((changed, outcome)) = examined(&mut self.examining).now_or_never() {
            self.take_outcome(changed, outcome);
        }
    }

    fn take_outcome(&mut self, changed: ChangedCrop, outcome: Result<Answer, Unsettled>) {
        (self.examining, self.announce_at) = (None, None);
        match outcome {
            Ok(answer) => {
                self.publish(&changed, answer);
                self.stop_waiting();
            }
            Err(known) => {
                self.announce_change();
                self.waiting_since.get_or_insert_with(Instant::now);
                self.unread = Some((changed, known));
            }
        }
    }

    fn announce_change(&mut self) {
        self.announce_at = None;
        self.publisher.update(WatchState::announce_change);
    }

    /// Withdraws a request that the model has not begun.
    fn stop_waiting(&mut self) {
        self.waiting_since = None;
        self.in_flight.take_if(|request| !request.started);
    }

    /// Asks about the newest crop, unless it has its answer, the model is at work on another, or a
    /// back-off is running.
    fn dispatch(&mut self) {
        let Some((changed, known)) = &self.unread else { return };
        let is_busy =
            |request: &InFlight| request.started || request.changed.frame.number == changed.frame.number;
        if !self.in_flight.as_ref().is_some_and(is_busy) && self.retry_at.is_none() {
            let progress = self.reader.read(self.request(changed), &self.memory, known.clone());
            self.in_flight =
                Some(InFlight { changed: changed.clone(), progress, started: false, text_bytes: 0 });
        }
    }

    fn request(&self, changed: &ChangedCrop) -> Request {
        Request {
            waiting_since: self.waiting_since.unwrap_or_else(Instant::now).into_std(),
            draft: self.memory.draft(),
            scene: changed.scene.clone(),
            ..Request::of_watch(&self.spec, changed.crop.clone(), Origin::Watch)
        }
    }

    fn advance(&mut self, progress: Progress) {
        let Some(request) = &mut self.in_flight else { return };
        match progress {
            Progress::Started => {
                request.started = true;
                self.waiting_since = None;
            }
            Progress::Thought(_) => {}
            // Text from the cache makes no tokens, as its reading follows at once.
            Progress::Text(text) if !request.started || text.is_empty() => {}
            Progress::Text(text) => {
                let (frame, offset) = (request.changed.frame.number, request.text_bytes);
                request.text_bytes += text.len();
                if !self.is_overtaken(frame) {
                    self.publisher.update(|state| state.token(frame, offset, text));
                }
            }
            Progress::Done(result) => {
                let changed = request.changed.clone();
                self.in_flight = None;
                match result {
                    Ok(answer) => {
                        self.backoff = BACKOFF.build();
                        self.publish(&changed, answer);
                    }
                    Err(error) => self.fail(changed.frame.number, error),
                }
            }
        }
    }

    /// Starts a back-off. Newer crops wait for it too, so that a model which cannot load is not tried at
    /// every frame.
    fn fail(&mut self, frame: u64, error: InferError) {
        let retry_in = self.backoff.next().unwrap_or(LONGEST_BACKOFF);
        self.retry_at = Some(Instant::now() + retry_in);
        if !self.is_overtaken(frame) {
            self.publisher.update(|state| state.failed(frame, error, retry_in));
        }
    }

    fn publish(&mut self, ChangedCrop { frame, feedback, .. }: &ChangedCrop, answer: Answer) {
        let is_overtaken = self.is_overtaken(frame.number);
        if !is_overtaken {
            if self.unread.take_if(|(unread, _)| unread.frame.number <= frame.number).is_some() {
                self.waiting_since = None;
            }
            self.answered = Some(frame.number);
            self.memory.remember(&answer);
        }
        feedback.give(&answer);
        self.publisher.update(|state| state.answered(frame, answer, is_overtaken));
    }

    fn is_overtaken(&self, frame: u64) -> bool {
        self.answered.is_some_and(|newest| newest > frame)
    }
}
