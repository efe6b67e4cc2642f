//! From pixels to a network's input.

use image::{Rgb, RgbImage};
use rten_tensor::NdTensor;

use super::settings::Settings;
use crate::picture::Picture;

/// A smaller range of levels is not stretched in full, or noise would grow into shapes.
const LEAST_RANGE: f32 = 32.0;

/// A batch of one picture, as planes of blue, green and red.
pub(super) fn tensor(picture: &Picture, settings: &Settings) -> NdTensor<f32, 4> {
    let mut planes = Vec::with_capacity(picture.rgb().len());
    for (plane, channel) in [2, 1, 0].into_iter().enumerate() {
        let gain = 1.0 / (255.0 * settings.deviation[plane]);
        let offset = settings.mean[plane] / settings.deviation[plane];
        planes.extend(picture.image().pixels().map(|pixel| f32::from(pixel[channel]) * gain - offset));
    }
    NdTensor::from_data([1, 3, picture.height() as usize, picture.width() as usize], planes)
}

/// The picture in grey, dark on light, as a printed page would show it.
///
/// The grey is measured along the axis on which the colours differ most, so red on grey of the same
/// brightness stays legible.
pub fn dark_on_light(picture: &Picture) -> Picture {
    let axis = principal_axis(picture);
    let level = |color: [u8; 3]| dot(color.map(f32::from), axis);
    let levels = || picture.image().pixels().map(|pixel| level(pixel.0));
    let (low, high) = (levels().fold(f32::MAX, f32::min), levels().fold(f32::MIN, f32::max));
    let ground = level(picture.border_color());
    let (paper, ink) = if ground - low > high - ground { (high, low) } else { (low, high) };
    let gain = 255.0 / (ink - paper).abs().max(LEAST_RANGE);
    let grey = |x, y| 255 - ((level(picture.image().get_pixel(x, y).0) - paper).abs() * gain) as u8;
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| Rgb([grey(x, y); 3])).into()
}

/// The first principal component of the colours, by power iteration.
fn principal_axis(picture: &Picture) -> [f32; 3] {
    let colors = || picture.image().pixels().map(|pixel| pixel.0.map(f32::from));
    let count = colors().len() as f32;
    let mean = [0, 1, 2].map(|channel| colors().map(|color| color[channel]).sum::<f32>() / count);
    let covariance = [0, 1, 2].map(|a| {
        [0, 1, 2]
            .map(|b| colors().map(|color| (color[a] - mean[a]) * (color[b] - mean[b])).sum::<f32>() / count)
    });
    (0..16).fold([0.3, 0.6, 0.1], |axis, _| {
        let next = covariance.map(|row| dot(row, axis));
        let length = dot(next, next).sqrt();
        if length > 0.0 { next.map(|part| part / length) } else { axis }
    })
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
