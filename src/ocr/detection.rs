//! Finding text, with a network that gives each pixel's probability of lying in the core of a line
//! (differentiable binarisation).

use image::RgbImage;
use rten_tensor::prelude::*;

use super::{error::OcrError, network::Network, preprocess, settings::Settings};
use crate::picture::{Filter, Picture, Rect};

/// The sides of the input are multiples of this.
const STRIDE: u32 = 32;
/// A lower picture is enlarged to this height, since small print is at the limit of what is found.
const LEAST_HEIGHT: f32 = 40.0;
const MOST_ENLARGEMENT: f32 = 3.0;
/// A larger picture is shrunk, which bounds time and memory.
const MOST_PIXELS: f32 = 2560.0 * 1440.0;
const LONGEST_SIDE: f32 = 4096.0;
/// Text that touches the edge of the input is often missed, so the picture gets at least this margin.
const MARGIN: u32 = 8;
/// A core that is thinner than this is noise.
const THINNEST_CORE: usize = 3;
const MOST_BOXES: usize = 2000;

pub(super) struct Detector {
    network: Network,
    settings: Settings,
}

impl Detector {
    pub fn new(network: Network, settings: Settings) -> Result<Self, OcrError> {
        let detector = Self { network, settings };
        detector.detect(&RgbImage::new(1, 1).into())?;
        Ok(detector)
    }

    pub fn detect(&self, picture: &Picture) -> Result<Vec<Rect>, OcrError> {
        let (width, height) = (picture.width() as f32, picture.height() as f32);
        if width * height == 0.0 {
            return Ok(Vec::new());
        }
        let scale = (LEAST_HEIGHT / height).clamp(1.0, MOST_ENLARGEMENT);
        let scale = scale.min((MOST_PIXELS / (width * height)).sqrt()).min(LONGEST_SIDE / width.max(height));
        let scaled = [width, height].map(|side| ((side * scale).round() as u32).max(1));
        let padded = scaled.map(|side| (side + 2 * MARGIN).next_multiple_of(STRIDE));
        let input =
            picture.resize(scaled.into(), Filter::Bilinear).centered(padded.into(), picture.border_color());

        let map = self.network.run::<4>(preprocess::tensor(&input, &self.settings))?;
        if map.shape() != [1, 1, padded[1] as usize, padded[0] as usize] {
            return Err(OcrError::Network("its output is not a map of the picture".to_owned()));
        }
        let unscaled = |at: f32, axis: usize| (at - ((padded[axis] - scaled[axis]) / 2) as f32) / scale;
        let rects =
            boxes(&map.into_data(), padded[0] as usize, &self.settings).into_iter().filter_map(|edges| {
                let [left, top, right, bottom] =
                    [0, 1, 2, 3].map(|edge| unscaled(edges[edge], edge % 2).round());
                Rect {
                    x: left as i32,
                    y: top as i32,
                    width: (right - left) as u32,
                    height: (bottom - top) as u32,
                }
                .intersect(picture.bounds())
            });
        Ok(rects.collect())
    }
}

/// The left, top, right and bottom of each connected area of text, grown from its core to its full size.
fn boxes(map: &[f32], width: usize, settings: &Settings) -> Vec<[f32; 4]> {
    let mut unvisited: Vec<bool> = map.iter().map(|&text| text > settings.pixel_threshold).collect();
    let mut boxes = Vec::new();
    for start in 0..map.len() {
        if !std::mem::take(&mut unvisited[start]) {
            continue;
        }
        let (mut left, mut top, mut right, mut bottom) = (usize::MAX, usize::MAX, 0, 0);
        let (mut sum, mut count, mut stack) = (0.0, 0.0, vec![start]);
        while let Some(at) = stack.pop() {
            let (x, y) = (at % width, at / width);
            (left, top, right, bottom) = (left.min(x), top.min(y), right.max(x + 1), bottom.max(y + 1));
            (sum, count) = (sum + map[at], count + 1.0);
            let beside = [(x > 0).then(|| at - 1), (x + 1 < width).then_some(at + 1)];
            let neighbours = beside.into_iter().chain([at.checked_sub(width), Some(at + width)]).flatten();
            stack.extend(neighbours.filter(|&next| unvisited.get_mut(next).is_some_and(std::mem::take)));
        }
        if (right - left).min(bottom - top) >= THINNEST_CORE && sum / count >= settings.box_threshold {
            let (across, down) = ((right - left) as f32, (bottom - top) as f32);
            let grow = across * down * settings.unclip_ratio / (2.0 * (across + down));
            boxes.push([left as f32 - grow, top as f32 - grow, right as f32 + grow, bottom as f32 + grow]);
        }
    }
    boxes.truncate(MOST_BOXES);
    boxes
}
