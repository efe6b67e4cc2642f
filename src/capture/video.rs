//! Live video: streams, cameras, capture cards, and files that play at their own pace.

mod devices;
mod input;

use std::{
    error::Error,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    Listing, Screen, Source, State, Target, Traits, Unavailable,
    feed::End,
    ffmpeg::{Complaint, Decoder},
    pushed::{Feed, PushedSource},
};
use crate::{os::child::Supervised, spec::Video};

/// A stream's first frames come at once, from the time that ffmpeg took to probe it. They are dropped as old.
const PROBED: Duration = Duration::from_millis(100);
/// How far the frames may fall behind the clock, as when the machine is too busy to decode them.
const MOST_LAG: Duration = Duration::from_secs(2);

pub struct Videos;

impl Screen for Videos {
    fn list(&self) -> Result<Listing, Unavailable> {
        Ok(Listing { devices: devices::list(), ..Listing::default() })
    }

    fn open(&self, target: &Target) -> Box<dyn Source> {
        let (connecting, target) = (format!("opening the {target}"), target.clone());
        let start = move |interval, feed: Arc<Feed>| -> Box<dyn Send> {
            let started = match &target {
                Target::Video(video) => start(video, interval, feed.clone()),
                other => Err(State::Unsupported.because(format!("the {other} is no video"))),
            };
            Box::new(started.map_err(|why| feed.end(End::Failed(why))))
        };
        Box::new(PushedSource::new(self.traits(), connecting, Box::new(start)))
    }

    fn traits(&self) -> Traits {
        Traits { honours_exclude: false, silence_is_stall: true, is_noisy: true }
    }
}

/// Kills ffmpeg when it is dropped, which ends the thread that reads from it.
struct Playing(Arc<Mutex<Supervised>>);

impl Drop for Playing {
    fn drop(&mut self) {
        self.0.lock().kill();
    }
}

fn start(video: &Video, interval: Duration, feed: Arc<Feed>) -> Result<Playing, Unavailable> {
    // The wall clock picks the frames, because the times in a stream of JPEG pictures are made up.
    let sampling = format!("select='if(gte(time(0)-ld(0),{}),st(0,time(0)))'", interval.as_secs_f64());
    let decoder = Decoder::start(&input::of(video)?, Some(sampling)).map_err(|cause| {
        let fix = if cfg!(target_os = "macos") { "`brew install ffmpeg`" } else { "your package manager" };
        State::Unsupported
            .because(format!("cannot start ffmpeg, which reads video: {cause}; install it with {fix}"))
    })?;
    let (playing, video) = (Playing(decoder.ffmpeg.clone()), video.clone());
    let spawned =
        thread::Builder::new().name("video".to_owned()).spawn(move || feed.end(play(decoder, &video, &feed)));
    spawned.map_err(|cause| State::Disconnected.because(format!("cannot start a thread: {cause}")))?;
    Ok(playing)
}

fn play(decoder: Decoder, video: &Video, feed: &Feed) -> End {
    let (mut first, mut least_lag) = (None, f64::INFINITY);
    for frame in decoder {
        let frame = match frame {
            Ok(frame) => frame,
            Err(_) if first.is_some() => break,
            Err(cause) => {
                let why = format!(
                    "cannot open the video {video}: {}; glanced keeps trying",
                    reason(&*cause, video)
                );
                return End::Failed(State::Disconnected.because(why));
            }
        };
        let since_first = first.get_or_insert_with(Instant::now).elapsed();
        let lag = since_first.as_secs_f64() - frame.offset.as_secs_f64();
        least_lag = least_lag.min(lag);
        if input::has_live_times(video) && lag - least_lag > MOST_LAG.as_secs_f64() {
            return End::Failed(
                State::Stalled.because("the video has fallen behind; glanced joins it again"),
            );
        }
        if since_first >= PROBED || !matches!(video, Video::Stream(_)) {
            feed.frame(Arc::new(frame.picture), Vec::new(), 1.0);
        }
    }
    match video {
        Video::File(_) => End::Final(
            State::Ended.because("the file has ended; pause and resume its watches to play it again"),
        ),
        _ => {
            End::Failed(State::Ended.because(format!("the video {video} has ended; glanced joins it again")))
        }
    }
}

/// ffmpeg quotes a URL, or parts of it, in its log. For a stream, only the name of the error is passed on.
fn reason(cause: &(dyn Error + 'static), video: &Video) -> String {
    match (cause.downcast_ref::<Complaint>(), video) {
        (Some(Complaint { last, .. }), Video::Stream(_)) => {
            let summaries = ["pipe:0: ", "Error opening input files: "];
            summaries
                .iter()
                .find_map(|start| last.strip_prefix(start))
                .unwrap_or("ffmpeg finds no picture")
                .to_owned()
        }
        _ => cause.to_string(),
    }
}
