//! Reading one line of text.

use std::ops::Range;

use image::RgbImage;
use rten_tensor::prelude::*;

use super::{
    ctc::{self, Step},
    error::OcrError,
    network::Network,
    preprocess,
    settings::Settings,
};
use crate::picture::{Filter, Picture, Rect};

/// Stands for a glyph that is covered, cut, or not in the recogniser's alphabet.
pub const UNREADABLE: char = char::REPLACEMENT_CHARACTER;

const HEIGHTS: Range<usize> = 8..129;
/// The width of the input is a multiple of this.
const STRIDE: u32 = 8;
/// A longer line is squeezed, which bounds time and memory.
const WIDEST_INPUT: u32 = 4096;

/// A line of text as the recogniser read it.
#[derive(Clone, Debug)]
pub struct Line {
    pub rect: Rect,
    /// The likeliest reading, with no space at either end.
    pub characters: Vec<Character>,
    /// The probabilities behind it, at even steps across `rect`.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Character {
    pub value: char,
    pub confidence: f32,
    pub rect: Rect,
    /// The steps at which the recogniser named it.
    pub steps: Range<usize>,
}

impl Line {
    pub fn new(rect: Rect, steps: Vec<Step>) -> Self {
        let mut path = ctc::best_path(&steps);
        path.truncate(path.iter().rposition(|(value, ..)| *value != ' ').map_or(0, |last| last + 1));
        path.drain(..path.iter().take_while(|(value, ..)| *value == ' ').count());

        // The network marks a point in each character. Its box reaches halfway to its neighbours.
        let step_width = rect.width as f32 / steps.len().max(1) as f32;
        let centers: Vec<_> =
            path.iter().map(|(_, run, _)| (run.start + run.end) as f32 / 2.0 * step_width).collect();
        let characters = path.into_iter().enumerate().map(|(at, (value, steps, confidence))| {
            let reach = |other: Option<&f32>| other.map(|other| (other - centers[at]).abs() / 2.0);
            let (before, after) = (reach(centers[..at].last()), reach(centers.get(at + 1)));
            let widest = rect.height as f32 / 2.0;
            let half = |own: Option<f32>, other| own.or(other).unwrap_or(widest / 2.0).min(widest);
            let left = (centers[at] - half(before, after)).max(0.0) as u32;
            let right = ((centers[at] + half(after, before)).ceil() as u32).min(rect.width);
            let rect = Rect { x: rect.x + left as i32, width: right.saturating_sub(left), ..rect };
            Character { value, confidence, rect, steps }
        });
        Self { rect, characters: characters.collect(), steps }
    }

    /// The same line, `down` pixels lower.
    pub fn shifted(&self, down: i32) -> Self {
        let shift = |it: &Character| Character { rect: it.rect.shift((0, down)), ..it.clone() };
        let characters = self.characters.iter().map(shift).collect();
        Self { rect: self.rect.shift((0, down)), characters, steps: self.steps.clone() }
    }

    pub fn text(&self) -> String {
        self.characters.iter().map(|character| character.value).collect()
    }

    /// That of the weakest character. Spaces do not count, and an unreadable glyph has none.
    pub fn confidence(&self) -> f32 {
        self.confidences().fold(1.0, f32::min)
    }

    /// The mean over the characters, which is 0 if there are none.
    pub fn mean_confidence(&self) -> f32 {
        self.confidences().sum::<f32>() / self.confidences().count().max(1) as f32
    }

    fn confidences(&self) -> impl Iterator<Item = f32> {
        let visible = self.characters.iter().filter(|character| character.value != ' ');
        visible.map(|c| if c.value == UNREADABLE { 0.0 } else { c.confidence })
    }
}

pub(super) struct Recognizer {
    network: Network,
    settings: Settings,
    /// The character of each class after the blank.
    alphabet: Vec<char>,
    marks_unreadable: bool,
}

impl Recognizer {
    pub fn new(network: Network, mut settings: Settings) -> Result<Self, OcrError> {
        settings.height = network.height().unwrap_or(settings.height);
        if !HEIGHTS.contains(&settings.height) {
            return Err(OcrError::Network(format!("it takes lines {} pixels high", settings.height)));
        }
        let entries = std::mem::take(&mut settings.alphabet);
        let alphabet = entries.iter().map(|entry| entry.parse().unwrap_or(UNREADABLE)).chain([' ']).collect();
        let marks_unreadable = entries.last().is_some_and(|entry| entry.parse() == Ok(UNREADABLE));
        let recognizer = Self { network, settings, alphabet, marks_unreadable };
        let trial = Picture::from(RgbImage::new(1, 1));
        recognizer.recognize(&trial, trial.bounds())?;
        Ok(recognizer)
    }

    pub fn marks_unreadable(&self) -> bool {
        self.marks_unreadable
    }

    /// `rect` is where the picture lies in its source.
    pub fn recognize(&self, picture: &Picture, rect: Rect) -> Result<Line, OcrError> {
        let height = self.settings.height as u32;
        let strides = picture.width() as f32 * height as f32 / (picture.height() * STRIDE) as f32;
        let width = (strides.round() as u32).clamp(2, WIDEST_INPUT / STRIDE) * STRIDE;
        let input = preprocess::tensor(&picture.resize((width, height), Filter::Bilinear), &self.settings);
        let probabilities = self.network.run::<3>(input)?;

        // The last class, the space, is optional.
        let [_, count, classes] = probabilities.shape();
        if !(self.alphabet.len()..=self.alphabet.len() + 1).contains(&classes) {
            let listed = self.alphabet.len() - 1;
            return Err(OcrError::Network(format!("it has {classes} classes, and an alphabet of {listed}")));
        }
        let step =
            |row: &[f32]| Step::new(row[0], self.alphabet.iter().copied().zip(row[1..].iter().copied()));
        let steps = probabilities.into_data().chunks_exact(classes).take(count).map(step).collect();
        Ok(Line::new(rect, steps))
    }
}
