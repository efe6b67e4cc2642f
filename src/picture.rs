//! Decoded images, and the operations on their pixels.

mod changes;
mod codec;
mod contrast;
mod ink;
mod rect;
mod resize;

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::{Arc, OnceLock},
};

use image::{RgbImage, imageops};
use rayon::prelude::*;

pub use self::{changes::Change, codec::DecodeError, ink::Side, rect::Rect, resize::Filter};
use crate::digest::Digest;

/// A picture is hashed in parallel, in chunks of this size. A small crop is one chunk, and wakes no thread.
const STRIPE_BYTES: usize = 512 << 10;

/// An immutable 8-bit RGB image that is cheap to clone.
#[derive(Clone)]
pub struct Picture(Arc<PictureData>);

struct PictureData {
    image: RgbImage,
    digest: OnceLock<Digest>,
}

impl Picture {
    pub fn image(&self) -> &RgbImage {
        &self.0.image
    }

    pub fn width(&self) -> u32 {
        self.image().width()
    }

    pub fn height(&self) -> u32 {
        self.image().height()
    }

    pub fn size(&self) -> (u32, u32) {
        self.image().dimensions()
    }

    pub fn bounds(&self) -> Rect {
        Rect { x: 0, y: 0, width: self.width(), height: self.height() }
    }

    /// Returns the pixels row by row from the top, with no padding.
    pub fn rgb(&self) -> &[u8] {
        self.image().as_raw()
    }

    /// Hashes the size and every pixel. The result is cached.
    pub fn digest(&self) -> Digest {
        if let Some(known) = self.0.digest.get() {
            return *known;
        }
        // Hashing inside `get_or_init` could deadlock: rayon may give this thread a job that needs the
        // digest.
        let stripes: Vec<_> = self.rgb().par_chunks(STRIPE_BYTES).map(Digest::of_bytes).collect();
        *self.0.digest.get_or_init(|| Digest::of(&(self.size(), stripes)))
    }

    /// The part of `rect` that lies in the picture, if any.
    pub fn crop(&self, rect: Rect) -> Option<Picture> {
        let rect = rect.intersect(self.bounds())?;
        if rect == self.bounds() {
            return Some(self.clone());
        }
        let mut rgb = Vec::with_capacity(rect.area() as usize * 3);
        self.rows(rect).for_each(|row| rgb.extend_from_slice(row));
        RgbImage::from_raw(rect.width, rect.height, rgb).map(Self::from)
    }

    /// The bytes of each row of a rect that lies in the picture.
    fn rows(&self, rect: Rect) -> impl Iterator<Item = &[u8]> {
        let rows = self.rgb().chunks_exact(self.width() as usize * 3);
        let rows = rows.skip(rect.y as usize).take(rect.height as usize);
        rows.map(move |row| &row[rect.x as usize * 3..rect.right() as usize * 3])
    }

    /// A copy, with each piece put at its rect.
    pub fn patched(&self, pieces: impl IntoIterator<Item = (Rect, Picture)>) -> Picture {
        let mut pieces = pieces.into_iter().peekable();
        if pieces.peek().is_none() {
            return self.clone();
        }
        let mut image = self.image().clone();
        for (rect, piece) in pieces {
            imageops::replace(&mut image, piece.image(), rect.x.into(), rect.y.into());
        }
        image.into()
    }

    pub fn is_black(&self) -> bool {
        self.rgb().starts_with(&[0; 3]) && self.is_uniform()
    }

    /// Whether every pixel has the same colour.
    pub fn is_uniform(&self) -> bool {
        let rgb = self.rgb();
        rgb.len() <= 3 || rgb[3..] == rgb[..rgb.len() - 3]
    }
}

impl From<RgbImage> for Picture {
    fn from(image: RgbImage) -> Self {
        Self(Arc::new(PictureData { image, digest: OnceLock::new() }))
    }
}

impl PartialEq for Picture {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.size() == other.size() && self.rgb() == other.rgb())
    }
}

impl Eq for Picture {}

impl Hash for Picture {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest().hash(state);
    }
}

/// Leaves the pixels out, so that they cannot reach a log.
impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Picture({}x{})", self.width(), self.height())
    }
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;

    #[test]
    fn the_same_bytes_at_two_sizes_have_different_digests() {
        let picture = |w, h| Picture::from(RgbImage::from_raw(w, h, (0..36).collect()).unwrap());
        assert_ne!(picture(4, 3).digest(), picture(3, 4).digest());
        assert_eq!(picture(4, 3).digest(), picture(4, 3).digest());
    }

    #[test]
    fn every_stripe_of_a_frame_counts_and_so_does_its_place() {
        let marked = |at: usize| {
            let mut rgb = vec![0; 1000 * 600 * 3];
            rgb[at] = 1;
            Picture::from(RgbImage::from_raw(1000, 600, rgb).unwrap()).digest()
        };
        let places = [0, STRIPE_BYTES - 1, STRIPE_BYTES, 2 * STRIPE_BYTES, 1000 * 600 * 3 - 1];
        assert_eq!(std::collections::HashSet::from(places.map(marked)).len(), places.len());
    }

    #[test]
    fn a_crop_is_clipped_to_the_picture() {
        let picture = Picture::from(RgbImage::from_fn(4, 4, |x, y| Rgb([x as u8, y as u8, 0])));
        let crop = picture.crop(Rect { x: -1, y: 2, width: 3, height: 9 }).unwrap();
        assert_eq!(crop.rgb(), [0, 2, 0, 1, 2, 0, 0, 3, 0, 1, 3, 0]);
        assert_eq!(picture.crop(Rect { x: 4, y: 0, width: 1, height: 1 }), None);
    }
}
