//! Capture from real Xvfb servers. A grab makes a round trip, so it sees all that a test did before it.

mod displays;
mod faults;
mod windows;
#[path = "../../../tests/it/support/xvfb.rs"]
mod xvfb;

use crate::picture::Rect;
use std::{mem, thread, time::Instant};

use image::RgbImage;

use self::xvfb::Xvfb;
use super::*;
use crate::{
    capture::{
        Placement, Region, Shot, State,
        testing::{Watching, excluding, rect},
    },
    draw,
    picture::Picture,
};

const GENEROUS: Duration = Duration::from_secs(60);
const RED: u32 = 0xff_0000;

fn address(server: &Xvfb) -> Address {
    Address { display: Some(server.display().into()), wayland: false, timeout: GENEROUS }
}

fn screen(server: &Xvfb) -> X11Screen {
    X11Screen::at(address(server), Duration::MAX)
}

fn shot_of(image: &RgbImage) -> Shot {
    let picture = Picture::from(image.clone());
    Shot::Picture(picture.clone(), Placement::unscaled(picture.bounds()))
}

fn is_plain(picture: &Picture, color: [u8; 3]) -> bool {
    picture.is_uniform() && picture.rgb()[..3] == color
}

struct Watcher {
    source: X11Source,
    regions: Vec<Region>,
}

impl Watching for Watcher {
    fn parts(&mut self) -> (&mut dyn Source, &mut [Region]) {
        (&mut self.source, &mut self.regions)
    }
}

impl Watcher {
    /// With no rects, it watches the whole source.
    fn new(screen: &X11Screen, target: Target, rects: &[[i32; 4]]) -> Self {
        let mut regions: Vec<_> =
            rects.iter().map(|&r| Region { rect: Some(rect(r)), since: None }).collect();
        regions.resize(rects.len().max(1), Region::default());
        Self { source: screen.source(&target), regions }
    }

    fn of_window(server: &Xvfb, text: &str) -> Self {
        Self::new(&screen(server), Target::Window(text.into()), &[])
    }

    /// A picture even if nothing has changed.
    #[track_caller]
    fn picture(&mut self) -> Picture {
        self.regions[0].since = None;
        self.new_picture()
    }

    /// What was fetched since the last call.
    fn fetched(&mut self) -> Vec<Rect> {
        mem::take(&mut self.source.link.lock().session.as_mut().unwrap().fetcher.fetched)
    }

    fn shares_memory(&self) -> bool {
        self.source.link.lock().session.as_ref().unwrap().fetcher.shares_memory()
    }

    #[track_caller]
    fn wait_for(&mut self, wanted: &Shot) {
        let deadline = Instant::now() + GENEROUS;
        loop {
            let shot = self.shot();
            if shot == *wanted {
                return;
            }
            assert!(Instant::now() < deadline, "still {shot:?}");
            thread::sleep(Duration::from_millis(20));
        }
    }
}
