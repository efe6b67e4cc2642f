//! One frame of a recording, as a source.

use std::time::SystemTime;

use super::{Grab, Layout, Placement, Region, Shot, Source, Stamp, State};
use crate::picture::Picture;

pub struct Still {
    pub picture: Picture,
    pub at: SystemTime,
}

impl Still {
    pub fn now(picture: Picture) -> Self {
        Self { picture, at: SystemTime::now() }
    }
}

impl Source for Still {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        let shot = |region: &Region| {
            let rect = region.rect.unwrap_or(self.picture.bounds());
            let seen = rect.intersect(self.picture.bounds());
            self.picture.crop(rect).zip(seen).map_or_else(
                || {
                    let (width, height) = self.picture.size();
                    let message = format!("rect {rect} lies outside the {width}x{height} frame");
                    Shot::Unavailable(State::Outside.because(message))
                },
                |(crop, seen)| Shot::Picture(crop, Placement::unscaled(seen)),
            )
        };
        let layout = Layout::new(self.picture.bounds(), []).into();
        Grab { at: self.at, stamp: Stamp::default(), shots: regions.iter().map(shot).collect(), layout }
    }
}
