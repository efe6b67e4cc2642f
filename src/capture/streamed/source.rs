//! A source that outlives its streams.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use parking_lot::Mutex;

use super::{End, Feed, Plan, Survey, System, plan::Fit};
use crate::capture::{Exclusions, Grab, Region, Source, State, Target, Unavailable};

/// The time between surveys of the windows, each of which costs far more than a frame.
pub(super) const SURVEY_EVERY: Duration = Duration::from_secs(2);
const FIRST_FRAME: Duration = Duration::from_secs(3);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(LONGEST_BACKOFF)
    .without_max_times();
/// The clocks drift apart by more than this only if the machine has slept.
const SUSPEND_GAP: Duration = Duration::from_secs(2);
const FASTEST_FRAMES: Duration = Duration::from_millis(16);
const SLOWEST_FRAMES: Duration = Duration::from_secs(1);
const STREAMS_IN_A_GRAB: usize = 3;

pub struct StreamedSource<S: System> {
    system: Arc<S>,
    target: Target,
    exclusions: Arc<Mutex<Exclusions>>,
    display: Option<String>,
    interval: Duration,
    running: Option<Running<S>>,
    stopped_by_user: bool,
    /// The end of the back-off, and the state that is reported until then.
    waiting: Option<(Instant, Unavailable)>,
    backoff: ExponentialBackoff,
    last_grab: (Instant, SystemTime),
}

struct Running<S: System> {
    _stream: S::Stream,
    feed: Arc<Feed>,
    plan: Plan,
    exclusions: Exclusions,
    started: Instant,
    surveyed: Instant,
}

impl<S: System> StreamedSource<S> {
    pub fn new(system: Arc<S>, target: Target, exclusions: Arc<Mutex<Exclusions>>) -> Self {
        Self {
            last_grab: system.clocks(),
            system,
            target,
            exclusions,
            display: None,
            interval: SLOWEST_FRAMES,
            running: None,
            stopped_by_user: false,
            waiting: None,
            backoff: BACKOFF.build(),
        }
    }

    fn try_grab(&mut self, regions: &[Region]) -> Result<Grab, Unavailable> {
        let now = self.notice_sleep();
        let exclusions = self.exclusions.lock().clone();
        if self.running.as_ref().is_some_and(|running| running.exclusions != exclusions) {
            self.stop();
        }
        for attempt in 0..STREAMS_IN_A_GRAB {
            let mut running = match self.running.take() {
                Some(running) => running,
                None => self.start(&exclusions, now)?,
            };
            let look =
                running.feed.look(&running.plan, regions, FIRST_FRAME).map_err(|end| self.ended(end))?;
            if now - running.started >= LONGEST_BACKOFF {
                self.backoff = BACKOFF.build();
            }
            // The survey comes after the frame, so that it knows of every title that the frame shows.
            let mut fit = Fit::Good;
            if look.reshaped
                || look.is_new && running.plan.depends_on_titles
                || now - running.surveyed >= SURVEY_EVERY
            {
                running.surveyed = now;
                let survey = self.system.survey().map_err(|why| self.back_off(why))?;
                let wanted = self.plan(&survey, &exclusions)?;
                fit = running.plan.fit(&wanted, &survey);
                (running.plan.excluded, running.plan.layout) = (wanted.excluded, wanted.layout);
            }
            // Where windows open all the time, a picture without the newest is better than none.
            if fit == Fit::Good || fit == Fit::Incomplete && attempt > 0 {
                return Ok(look.copy_pixels(&self.running.insert(running).plan, regions));
            }
        }
        Err(State::Hidden
            .because(format!("the {} keeps changing; capture goes on when it rests", self.target)))
    }

    fn start(&mut self, exclusions: &Exclusions, now: Instant) -> Result<Running<S>, Unavailable> {
        if self.stopped_by_user {
            return Err(stopped());
        }
        if let Some((_, why)) = self.waiting.as_ref().filter(|(until, _)| now < *until) {
            return Err(why.clone());
        }
        self.system.check_permission().map_err(|why| self.wait(SURVEY_EVERY, why))?;
        let survey = self.system.survey().map_err(|why| self.back_off(why))?;
        let plan = self.plan(&survey, exclusions)?;
        let feed = Arc::new(Feed::new());
        let stream =
            self.system.stream(&plan, self.interval, feed.clone()).map_err(|why| self.back_off(why))?;
        Ok(Running {
            _stream: stream,
            feed,
            plan,
            exclusions: exclusions.clone(),
            started: now,
            surveyed: now,
        })
    }

    fn plan(&mut self, survey: &Survey, exclusions: &Exclusions) -> Result<Plan, Unavailable> {
        Plan::new(survey, &self.target, exclusions, &mut self.display)
            .map_err(|why| self.wait(SURVEY_EVERY, why))
    }

    /// A stream can outlast the machine's sleep and yet never send another frame.
    fn notice_sleep(&mut self) -> Instant {
        let ((then, then_wall), (now, wall)) = (self.last_grab, self.system.clocks());
        self.last_grab = (now, wall);
        if wall.duration_since(then_wall).is_ok_and(|passed| passed > now - then + SUSPEND_GAP) {
            self.stop();
            (self.waiting, self.backoff) = (None, BACKOFF.build());
        }
        now
    }

    fn stop(&mut self) {
        self.stopped_by_user |= self.running.take().is_some_and(|running| running.feed.was_stopped_by_user());
    }

    fn ended(&mut self, end: End) -> Unavailable {
        match end {
            End::ByUser => {
                self.stopped_by_user = true;
                stopped()
            }
            End::Failed(why) => self.back_off(why),
        }
    }

    fn back_off(&mut self, why: Unavailable) -> Unavailable {
        let wait = self.backoff.next().unwrap_or(LONGEST_BACKOFF);
        self.wait(wait, why)
    }

    fn wait(&mut self, wait: Duration, why: Unavailable) -> Unavailable {
        self.waiting = Some((self.system.clocks().0 + wait, why.clone()));
        why
    }
}

fn stopped() -> Unavailable {
    State::Stopped.because(
        "the capture was stopped from the menu bar; to go on, pause all the watches of this source and resume them",
    )
}

impl<S: System> Source for StreamedSource<S> {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        self.try_grab(regions).unwrap_or_else(|why| Grab::unavailable(regions, why))
    }

    /// Frames come at twice the rate of the grabs, so that the latest is never a whole tick old.
    fn pace(&mut self, every: Option<Duration>) {
        let interval = every.map(|every| (every / 2).clamp(FASTEST_FRAMES, SLOWEST_FRAMES));
        if interval != Some(self.interval) {
            self.stop();
            self.interval = interval.unwrap_or(SLOWEST_FRAMES);
        }
    }
}
