mod desk;
mod exclusion;
mod geometry;
mod life;

use self::desk::{Desk, pane};
use super::{source::SURVEY_EVERY, *};
use crate::capture::{
    Region, Shot, State,
    feed::End,
    pixels::crop_bgra,
    testing::{Watching, excluding, rect},
};

struct Watcher {
    desk: Desk,
    screen: StreamedScreen<Desk>,
    source: Box<dyn Source>,
    region: Region,
}

impl Watching for Watcher {
    fn parts(&mut self) -> (&mut dyn Source, &mut [Region]) {
        (&mut *self.source, std::slice::from_mut(&mut self.region))
    }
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

    #[track_caller]
    fn size(&mut self) -> (u32, u32) {
        self.new_picture().size()
    }

    /// Changes the desktop, and lets the time pass in which that must be noticed.
    fn after(&mut self, change: impl FnOnce(&mut Survey)) -> &mut Self {
        change(&mut self.desk.0.lock().survey);
        self.desk.wait(SURVEY_EVERY);
        self
    }
}
