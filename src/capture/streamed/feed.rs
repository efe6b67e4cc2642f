//! Where one stream's callbacks leave their news for the source's thread.

use std::{
    mem,
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::{Condvar, Mutex};

use super::{Area, Content, Pixels, Plan, Shape};
use crate::{
    capture::{Grab, Placement, Region, Shot, State, Unavailable, area, changes::Changes, exclusions},
    picture::Rect,
};

pub struct Frame {
    pub pixels: Arc<dyn Pixels>,
    /// The areas that changed since the last frame, in pixels. With none, all of it counts as changed.
    pub dirty: Vec<Area>,
    pub shape: Option<Shape>,
}

/// Why a stream has stopped.
#[derive(Clone, Debug)]
pub enum End {
    ByUser,
    Failed(Unavailable),
}

pub struct Feed {
    news: Mutex<News>,
    arrived: Condvar,
}

struct News {
    latest: Latest,
    changes: Changes,
    shape: Option<Shape>,
    reshaped: bool,
    /// When the frame came, until it has been looked at.
    came_at: Option<SystemTime>,
}

enum Latest {
    Awaited,
    Frame(Arc<dyn Pixels>),
    Suspended,
    Ended(End),
}

/// The latest frame, and what the regions want of it.
pub(super) struct Look {
    pub is_new: bool,
    pub reshaped: bool,
    pixels: Option<Arc<dyn Pixels>>,
    grab: Grab,
    /// The rects to copy, in points, each with the index of its region.
    crops: Vec<(usize, Rect)>,
}

impl Feed {
    pub(super) fn new() -> Self {
        let news = News {
            latest: Latest::Awaited,
            changes: Changes::new(),
            shape: None,
            reshaped: false,
            came_at: None,
        };
        Self { news: Mutex::new(news), arrived: Condvar::new() }
    }

    pub fn frame(&self, Frame { pixels, dirty, shape }: Frame) {
        self.tell(|news| {
            if dirty.is_empty() || !matches!(news.latest, Latest::Frame(_)) {
                news.changes = Changes::new();
            } else {
                news.changes.record(dirty.into_iter().map(Area::covered).collect());
            }
            news.reshaped |= mem::replace(&mut news.shape, shape).is_some_and(|old| Some(old) != shape);
            (news.latest, news.came_at) = (Latest::Frame(pixels), Some(SystemTime::now()));
        });
    }

    /// The last frame is no longer what the source shows, and no other has taken its place.
    pub fn suspend(&self) {
        self.tell(|news| news.latest = Latest::Suspended);
    }

    pub fn end(&self, end: End) {
        // The user's stop counts, whatever else the system says before or after it.
        let mut news = self.news.lock();
        if !matches!(news.latest, Latest::Ended(End::ByUser)) {
            news.latest = Latest::Ended(end);
        }
        self.arrived.notify_all();
    }

    pub(super) fn was_stopped_by_user(&self) -> bool {
        matches!(self.news.lock().latest, Latest::Ended(End::ByUser))
    }

    fn tell(&self, change: impl FnOnce(&mut News)) {
        let mut news = self.news.lock();
        if !matches!(news.latest, Latest::Ended(_)) {
            change(&mut news);
            self.arrived.notify_all();
        }
    }

    /// Waits only for a stream's first frame: after that, silence means that nothing has changed.
    pub(super) fn look(&self, plan: &Plan, regions: &[Region], timeout: Duration) -> Result<Look, End> {
        let mut news = self.news.lock();
        self.arrived.wait_while_for(&mut news, |news| matches!(news.latest, Latest::Awaited), timeout);
        let failed = |state: State, why| Err(End::Failed(state.because(why)));
        let pixels = match &news.latest {
            Latest::Ended(end) => return Err(end.clone()),
            Latest::Awaited => return failed(State::Stalled, "macOS sends no picture; glanced keeps trying"),
            Latest::Frame(pixels) if pixels.size() != plan.size() => {
                return failed(
                    State::Disconnected,
                    "macOS sends pictures of the wrong size; glanced keeps trying",
                );
            }
            Latest::Frame(pixels) => Some(pixels.clone()),
            Latest::Suspended => None,
        };
        // A window that was resized, or that has another attached to it, is shrunk to fit the frame.
        let is_displaced = matches!(plan.content, Content::Window(_))
            && news.shape.is_some_and(|shape| !shape.is_filled_by(plan.bounds, plan.scale));
        let mut crops = Vec::new();
        let shot = |(index, region): (usize, &Region)| match area::clip(region.rect, plan.bounds) {
            Err(outside) => Shot::Unavailable(outside),
            Ok(_) if is_displaced && region.rect.is_some() => Shot::Unavailable(State::Hidden.because(
                "macOS shows the window at another size than its own, so the rect cannot be found; \
                 close any panel that is attached to it, or watch its display",
            )),
            Ok(rect) => {
                let unchanged = |since| news.changes.is_unchanged(plan.in_pixels(rect), since);
                if pixels.is_none() || !region.since.is_some_and(unchanged) {
                    crops.push((index, rect));
                }
                Shot::Unchanged
            }
        };
        let shots = regions.iter().enumerate().map(shot).collect();
        let came_at = news.came_at.take();
        let at = came_at.unwrap_or_else(SystemTime::now);
        let grab = Grab { at, stamp: news.changes.now(), shots, layout: Arc::default() };
        Ok(Look { is_new: came_at.is_some(), reshaped: mem::take(&mut news.reshaped), pixels, grab, crops })
    }
}

impl Look {
    /// Copies the pixels, which holds up no callback.
    pub fn copy_pixels(mut self, plan: &Plan, regions: &[Region]) -> Grab {
        for (index, region) in regions.iter().enumerate() {
            if let Ok(seen) = area::clip(region.rect, plan.bounds)
                && let Err(why) = exclusions::check_region(seen, region.rect.is_none(), &plan.excluded)
            {
                self.grab.shots[index] = Shot::Unavailable(why);
                self.crops.retain(|(cropped, _)| *cropped != index);
            }
        }
        for (index, rect) in self.crops {
            let image = self.pixels.as_ref().and_then(|pixels| pixels.crop(plan.in_pixels(rect)));
            self.grab.shots[index] =
                match image {
                    Some(image) => Shot::Picture(
                        image.into(),
                        Placement { origin: (rect.x, rect.y), scale: plan.scale.into() },
                    ),
                    None => Shot::Unavailable(State::Hidden.because(
                        "macOS has paused the capture: the display is asleep, or the window is hidden",
                    )),
                };
        }
        Grab { layout: plan.layout.clone(), ..self.grab }
    }
}
