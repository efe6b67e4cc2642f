//! Turns what a PipeWire stream delivers into the frames of a feed.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::pod::Format;
use crate::{
    capture::{
        pixels::{Pixels, crop_bgra},
        pushed::Feed,
    },
    limits,
    picture::{Picture, Rect},
};

pub struct Receiver {
    feed: Arc<Feed>,
    /// The width of a display in points, from which its scale follows. A window's rects are in pixels.
    width_in_points: Option<i32>,
    end: Option<oneshot::Sender<String>>,
    pub format: Option<Format>,
}

/// One buffer, which is PipeWire's again once it has been copied.
pub struct Buffer<'a> {
    pub bytes: &'a [u8],
    pub row_bytes: usize,
    /// The part that a window takes. GNOME sends it in a buffer of its display's size.
    pub crop: Option<Rect>,
}

impl Receiver {
    pub fn new(feed: Arc<Feed>, width_in_points: Option<i32>, end: oneshot::Sender<String>) -> Self {
        Self { feed, width_in_points, end: Some(end), format: None }
    }

    pub fn frame(&mut self, buffer: &Buffer<'_>) {
        match self.format.and_then(|format| Copied::of(buffer, format)) {
            Some(frame) => {
                let points = self.width_in_points.filter(|&width| width > 0);
                let scale = points.map_or(1.0, |points| f64::from(frame.size.0) / f64::from(points));
                self.feed.frame(Arc::new(frame), Vec::new(), scale);
            }
            None => self.feed.suspend(),
        }
    }

    pub fn pause(&self) {
        self.feed.suspend();
    }

    pub fn end(&mut self, cause: String) {
        self.end.take().map(|end| end.send(cause));
    }
}

/// A frame's rows in BGRA, with no padding. Only the parts that a watch wants are converted.
struct Copied {
    bytes: Vec<u8>,
    size: (u32, u32),
}

impl Copied {
    fn of(buffer: &Buffer<'_>, Format { size: (width, height), has_red_first }: Format) -> Option<Self> {
        let whole = Rect { x: 0, y: 0, width, height };
        let part = buffer.crop.filter(|crop| crop.area() > 0).unwrap_or(whole).intersect(whole)?;
        limits::IMAGE_PIXELS.check(part.area() as usize).ok()?;
        let mut bytes = Vec::with_capacity(part.area() as usize * 4);
        for y in part.y as usize..part.bottom() as usize {
            let row = buffer.bytes.get(y * buffer.row_bytes..)?;
            bytes.extend_from_slice(row.get(part.x as usize * 4..part.right() as usize * 4)?);
        }
        if has_red_first {
            bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|pixel| pixel.swap(0, 2));
        }
        Some(Self { bytes, size: (part.width, part.height) })
    }
}

impl Pixels for Copied {
    fn size(&self) -> (u32, u32) {
        self.size
    }

    fn crop(&self, rect: Rect) -> Option<Picture> {
        crop_bgra(&self.bytes, self.size.0 as usize * 4, rect)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::testing::rect;

    #[test]
    fn a_window_is_cut_from_its_buffer_and_a_short_buffer_is_no_frame() {
        let bytes: Vec<u8> = (0..48).collect();
        let copy = |bytes, has_red_first| {
            let buffer = Buffer { bytes, row_bytes: 16, crop: Some(rect([1, 1, 9, 9])) };
            Copied::of(&buffer, Format { size: (2, 3), has_red_first })?.crop(rect([0, 0, 1, 2]))
        };
        assert_eq!(copy(&bytes, true).unwrap().rgb(), [20, 21, 22, 36, 37, 38]);
        assert_eq!(copy(&bytes, false).unwrap().rgb(), [22, 21, 20, 38, 37, 36]);
        assert_eq!(copy(&bytes[..39], false), None);
    }
}
