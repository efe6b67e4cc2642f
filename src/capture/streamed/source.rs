//! A source that outlives its streams.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use parking_lot::Mutex;

use super::{
    Plan, Survey, System,
    look::Follower,
    plan::{Fit, Pin},
};
use crate::capture::{
    Exclusions, Grab, Region, Source, State, Target, Unavailable,
    feed::{End, Latest},
};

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
    pin: Pin,
    interval: Duration,
    running: Option<Running<S>>,
    /// The state of a capture that the user has stopped.
    stopped: Option<Unavailable>,
    /// The end of the back-off, and the state that is reported until then.
    waiting: Option<(Instant, Unavailable)>,
    backoff: ExponentialBackoff,
    last_grab: (Instant, SystemTime),
}

struct Running<S: System> {
    _stream: S::Stream,
    follower: Follower,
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
            pin: Pin::default(),
            interval: SLOWEST_FRAMES,
            running: None,
            stopped: None,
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
            let look = running.follower.look(&running.plan, FIRST_FRAME).map_err(|end| self.ended(end))?;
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
                return Ok(look.grab(&self.running.insert(running).plan, regions));
            }
        }
        Err(State::Hidden
            .because(format!("the {} keeps changing; capture goes on when it rests", self.target)))
    }

    fn start(&mut self, exclusions: &Exclusions, now: Instant) -> Result<Running<S>, Unavailable> {
        if let Some(why) = &self.stopped {
            return Err(why.clone());
        }
        if let Some((_, why)) = self.waiting.as_ref().filter(|(until, _)| now < *until) {
            return Err(why.clone());
        }
        self.system.check_permission().map_err(|why| self.wait(SURVEY_EVERY, why))?;
        let survey = self.system.survey().map_err(|why| self.back_off(why))?;
        let plan = self.plan(&survey, exclusions)?;
        let follower = Follower::new();
        let stream = self
            .system
            .stream(&plan, self.interval, follower.feed.clone())
            .map_err(|why| self.back_off(why))?;
        Ok(Running {
            _stream: stream,
            follower,
            plan,
            exclusions: exclusions.clone(),
            started: now,
            surveyed: now,
        })
    }

    fn plan(&mut self, survey: &Survey, exclusions: &Exclusions) -> Result<Plan, Unavailable> {
        Plan::new(survey, &self.target, exclusions, &mut self.pin).map_err(|why| self.wait(SURVEY_EVERY, why))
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
        let latest = self.running.take().map(|running| running.follower.feed.latest(Duration::ZERO));
        if let Some(Latest::Ended(End::Final(why))) = latest {
            self.stopped = Some(why);
        }
    }

    fn ended(&mut self, end: End) -> Unavailable {
        match end {
            End::Final(why) => self.stopped.insert(why).clone(),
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
