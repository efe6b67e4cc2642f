//! A detector and a recogniser, used together.

use std::path::Path;

use super::{
    detection::Detector,
    error::OcrError,
    files::Files,
    network::Network,
    recognition::{Line, Recognizer},
    settings::Settings,
};
use crate::picture::{Picture, Rect};

/// Any number of threads can read with it at once.
pub struct Ocr {
    detector: Detector,
    recognizer: Recognizer,
}

impl Ocr {
    /// The models in the binary. `docs/ocr.md` says how they were made.
    pub fn builtin() -> Result<Self, OcrError> {
        let detector = Network::embedded(include_bytes!("builtin/detector.onnx"))?;
        let recognizer = Network::embedded(include_bytes!("builtin/recognizer.onnx"))?;
        let settings = [&detector, &recognizer].map(Settings::within);
        let [detection, recognition] = settings;
        Ok(Self {
            detector: Detector::new(detector, detection)?,
            recognizer: Recognizer::new(recognizer, recognition)?,
        })
    }

    /// Loads both networks and tries each once, so that a wrong file fails here and not at a reading.
    pub fn load(files: &Files) -> Result<Self, OcrError> {
        fn stage<T>(path: &Path, new: fn(Network, Settings) -> Result<T, OcrError>) -> Result<T, OcrError> {
            let network = Network::open(path)?;
            let settings = Settings::beside(path)?.unwrap_or_else(|| Settings::within(&network));
            new(network, settings).map_err(|error| OcrError::file(path, error))
        }
        Ok(Self {
            detector: stage(&files.detector, Detector::new)?,
            recognizer: stage(&files.recognizer, Recognizer::new)?,
        })
    }

    /// Whether the recogniser was trained on screens. It then takes a loose crop, and marks the glyphs that
    /// it cannot read.
    pub fn is_for_screens(&self) -> bool {
        self.recognizer.marks_unreadable()
    }

    /// The boxes that hold text, in no order.
    pub fn detect(&self, picture: &Picture) -> Result<Vec<Rect>, OcrError> {
        self.detector.detect(picture)
    }

    /// Reads `rect` as one line. `prepare` may change the colours of that part first.
    pub fn recognize(
        &self,
        picture: &Picture,
        rect: Rect,
        prepare: fn(&Picture) -> Picture,
    ) -> Result<Line, OcrError> {
        match rect.intersect(picture.bounds()).zip(picture.crop(rect)) {
            Some((rect, part)) => self.recognizer.recognize(&prepare(&part), rect),
            None => Ok(Line::new(rect, Vec::new())),
        }
    }
}
