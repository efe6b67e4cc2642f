//! The thread that owns one source, so that a grab that hangs holds up nothing else.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Weak, mpsc},
    thread,
    time::Duration,
};

use tokio::{
    sync::oneshot,
    time::{Instant, timeout},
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

type Job = Box<dyn FnOnce(&mut dyn Source) + Send>;

/// A handle to the thread. The source closes when the last clone is dropped.
#[derive(Clone)]
pub struct CaptureThread(mpsc::Sender<Job>);

impl CaptureThread {
    pub(super) fn open(screen: Arc<dyn Screen>, target: Target) -> Self {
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
        Self(jobs)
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

    /// Grabs a rect, or the whole source, outside any schedule.
    pub async fn crop(&self, rect: Option<Rect>) -> Result<Crop, WatchError> {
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
