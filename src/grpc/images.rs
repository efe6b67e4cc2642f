//! From a request's images to pictures. Limits are checked before any of them is decoded.

use image::RgbImage;
use tokio::{sync::Semaphore, task};

use crate::{
    config::Access,
    daemon::{Error, Handle, View},
    limits,
    picture::{DecodeError, Picture},
    proto::{self, image::Source},
};

/// Up to this many pixels, decoding and hashing take less time than a trip to another thread.
const INLINE_PIXELS: usize = 256 * 256;

/// Bounds the memory that large pictures take while they are decoded.
static DECODERS: Semaphore = Semaphore::const_new(2);

/// The daemon, as one call may use it.
pub struct Caller<'a> {
    pub daemon: &'a Handle,
    /// Whether the call may see windows and displays that no watch shows.
    may_capture: bool,
}

enum Pending {
    File(Vec<u8>),
    Rgb(proto::RgbPixels),
    Captured(View),
}

impl<'a> Caller<'a> {
    pub fn new<T>(daemon: &'a Handle, request: &tonic::Request<T>) -> Result<Self, Error> {
        daemon.check_configured()?;
        // Only a call over TCP has a level of access.
        let may_capture =
            request.extensions().get::<Access>().is_none_or(|&access| access >= Access::Control);
        Ok(Self { daemon, may_capture })
    }

    pub async fn view(&self, image: Option<proto::Image>) -> Result<View, Error> {
        let view = self.views(image.into_iter().collect()).await?.pop();
        view.ok_or_else(|| Error::invalid("give an `image`"))
    }

    pub async fn views(&self, images: Vec<proto::Image>) -> Result<Vec<View>, Error> {
        limits::REQUEST_IMAGES.check(images.len())?;
        let (mut pixels, mut pending) = (0, Vec::new());
        for image in images {
            let next = match image.source {
                Some(Source::File(file)) => Pending::File(file),
                Some(Source::Rgb(rgb)) => Pending::Rgb(rgb),
                Some(Source::Watch(name)) => Pending::Captured(self.daemon.view_of_watch(&name).await?),
                Some(Source::Region(_)) if !self.may_capture => return Err(Error::Forbidden),
                Some(Source::Region(region)) => {
                    let (target, rect) = region.resolve()?;
                    Pending::Captured(self.daemon.view(&target, rect).await?)
                }
                None => return Err(Error::invalid("a part holds neither text nor an image")),
            };
            let found = match &next {
                Pending::File(file) => Picture::pixels_in(file)?,
                Pending::Rgb(rgb) => rgb.width as usize * rgb.height as usize,
                Pending::Captured(view) => view.crop.picture.bounds().area() as usize,
            };
            limits::IMAGE_PIXELS.check(found)?;
            pixels += found;
            limits::REQUEST_PIXELS.check(pixels)?;
            pending.push(next);
        }

        let decode = move || pending.into_iter().map(decode).collect();
        if pixels <= INLINE_PIXELS {
            return decode();
        }
        // The thread keeps the permit, as it runs on when the client leaves.
        let permit = DECODERS.acquire().await;
        task::spawn_blocking(move || (decode(), permit).0).await?
    }
}

fn decode(pending: Pending) -> Result<View, Error> {
    let view = match pending {
        Pending::File(file) => Picture::decode(&file)?.into(),
        Pending::Rgb(rgb) => from_rgb(rgb)?.into(),
        Pending::Captured(view) => view,
    };
    // The picture keeps its digest, so the caches need not compute it on an async thread.
    view.crop.picture.digest();
    Ok(view)
}

fn from_rgb(proto::RgbPixels { width, height, data }: proto::RgbPixels) -> Result<Picture, Error> {
    let (found, needed) = (data.len(), width as usize * height as usize * 3);
    if needed == 0 {
        return Err(DecodeError::Empty.into());
    }
    let image = RgbImage::from_raw(width, height, data).filter(|_| found == needed);
    image.map(Picture::from).ok_or_else(|| {
        Error::invalid(format!("{width}x{height} RGB pixels take {needed} bytes, but `data` has {found}"))
    })
}
