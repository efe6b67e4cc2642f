//! The thread that owns one source, so that a grab that hangs holds up nothing else.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Weak, mpsc},
    thread,
    time::Duration,
};

use tokio::{
    sync::oneshot,
    time::{Instant, sleep, timeout},
};

use super::detector::{self, ChangeDetector};
use crate::{
    capture::{Crop, Region, Screen, Shot, Source, State, Unavailable},
    events::WatchError,
    picture::Rect,
    spec::Target,
};

/// How long a client waits for a picture.
const PICTURE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a client waits for a stream to open, or for the user to pick a window.
const START_TIMEOUT: Duration = Duration::from_secs(30);
/// The time between looks at a source whose first picture is on its way.
pub(super) const WHILE_STARTING: Duration = Duration::from_millis(200);

type Job = Box<dyn FnOnce(&mut dyn Source) + Send>;

/// A handle to the thread. The source closes when the last clone is dropped.
#[derive(Clone)]
pub struct CaptureThread(Arc<mpsc::Sender<Job>>);

/// The threads that are open. A target has one at most, since a camera opens once and a dialog should too.
pub(super) struct CaptureThreads {
    screen: Arc<dyn Screen>,
    open: HashMap<Target, Weak<mpsc::Sender<Job>>>,
}

impl CaptureThreads {
    pub fn new(screen: Arc<dyn Screen>) -> Self {
        Self { screen, open: HashMap::new() }
    }

    pub fn get(&mut self, target: &Target) -> CaptureThread {
        self.open.retain(|_, thread| thread.strong_count() > 0);
        self.open.get(target).and_then(Weak::upgrade).map(CaptureThread).unwrap_or_else(|| {
            let thread = CaptureThread::open(self.screen.clone(), target.clone());
            self.open.insert(target.clone(), Arc::downgrade(&thread.0));
            thread
        })
    }
}

impl CaptureThread {
    fn open(screen: Arc<dyn Screen>, target: Target) -> Self {
        let (jobs, inbox) = mpsc::channel::<Job>();
        let serve = move || {
            let serve_until_closed = || {
                let mut source = screen.open(&target);
                inbox.iter().for_each(|job| job(source.as_mut()));
            };
            // A panic fails the job in hand, which shows as a stall. The next job opens the source again.
            while catch_unwind(AssertUnwindSafe(serve_until_closed)).is_err() {}
        };
        if let Err(error) = thread::Builder::new().name("capture".to_owned()).spawn(serve) {
            tracing::error!("cannot start a capture thread: {error}");
        }
        Self(Arc::new(jobs))
    }

    pub(super) fn pace(&self, every: Option<Duration>) {
        self.send(Box::new(move |source| source.pace(every)));
    }

    /// Has these watches look at the source. The receiver gets an error if that panics.
    pub(super) fn look(&self, detectors: Vec<Weak<ChangeDetector>>) -> oneshot::Receiver<()> {
        self.run(move |source| {
            detector::look(
                source,
                &detectors.iter().filter_map(Weak::upgrade).collect::<Vec<_>>(),
                Instant::now(),
            )
        })
    }

    /// Grabs a rect, or the whole source, outside any schedule. It waits for a source that is starting.
    pub async fn crop(&self, rect: Option<Rect>) -> Result<Crop, WatchError> {
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            match self.crop_now(rect).await {
                Err(WatchError::Unavailable(why)) if why.state.is_starting() && Instant::now() < deadline => {
                    sleep(WHILE_STARTING).await;
                }
                outcome => return outcome,
            }
        }
    }

    async fn crop_now(&self, rect: Option<Rect>) -> Result<Crop, WatchError> {
        let taken = self.run(move |source| {
            let mut grab = source.grab(&[Region { rect, since: None }]);
            match grab.shots.pop() {
                Some(Shot::Picture(crop, _))
                    if crop.is_black() && detector::black_stamp(source, None).is_some() =>
                {
                    Err(WatchError::Blank)
                }
                Some(Shot::Picture(picture, placement)) => {
                    Ok(Crop { picture, placement, layout: grab.layout })
                }
                Some(Shot::Unavailable(why)) => Err(why.into()),
                Some(Shot::Unchanged) | None => Err(stalled().into()),
            }
        });
        timeout(PICTURE_TIMEOUT, taken)
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_else(|| Err(stalled().into()))
    }

    fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut dyn Source) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (done, outcome) = oneshot::channel();
        self.send(Box::new(move |source| {
            // Requests that were given up during a stall would otherwise all run when it ends.
            if !done.is_closed() {
                done.send(work(source)).ok();
            }
        }));
        outcome
    }

    fn send(&self, job: Job) {
        self.0.send(job).ok();
    }
}

pub(super) fn stalled() -> Unavailable {
    State::Stalled.because("the window system does not answer; capture goes on when it does")
}
