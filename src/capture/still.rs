//! One frame of a recording, as a source.

use std::time::SystemTime;

use super::{Grab, Placement, Region, Shot, Source, Stamp, State};
use crate::picture::Picture;

pub struct Still(pub Picture);

impl Source for Still {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        let shot = |region: &Region| {
            let rect = region.rect.unwrap_or(self.0.bounds());
            let seen = rect.intersect(self.0.bounds());
            self.0.crop(rect).zip(seen).map_or_else(
                || {
                    let (width, height) = self.0.size();
                    let message = format!("rect {rect} lies outside the {width}x{height} frame");
                    Shot::Unavailable(State::Outside.because(message))
                },
                |(crop, seen)| Shot::Picture(crop, Placement::unscaled(seen)),
            )
        };
        Grab { at: SystemTime::now(), stamp: Stamp::default(), shots: regions.iter().map(shot).collect() }
    }
}
