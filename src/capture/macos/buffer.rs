//! Reads a sample of a stream.
#![allow(unsafe_code)]

use std::{ffi::c_void, sync::Arc};

use objc2_core_foundation::{CFArray, CFDictionary, CFString, CFType, CGRect};
use objc2_core_graphics::CGRectMakeWithDictionaryRepresentation;
use screencapturekit::{
    cv::CVPixelBuffer,
    prelude::{CMSampleBuffer, CMSampleBufferExt, CMSampleBufferSCExt},
};

use crate::{
    capture::{
        pixels::{Pixels, crop_bgra},
        streamed::{Area, Feed, Shape},
    },
    picture::{Picture, Rect},
};

type Attachments = CFArray<CFDictionary<CFString, CFType>>;

#[link(name = "CoreMedia", kind = "framework")]
unsafe extern "C" {
    fn CMSampleBufferGetSampleAttachmentsArray(sample: *mut c_void, create: u8) -> *const Attachments;
}

#[link(name = "ScreenCaptureKit", kind = "framework")]
unsafe extern "C" {
    safe static SCStreamFrameInfoDirtyRects: &'static CFString;
}

pub fn deliver(sample: &CMSampleBuffer, feed: &Feed) {
    let Some(pixels) = sample.pixel_buffer() else { return };
    // Apple documents the rects as NSValues, which are all that the crate reads, but sends dictionaries.
    let as_values = || Some(sample.dirty_rects()?.into_iter().map(super::area).collect());
    let dirty = dirty_dictionaries(sample).or_else(as_values).unwrap_or_default();
    feed.frame(Arc::new(pixels), dirty.into_iter().map(Area::covered).collect(), shape(sample));
}

fn shape(sample: &CMSampleBuffer) -> Option<Shape> {
    Some(Shape {
        content: super::area(sample.content_rect()?),
        content_scale: sample.content_scale().filter(|&scale| scale > 0.0)?,
        scale_factor: sample.scale_factor().filter(|&scale| scale > 0.0)?,
    })
}

fn dirty_dictionaries(sample: &CMSampleBuffer) -> Option<Vec<Area>> {
    // SAFETY: the result is null, or an array of dictionaries that lives as long as the sample.
    let attachments = unsafe { CMSampleBufferGetSampleAttachmentsArray(sample.as_ptr(), 0).as_ref() }?;
    let rects = attachments.get(0)?.get(SCStreamFrameInfoDirtyRects)?;
    // SAFETY: an array that Objective-C made holds objects.
    let rects = unsafe { rects.downcast_ref::<CFArray>()?.cast_unchecked::<CFType>() };
    let read = |item: &CFType| {
        let mut rect = CGRect::ZERO;
        // SAFETY: it takes any dictionary, and `rect` can be written.
        let is_rect =
            unsafe { CGRectMakeWithDictionaryRepresentation(Some(item.downcast_ref()?), &mut rect) };
        is_rect.then_some(Area([rect.origin.x, rect.origin.y, rect.size.width, rect.size.height]))
    };
    rects.iter().map(|item| read(&item)).collect()
}

impl Pixels for CVPixelBuffer {
    fn size(&self) -> (u32, u32) {
        (self.width() as u32, self.height() as u32)
    }

    fn crop(&self, rect: Rect) -> Option<Picture> {
        let lock = self.lock_read_only().ok()?;
        // SAFETY: the stream does not reuse a buffer while it is held, and the lock outlives the slice.
        let bytes = unsafe { lock.as_slice() }?;
        crop_bgra(bytes, lock.bytes_per_row(), rect)
    }
}
