//! A watch's answer about one frame.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde_json::json;

use super::time::{milliseconds, timestamp};
use crate::{picture::Rect, value::Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// Each reading has a higher id than the last, whichever watch it is of.
    pub id: u64,
    pub watch: Arc<str>,
    /// Counts the watch's looks at its source, from 0.
    pub frame: u64,
    pub captured_at: SystemTime,
    /// The last look that still showed this frame's value.
    pub checked_at: SystemTime,
    pub text: String,
    pub value: Value,
    pub confidence: Option<f32>,
    pub served_by: ServedBy,
    /// From the capture to the reading.
    pub latency: Duration,
    /// The screen may no longer show this value.
    pub stale: bool,
    /// The token limit or a loop cut the text short.
    pub truncated: bool,
    /// A newer frame had its reading first, so this one was never the watch's current reading.
    pub overtaken: bool,
    pub place: Place,
    /// In the history, the lines of a screen's text that the watch's reading before this one lacked.
    pub added: Option<String>,
}

/// Where on the screen a reading was made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// The part of the source that was read, in points, if the watch's rect is not fixed.
    pub rect: Option<Rect>,
    /// The window's title and app, which are empty where they are not known.
    pub title: String,
    pub app: String,
}

impl Reading {
    /// The object that `--json` prints and triggers are given. Scripts rely on these names.
    pub fn to_json(&self) -> Value {
        let mut object = json!({
            "id": self.id,
            "watch": &*self.watch,
            "frame": self.frame,
            "captured_at": timestamp(self.captured_at),
            "text": self.text,
            "value": self.value,
            "served_by": self.served_by.name(),
            "latency_ms": milliseconds(self.latency),
            "confidence": self.confidence.and_then(shortest_decimal),
            "stale": self.stale,
            "truncated": self.truncated,
            "overtaken": self.overtaken,
        });
        let Place { rect, title, app } = &self.place;
        let named = |name: &str| (!name.is_empty()).then(|| name.into());
        let optional = [
            ("rect", rect.map(|rect| json!(rect.numbers()))),
            ("title", named(title)),
            ("app", named(app)),
            ("added", self.added.clone().map(Value::from)),
        ];
        for (key, value) in optional.into_iter().filter_map(|(key, value)| Some((key, value?))) {
            object[key] = value;
        }
        object
    }
}

/// The number as a double, without the digits that widening would invent.
pub fn shortest_decimal(number: f32) -> Option<f64> {
    number.to_string().parse().ok()
}

/// Where an answer came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServedBy {
    Model,
    /// An earlier answer of the model's was used again, or the picture is blank.
    Cache,
    Ocr,
    /// It was measured, as a bar is.
    Pixels,
}

impl ServedBy {
    pub const ALL: [Self; 4] = [Self::Model, Self::Cache, Self::Ocr, Self::Pixels];

    /// The word for it in JSON and in the history.
    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Cache => "cache",
            Self::Ocr => "ocr",
            Self::Pixels => "pixels",
        }
    }
}
