//! A desktop with a clock of its own, which streams as macOS does.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant, SystemTime},
};

use image::Rgb;
use parking_lot::Mutex;

use crate::{
    capture::{
        State, Unavailable,
        names::Names,
        pixels::{Pixels, crop_bgra},
        streamed::*,
        testing::rect,
    },
    picture::{Picture, Rect},
};

#[derive(Clone)]
pub struct Desk(pub Arc<Mutex<Things>>);

pub struct Things {
    pub survey: Survey,
    pub permitted: bool,
    pub refuses_streams: bool,
    pub clocks: (Instant, SystemTime),
    pub surveys: usize,
    /// Every stream that was asked for.
    pub streams: Vec<(Plan, Duration, Weak<Feed>)>,
}

pub fn pane(id: u32, title: &str, app: &str, bounds: [i32; 4]) -> Pane {
    let names = Names { title: title.to_owned(), apps: vec![app.to_owned()] };
    Pane { id, names, bounds: rect(bounds), on_screen: true, layer: 0 }
}

/// Each pixel tells where it lies in its frame.
pub fn pixel_at(x: u32, y: u32) -> Rgb<u8> {
    Rgb([x as u8, y as u8, 200])
}

impl Desk {
    /// A Retina laptop, and a plain display above it and to its left.
    pub fn new() -> Self {
        let monitor = |id, name: &str, bounds, scale| Monitor {
            id,
            name: name.to_owned(),
            bounds: rect(bounds),
            scale,
            main: scale == 2,
        };
        let monitors =
            vec![monitor(7, "Side", [-90, -30, 90, 70], 1), monitor(1, "Built-in", [0, 0, 101, 60], 2)];
        Self(Arc::new(Mutex::new(Things {
            survey: Survey { monitors, panes: vec![pane(10, "Doom", "crispy", [5, 5, 41, 30])] },
            permitted: true,
            refuses_streams: false,
            clocks: (Instant::now(), SystemTime::now()),
            surveys: 0,
            streams: Vec::new(),
        })))
    }

    pub fn wait(&self, time: Duration) {
        let clocks = &mut self.0.lock().clocks;
        *clocks = (clocks.0 + time, clocks.1 + time);
    }

    pub fn streams_started(&self) -> usize {
        self.0.lock().streams.len()
    }

    /// The one stream that runs, if any.
    pub fn live(&self) -> Option<(Plan, Duration, Arc<Feed>)> {
        let things = self.0.lock();
        let mut live = things
            .streams
            .iter()
            .filter_map(|(plan, every, feed)| Some((plan.clone(), *every, feed.upgrade()?)));
        let stream = live.next();
        assert!(live.next().is_none(), "two streams run at once");
        stream
    }

    pub fn feed(&self) -> Arc<Feed> {
        self.live().unwrap().2
    }

    pub fn draw(&self, dirty: &[[f64; 4]]) {
        let (plan, _, feed) = self.live().unwrap();
        send(&feed, &plan, dirty, shape(&plan));
    }
}

pub fn send(feed: &Feed, plan: &Plan, dirty: &[[f64; 4]], shape: Shape) {
    let dirty = dirty.iter().map(|&area| Area(area).covered()).collect();
    feed.frame(Arc::new(Padded(plan.size())), dirty, Some(shape));
}

fn shape(plan: &Plan) -> Shape {
    Shape {
        content: Area([0, 0, plan.bounds.width, plan.bounds.height].map(f64::from)),
        content_scale: 1.0,
        scale_factor: plan.scale.into(),
    }
}

struct Padded((u32, u32));

impl Pixels for Padded {
    fn size(&self) -> (u32, u32) {
        self.0
    }

    fn crop(&self, rect: Rect) -> Option<Picture> {
        let (width, height) = self.0;
        let row_bytes = (width as usize * 4).next_multiple_of(64);
        let mut bytes = Vec::new();
        for y in 0..height {
            bytes.extend(
                (0..width).map(|x| pixel_at(x, y).0).flat_map(|[red, green, blue]| [blue, green, red, 255]),
            );
            bytes.resize(bytes.len().next_multiple_of(row_bytes), 0xee);
        }
        crop_bgra(&bytes, row_bytes, rect)
    }
}

impl System for Desk {
    type Stream = Arc<Feed>;

    fn check_permission(&self) -> Result<(), Unavailable> {
        self.0.lock().permitted.then_some(()).ok_or_else(|| denied("/bin/glanced".as_ref(), None))
    }

    fn survey(&self) -> Result<Survey, Unavailable> {
        let mut things = self.0.lock();
        things.surveys += 1;
        things
            .permitted
            .then(|| things.survey.clone())
            .ok_or_else(|| State::Disconnected.because("no content"))
    }

    fn stream(&self, plan: &Plan, interval: Duration, feed: Arc<Feed>) -> Result<Arc<Feed>, Unavailable> {
        let mut things = self.0.lock();
        things.streams.push((plan.clone(), interval, Arc::downgrade(&feed)));
        send(&feed, plan, &[], shape(plan));
        (!things.refuses_streams).then_some(feed).ok_or_else(|| State::Disconnected.because("refused"))
    }

    fn clocks(&self) -> (Instant, SystemTime) {
        self.0.lock().clocks
    }
}
