//! The part of a running watch that asks: crops in, tokens and readings out.
//!
//! The newest frame wins. It replaces a request that the model has not begun. One that it has begun
//! runs to its end, so that a busy watch still gets readings, and the newest crop is held meanwhile.

use std::{
    future::pending,
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures::{FutureExt, StreamExt, stream::BoxStream};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

use super::{Answerer, gate::Verdict, hub::Reporter};
use crate::{
    config::WatchConfig,
    infer::{Answer, Decoding, InferError, Origin, Progress, Query, Request},
    picture::Picture,
};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(30);

/// A crop that the gate let through.
#[derive(Clone)]
pub(super) struct Sight {
    pub crop: Picture,
    pub frame: u64,
    pub captured_at: SystemTime,
    /// The last look that still showed this crop. It moves on while the crop waits for its answer.
    pub checked_at: Arc<Mutex<SystemTime>>,
    pub seen: Instant,
    /// On the source's clock, which in a recording is the frame's own time.
    pub shown: Instant,
    pub verdict: Verdict,
}

struct Reader {
    config: Arc<WatchConfig>,
    reporter: Reporter,
    answerer: Arc<dyn Answerer>,
    asked: Option<Asked>,
    /// The newest crop, until it has its reading or sight is lost.
    unread: Option<Sight>,
    /// Since when some crop has waited for the model to begin.
    waiting_since: Option<Instant>,
    retry_at: Option<Instant>,
    next_retry: Duration,
    /// The frame and text of the last reading.
    last: Option<(u64, String)>,
}

struct Asked {
    sight: Sight,
    progress: BoxStream<'static, Progress>,
    started: bool,
    text_bytes: usize,
}

/// Reads until the sender is dropped. `None` on the channel means that sight was lost.
pub(super) async fn run(
    config: Arc<WatchConfig>,
    reporter: Reporter,
    answerer: Arc<dyn Answerer>,
    mut sights: watch::Receiver<Option<Sight>>,
) {
    let mut reader = Reader {
        config,
        reporter,
        answerer,
        asked: None,
        unread: None,
        waiting_since: None,
        retry_at: None,
        next_retry: FIRST_RETRY,
        last: None,
    };
    loop {
        tokio::select! {
            // Progress first, so that a request which has just begun is not taken for a waiting one.
            biased;
            progress = next_progress(&mut reader.asked) => reader.advance(progress),
            changed = sights.changed() => match changed {
                Ok(()) => {
                    let sight = sights.borrow_and_update().clone();
                    reader.receive(sight);
                }
                Err(_) => return,
            },
            () = until(reader.retry_at) => reader.retry_at = None,
        }
        reader.dispatch();
        while let Some(progress) = next_progress(&mut reader.asked).now_or_never() {
            reader.advance(progress);
            reader.dispatch();
        }
        reader.reporter.wake();
    }
}

/// What a watch asks about a crop.
pub fn query(config: &WatchConfig, crop: Picture) -> Query {
    Query {
        kind: Some(config.kind.clone()),
        min_confidence: config.min_confidence,
        detail: config.detail,
        decoding: Decoding { max_tokens: config.max_tokens, ..Decoding::default() },
        ..Query::about([crop], &config.ask)
    }
}

async fn next_progress(asked: &mut Option<Asked>) -> Progress {
    match asked {
        Some(asked) => asked.progress.next().await.unwrap_or(Progress::Done(Err(InferError::Stopped))),
        None => pending().await,
    }
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => pending().await,
    }
}

impl Reader {
    fn receive(&mut self, sight: Option<Sight>) {
        self.unread = sight;
        let must_wait = self.retry_at.is_some() || self.asked.as_ref().is_some_and(|asked| asked.started);
        if let Some(sight) = self.unread.clone() {
            self.waiting_since.get_or_insert_with(Instant::now);
            if must_wait && let Some(answer) = self.answerer.cached(self.request(&sight)) {
                self.publish(&sight, answer);
            }
        } else {
            self.waiting_since = None;
            self.asked.take_if(|asked| !asked.started);
        }
    }

    /// Asks about the newest crop, if that is still to do and nothing stands in the way.
    fn dispatch(&mut self) {
        let Some(sight) = &self.unread else { return };
        let occupied =
            self.asked.as_ref().is_some_and(|asked| asked.started || asked.sight.frame == sight.frame);
        if !occupied && self.retry_at.is_none() {
            let progress = self.answerer.ask(self.request(sight));
            self.asked = Some(Asked { sight: sight.clone(), progress, started: false, text_bytes: 0 });
        }
    }

    fn request(&self, sight: &Sight) -> Request {
        Request {
            waiting_since: self.waiting_since.unwrap_or_else(Instant::now).into_std(),
            draft: self.last.as_ref().map(|(_, text)| text.clone()),
            ..Request::new(query(&self.config, sight.crop.clone()), Origin::Watch)
        }
    }

    fn advance(&mut self, progress: Progress) {
        let Some(asked) = &mut self.asked else { return };
        match progress {
            Progress::Started => {
                asked.started = true;
                self.waiting_since = None;
            }
            Progress::Thought(_) => {}
            // It is from the cache, and its reading comes with it.
            Progress::Text(_) if !asked.started => {}
            Progress::Text(text) => {
                let (frame, offset) = (asked.sight.frame, asked.text_bytes);
                asked.text_bytes += text.len();
                self.tokens(frame, offset, text);
            }
            Progress::Done(Ok(answer)) => {
                let sight = asked.sight.clone();
                self.asked = None;
                self.next_retry = FIRST_RETRY;
                self.publish(&sight, answer);
            }
            Progress::Done(Err(error)) => self.fail(error),
        }
    }

    /// A newer crop waits out the back-off too: a model that cannot load is not tried at every frame.
    fn fail(&mut self, error: InferError) {
        let Some(Asked { sight, .. }) = self.asked.take() else { return };
        let retry_in = self.next_retry;
        self.retry_at = Some(Instant::now() + retry_in);
        self.next_retry = (retry_in * 2).min(LAST_RETRY);
        if !self.is_overtaken(sight.frame) {
            self.reporter.note(|record| record.failed(sight.frame, error, retry_in));
        }
    }

    fn tokens(&self, frame: u64, offset: usize, text: String) {
        if !text.is_empty() && !self.is_overtaken(frame) {
            self.reporter.note(|record| record.token(frame, offset, text));
        }
    }

    fn publish(&mut self, sight: &Sight, answer: Answer) {
        let is_overtaken = self.is_overtaken(sight.frame);
        if !is_overtaken {
            if self.unread.take_if(|unread| unread.frame == sight.frame).is_some() {
                self.waiting_since = None;
            }
            self.last = Some((sight.frame, answer.text.clone()));
        }
        self.reporter.read(sight, answer, is_overtaken);
    }

    fn is_overtaken(&self, frame: u64) -> bool {
        self.last.as_ref().is_some_and(|(read, _)| *read > frame)
    }
}
