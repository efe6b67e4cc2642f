//! The screen of a system for which there is no capture.

use super::{Grab, Listing, Region, Screen, Source, State, Target, Unavailable};

pub struct Unsupported;

impl Unsupported {
    fn why() -> Unavailable {
        State::Unsupported.because("glanced cannot capture this system's screen; use `glanced replay`")
    }
}

impl Screen for Unsupported {
    fn list(&self) -> Result<Listing, Unavailable> {
        Err(Self::why())
    }

    fn open(&self, _target: &Target) -> Box<dyn Source> {
        Box::new(Self)
    }

    fn exclude(&self, _windows: &[String]) {}
}

impl Source for Unsupported {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        Grab::unavailable(regions, Self::why())
    }
}
