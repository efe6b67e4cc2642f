//! One `SCStream`, from its start until it is dropped.

use std::{sync::Arc, time::Duration};

use objc2::rc::autoreleasepool;
use screencapturekit::{
    cm::SCFrameStatus, error::SCStreamErrorCode, prelude::*, stream::configuration::color_space,
};

use super::buffer;
use crate::capture::{
    feed::End,
    streamed::{Content, Feed, Plan, stopped_by_user},
};

/// The frames in the system's queue. The feed holds one and a grab another, which leaves two to draw in.
const BUFFERS: u32 = 4;

pub struct Stream(SCStream);

impl Stream {
    pub fn start(
        content: &SCShareableContent,
        plan: &Plan,
        interval: Duration,
        feed: Arc<Feed>,
    ) -> SCResult<Self> {
        let (width, height) = plan.size();
        let mut configuration = SCStreamConfiguration::new()
            .with_width(width)
            .with_height(height)
            // Otherwise a window that is drawn at a lower scale than expected takes only a corner of the frame.
            .with_scales_to_fit(matches!(plan.content, Content::Window(_)))
            .with_pixel_format(PixelFormat::BGRA)
            .with_minimum_frame_interval(&CMTime::new(interval.as_millis() as i64, 1000))
            .with_queue_depth(BUFFERS)
            .with_shows_cursor(false)
            .with_ignores_shadows_single_window(true)?
            // The display's own colour space would shift what `text_color` has to match.
            .with_color_space_name(color_space::SRGB)?;
        if !matches!(plan.content, Content::Display(_)) {
            // A child window may be an excluded one, and one that overhangs its parent shrinks the picture.
            // This fails before macOS 14.2, where the feed notices the shrinking.
            _ = configuration.set_includes_child_windows(false);
        }
        let ends = feed.clone();
        let delegate = ErrorHandler::new(move |error| ends.end(end(&error)));
        let mut stream =
            SCStream::new_with_delegate(&filter(content, &plan.content)?, &configuration, delegate)?;
        let deliver = move |sample: CMSampleBuffer, _| autoreleasepool(|_| deliver(&sample, &feed));
        stream.add_output_handler(deliver, SCStreamOutputType::Screen)?;
        // Wrapped first, so that a start which times out is stopped too.
        let stream = Self(stream);
        stream.0.start_capture()?;
        Ok(stream)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // It fails if the stream has stopped by itself.
        _ = autoreleasepool(|_| self.0.stop_capture());
    }
}

fn filter(all: &SCShareableContent, wanted: &Content) -> SCResult<SCContentFilter> {
    let gone = || SCError::invalid_config("the source has just gone");
    let display = |id| all.displays().into_iter().find(|display| display.display_id() == id).ok_or_else(gone);
    let (filter, windows) = (SCContentFilter::create(), all.windows());
    match wanted {
        Content::Display(id) => filter.with_display(&display(*id)?),
        Content::DisplayWith(id, allowed) => {
            let shown: Vec<_> =
                windows.iter().filter(|window| allowed.contains(&window.window_id())).collect();
            filter.with_display(&display(*id)?).with_including_windows(&shown)
        }
        Content::Window(id) => {
            filter.with_window(windows.iter().find(|it| it.window_id() == *id).ok_or_else(gone)?)
        }
    }
    .build()
}

fn deliver(sample: &CMSampleBuffer, feed: &Feed) {
    match sample.frame_status() {
        Some(status) if status.has_content() => buffer::deliver(sample, feed),
        Some(SCFrameStatus::Blank | SCFrameStatus::Suspended | SCFrameStatus::Stopped) => feed.suspend(),
        _ => {}
    }
}

fn end(error: &SCError) -> End {
    match error.stream_error_code() {
        Some(SCStreamErrorCode::UserStopped) => stopped_by_user(),
        Some(SCStreamErrorCode::UserDeclined) => End::Failed(super::denied()),
        _ => End::Failed(super::failed(error)),
    }
}
