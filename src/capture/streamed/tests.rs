mod desk;
mod exclusion;
mod geometry;
mod life;

use self::desk::{Desk, pane, rect};
use super::{source::SURVEY_EVERY, *};
use crate::capture::{Region, Shot, State};

/// Grabs one region again and again, as a watch does.
struct Watcher {
    desk: Desk,
    screen: StreamedScreen<Desk>,
    source: Box<dyn Source>,
    region: Region,
}

impl Watcher {
    fn new(target: Target, place: Option<[i32; 4]>) -> Self {
        let desk = Desk::new();
        let screen = StreamedScreen::new(desk.clone());
        Self {
            source: screen.open(&target),
            desk,
            screen,
            region: Region { rect: place.map(rect), since: None },
        }
    }

    fn of_window(text: &str) -> Self {
        Self::new(Target::Window(text.to_owned()), None)
    }

    fn shot(&mut self) -> Shot {
        let mut grab = self.source.grab(&[self.region]);
        let shot = grab.shots.remove(0);
        self.region.since = (!matches!(shot, Shot::Unavailable(_))).then_some(grab.stamp);
        shot
    }

    #[track_caller]
    fn size(&mut self) -> (u32, u32) {
        match self.shot() {
            Shot::Picture(picture, _) => picture.size(),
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

    /// Changes the desktop, and lets the time pass in which that must be noticed.
    fn after(&mut self, change: impl FnOnce(&mut Survey)) -> &mut Self {
        change(&mut self.desk.0.lock().survey);
        self.desk.wait(SURVEY_EVERY);
        self
    }
}
