//! What the tests of every platform share.

use super::{Exclusions, Region, Shot, Source, State};
use crate::picture::{Picture, Rect};

pub fn rect([x, y, width, height]: [i32; 4]) -> Rect {
    Rect { x, y, width: width as u32, height: height as u32 }
}

/// One entry, without the default list.
pub fn excluding(entry: &str) -> Exclusions {
    Exclusions::new(&[entry], false).unwrap()
}

/// Grabs the same regions again and again, and keeps their stamps, as a watch does.
pub trait Watching {
    fn parts(&mut self) -> (&mut dyn Source, &mut [Region]);

    fn shots(&mut self) -> Vec<Shot> {
        let (source, regions) = self.parts();
        let grab = source.grab(regions);
        for (region, shot) in regions.iter_mut().zip(&grab.shots) {
            region.since = (!matches!(shot, Shot::Unavailable(_))).then_some(grab.stamp);
        }
        grab.shots
    }

    /// Of the first region.
    fn shot(&mut self) -> Shot {
        self.shots().remove(0)
    }

    #[track_caller]
    fn new_picture(&mut self) -> Picture {
        match self.shot() {
            Shot::Picture(picture, _) => picture,
            other => panic!("no picture: {other:?}"),
        }
    }

    #[track_caller]
    fn state(&mut self) -> State {
        match self.shot() {
            Shot::Unavailable(why) => why.state,
            other => panic!("no state: {other:?}"),
        }
    }
}
