//! The parts of the desktop that may show an excluded window.

use std::{
    mem,
    time::{Duration, Instant},
};

use x11rb::protocol::xproto::Window;

use super::windows::Windows;
use crate::{capture::Exclusions, picture::Rect};

/// How long an excluded window stays masked after it goes. Its pixels last while it fades, or until a redraw.
const AFTERIMAGE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Masks {
    current: Vec<Rect>,
    /// The frames that `current` covers.
    frame_ids: Vec<Window>,
    /// Where excluded windows lately were, each with the time until which it stays masked.
    afterimages: Vec<(Rect, Instant)>,
}

impl Masks {
    /// A window's whole frame is masked, because its title bar tells what it holds. So is a part that
    /// another window lies over, because a compositor may make that one translucent.
    pub fn update(&mut self, windows: &Windows, exclusions: &Exclusions) {
        let shown = windows.clients.iter().filter_map(|client| Some((client, windows.frames[client.layer]?)));
        let excluded = shown.filter(|(client, _)| exclusions.cover(&client.names));
        let frames;
        (self.frame_ids, frames) =
            excluded.map(|(client, frame)| (windows.frame_ids[client.layer], frame)).unzip();
        let before = mem::replace(&mut self.current, frames);
        let left = before.into_iter().filter(|rect| !self.current.contains(rect));
        self.afterimages.extend(left.map(|rect| (rect, Instant::now() + AFTERIMAGE)));
    }

    pub fn has_frame(&self, id: Window) -> bool {
        self.frame_ids.contains(&id)
    }

    pub fn expire(&mut self) {
        self.afterimages.retain(|(_, until)| Instant::now() < *until);
    }

    pub fn rects(&self) -> Vec<Rect> {
        self.current.iter().chain(self.afterimages.iter().map(|(rect, _)| rect)).copied().collect()
    }
}
