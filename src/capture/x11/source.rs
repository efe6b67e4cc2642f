//! A source, which takes turns with the others on their connection, and outlives it.

use std::{mem, sync::Arc, thread, time::Duration};

use parking_lot::Mutex;

use super::{
    grabber::{Grabber, Outcome},
    link::Link,
    view::Memory,
};
use crate::capture::{Exclusions, Grab, Region, Source, State, Unavailable};

/// The most times that a grab starts again because windows changed during it.
const ATTEMPTS: usize = 8;
/// The time that a program gets to draw a part of its window that has just been exposed.
const REPAINT: Duration = Duration::from_millis(100);

pub struct X11Source {
    pub link: Arc<Mutex<Link>>,
    exclusions: Arc<Mutex<Exclusions>>,
    grabber: Grabber,
    /// Whether it is counted in [`Link::sources`].
    active: bool,
    /// The value of [`Link::losses`] at the last grab.
    losses: u64,
}

impl X11Source {
    pub fn new(link: Arc<Mutex<Link>>, exclusions: Arc<Mutex<Exclusions>>, grabber: Grabber) -> Self {
        Self { link, exclusions, grabber, active: false, losses: 0 }
    }

    fn attempt(&mut self, regions: &[Region], waited: bool) -> Result<Outcome, Unavailable> {
        let mut link = self.link.lock();
        if !mem::replace(&mut self.active, true) {
            link.sources += 1;
        }
        if mem::replace(&mut self.losses, link.losses) != link.losses {
            self.grabber.memory = Memory::default();
        }
        let exclusions = self.exclusions.lock().clone();
        link.run(exclusions, |session| self.grabber.attempt(session, regions, waited))
    }

    /// Ends the redirection of the window, unless another source reads it.
    fn release(&mut self) {
        if mem::take(&mut self.active) {
            self.grabber.lease = None;
            let mut link = self.link.lock();
            link.sources -= 1;
            link.release_unused();
        }
    }
}

impl Source for X11Source {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        let mut waited = false;
        for _ in 0..ATTEMPTS {
            match self.attempt(regions, mem::take(&mut waited)) {
                Ok(Outcome::Done(grab)) => return grab,
                Ok(Outcome::Retry) => {}
                // The lock is released meanwhile, so that other sources can use the connection.
                Ok(Outcome::Wait) => {
                    thread::sleep(REPAINT);
                    waited = true;
                }
                Err(why) => return Grab::unavailable(regions, why),
            }
        }
        let why = format!("windows changed during each try to read {}; let them rest", self.grabber.target);
        Grab::unavailable(regions, State::Hidden.because(why))
    }

    fn pace(&mut self, every: Option<Duration>) {
        if every.is_none() {
            self.release();
        }
    }
}

impl Drop for X11Source {
    fn drop(&mut self) {
        self.release();
    }
}
