//! A source whose frames come by themselves and whose stream can end: live video, and Wayland's portal.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use super::{
    Grab, Layout, Placement, Region, Shot, Source, State, Traits, Unavailable, area,
    feed::{self, End, Latest, Snapshot},
};
use crate::picture::Rect;

/// With each frame comes its number of pixels to a point.
pub type Feed = feed::Feed<f64>;

/// The least silence after which a stream counts as frozen. A slow stream gets this many of its gaps instead.
const FROZEN: (Duration, u32) = (Duration::from_secs(2), 3);
/// The silence after which a stream is opened again.
const GIVE_UP: Duration = Duration::from_secs(15);
/// The times from the start of one try to the next. The longest is below [`GIVE_UP`], so that a source which
/// listens for its sender always does.
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(LONGEST_BACKOFF)
    .without_max_times();
/// The time between frames: the least, the most, and that for a client which only looks now and then.
const FASTEST: Duration = Duration::from_millis(16);
const SLOWEST: Duration = Duration::from_millis(250);
const UNPACED: Duration = Duration::from_millis(100);

/// Starts to send a feed at most one frame in each interval, without blocking. Dropping the result stops it.
type Start = Box<dyn Fn(Duration, Arc<Feed>) -> Box<dyn Send> + Send>;

pub struct PushedSource {
    traits: Traits,
    start: Start,
    /// The state before the first frame.
    connecting: Unavailable,
    interval: Duration,
    running: Option<Running>,
    /// How the last stream ended. It stays the state until another has a frame.
    end: Option<End>,
    next_try: Instant,
    backoff: ExponentialBackoff,
}

struct Running {
    _stream: Box<dyn Send>,
    feed: Arc<Feed>,
    interval: Duration,
    started: Instant,
}

impl PushedSource {
    pub fn new(traits: Traits, connecting: String, start: Start) -> Self {
        Self {
            traits,
            start,
            connecting: State::Connecting.because(connecting),
            interval: UNPACED,
            running: None,
            end: None,
            next_try: Instant::now(),
            backoff: BACKOFF.build(),
        }
    }

    fn frame(&mut self) -> Result<Snapshot<f64>, Unavailable> {
        match &self.end {
            Some(End::Final(why)) => return Err(why.clone()),
            Some(End::Failed(why)) if Instant::now() < self.next_try => return Err(why.clone()),
            _ => {}
        }
        let running = self.running.get_or_insert_with(|| {
            let awaited = if let Some(End::Failed(why)) = &self.end { why } else { &self.connecting };
            let feed = Arc::new(Feed::new(awaited.clone()));
            let stream = (self.start)(self.interval, feed.clone());
            Running { _stream: stream, feed, interval: self.interval, started: Instant::now() }
        });
        let (started, can_stall) = (running.started, self.traits.silence_is_stall);
        let frozen = || State::Stalled.because("the video has frozen; readings go on when it does");
        let end = match running.feed.latest(Duration::ZERO) {
            Latest::Awaited(_) if can_stall && started.elapsed() > GIVE_UP => {
                End::Failed(State::Disconnected.because("the video sends no picture; glanced keeps trying"))
            }
            Latest::Awaited(why) => return Err(why),
            Latest::Suspended => return Err(State::Hidden.because("the desktop has paused the capture")),
            Latest::Frame(frame) if can_stall && frame.age() > GIVE_UP => End::Failed(frozen()),
            Latest::Frame(frame) if can_stall && frame.age() > FROZEN.0.max(FROZEN.1 * frame.gap) => {
                return Err(frozen());
            }
            Latest::Frame(frame) => {
                if started.elapsed() > LONGEST_BACKOFF {
                    self.backoff = BACKOFF.build();
                }
                self.end = None;
                return Ok(frame);
            }
            Latest::Ended(end) => end,
        };
        self.running = None;
        self.next_try = started + self.backoff.next().unwrap_or(LONGEST_BACKOFF);
        let (End::Failed(why) | End::Final(why)) = self.end.insert(end);
        Err(why.clone())
    }
}

impl Source for PushedSource {
    fn grab(&mut self, regions: &[Region]) -> Grab {
        let frame = match self.frame() {
            Ok(frame) => frame,
            Err(why) => return Grab::unavailable(regions, why),
        };
        let ((width, height), scale) = (frame.pixels.size(), frame.meta);
        let all_pixels = Rect { x: 0, y: 0, width, height };
        let bounds = all_pixels.scaled(scale.recip());
        let shot = |region: &Region| {
            let rect = area::clip(region.rect, bounds)?;
            let pixels = area::clip(Some(rect.scaled(scale)), all_pixels)?;
            if region.since.is_some_and(|since| frame.changes.is_unchanged(pixels, since)) {
                return Ok(Shot::Unchanged);
            }
            let picture =
                frame.pixels.crop(pixels).ok_or_else(|| State::Hidden.because("a frame is damaged"))?;
            Ok(Shot::Picture(picture, Placement { origin: (rect.x, rect.y), scale }))
        };
        Grab {
            // Where silence means that nothing has changed, the last frame still holds now.
            at: if self.traits.silence_is_stall { frame.came_at } else { SystemTime::now() },
            stamp: frame.changes.now(),
            shots: regions.iter().map(|region| shot(region).unwrap_or_else(Shot::Unavailable)).collect(),
            layout: Arc::new(Layout { is_noisy: self.traits.is_noisy, ..Layout::new(bounds, []) }),
        }
    }

    /// Frames come at twice the rate of the grabs, so that the latest is never a whole tick old. A pause of all
    /// the watches also lets a stream that has ended for good start again.
    fn pace(&mut self, every: Option<Duration>) {
        self.interval = every.map_or(UNPACED, |every| (every / 2).clamp(FASTEST, SLOWEST));
        if every.is_none() {
            (self.running, self.end) = (None, None);
        }
        let interval = self.interval;
        self.running.take_if(|running| {
            running.interval > interval && matches!(running.feed.latest(Duration::ZERO), Latest::Frame(_))
        });
    }
}

#[cfg(test)]
mod tests {
    use image::RgbImage;
    use parking_lot::Mutex;

    use super::*;
    use crate::{
        capture::testing::{Watching, rect},
        picture::Picture,
    };

    struct Watcher(PushedSource, [Region; 1], Arc<Mutex<Vec<Arc<Feed>>>>);

    impl Watching for Watcher {
        fn parts(&mut self) -> (&mut dyn Source, &mut [Region]) {
            (&mut self.0, &mut self.1)
        }
    }

    fn watcher(place: [i32; 4]) -> Watcher {
        let feeds = Arc::new(Mutex::new(Vec::new()));
        let (started, traits) =
            (feeds.clone(), Traits { honours_exclude: false, silence_is_stall: false, is_noisy: false });
        let start = move |_, feed| {
            started.lock().push(feed);
            Box::new(()) as Box<dyn Send>
        };
        let source = PushedSource::new(traits, String::new(), Box::new(start));
        Watcher(source, [Region { rect: Some(rect(place)), since: None }], feeds)
    }

    #[test]
    fn a_rect_is_in_points_at_a_fractional_scale() {
        let mut watcher = watcher([10, 20, 41, 500]);
        assert_eq!(watcher.state(), State::Connecting);
        let frame = RgbImage::from_fn(150, 90, |x, y| [x as u8, y as u8, 0].into());
        watcher.2.lock()[0].frame(Arc::new(Picture::from(frame)), Vec::new(), 1.5);
        let picture = watcher.new_picture();
        assert_eq!((picture.size(), &picture.rgb()[..2]), ((62, 60), &[15, 30][..]));
        assert_eq!(watcher.shot(), Shot::Unchanged);
    }

    #[test]
    fn a_final_end_is_not_tried_again_until_the_watches_have_paused() {
        let mut watcher = watcher([0, 0, 1, 1]);
        watcher.state();
        let feed = watcher.2.lock()[0].clone();
        feed.end(End::Final(State::Stopped.because("by the user")));
        feed.end(End::Failed(State::Disconnected.because("an aftermath")));
        assert_eq!(watcher.state(), State::Stopped);
        watcher.0.next_try = Instant::now();
        watcher.0.pace(Some(FASTEST));
        assert_eq!((watcher.state(), watcher.2.lock().len()), (State::Stopped, 1));
        watcher.0.pace(None);
        assert_eq!((watcher.state(), watcher.2.lock().len()), (State::Connecting, 2));
    }
}
