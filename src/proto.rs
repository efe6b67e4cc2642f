//! The messages and service of `glanced.v1`. `proto/glanced/v1/glanced.proto` is the reference.

use std::time::SystemTime;

use serde_json::Value as Json;

pub use self::generated::*;

// The generator chooses the variants.
#[allow(clippy::large_enum_variant)]
mod generated {
    tonic::include_proto!("glanced.v1");
}

/// The key of an error's metadata that names the state in which the screen cannot be seen.
pub const CAPTURE_STATE: &str = "capture-state";

/// For the reflection service.
pub(crate) const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

impl Value {
    /// `None` for null.
    pub(crate) fn from_json(json: Json) -> Option<Self> {
        let kind = match json {
            Json::Null => return None,
            Json::Bool(boolean) => value::Kind::Boolean(boolean),
            Json::String(text) => value::Kind::Text(text),
            other => match (other.as_i64(), other.as_f64()) {
                (Some(integer), _) => value::Kind::Integer(integer),
                (None, Some(number)) if other.is_f64() => value::Kind::Number(number),
                _ => value::Kind::Json(other.to_string()),
            },
        };
        Some(Self { kind: Some(kind) })
    }

    /// Null for a kind of value that this release does not know.
    pub fn to_json(&self) -> Json {
        match &self.kind {
            Some(value::Kind::Text(text)) => text.as_str().into(),
            Some(value::Kind::Integer(integer)) => (*integer).into(),
            Some(value::Kind::Number(number)) => (*number).into(),
            Some(value::Kind::Boolean(boolean)) => (*boolean).into(),
            Some(value::Kind::Json(json)) => serde_json::from_str(json).unwrap_or_default(),
            None => Json::Null,
        }
    }
}

/// An absent or impossible time is the start of 1970.
pub(crate) fn time(time: Option<prost_types::Timestamp>) -> SystemTime {
    time.and_then(|time| time.try_into().ok()).unwrap_or(SystemTime::UNIX_EPOCH)
}

impl From<Reading> for event::Kind {
    fn from(reading: Reading) -> Self {
        if reading.overtaken { Self::Overtaken(reading) } else { Self::Reading(reading) }
    }
}

impl CaptureChanged {
    pub(crate) fn is_live(&self) -> bool {
        self.capture.as_ref().is_some_and(|capture| capture.state() == capture::State::Live)
    }
}

impl Image {
    /// From the contents of an image file.
    pub fn from_file(file: Vec<u8>) -> Self {
        Self { source: Some(image::Source::File(file)) }
    }

    /// From three bytes a pixel, in rows from the top.
    pub fn from_rgb(width: u32, height: u32, data: Vec<u8>) -> Self {
        Self { source: Some(image::Source::Rgb(RgbPixels { width, height, data })) }
    }

    /// The region of the named watch, as it is when the daemon gets the request.
    pub fn from_watch(name: impl Into<String>) -> Self {
        Self { source: Some(image::Source::Watch(name.into())) }
    }

    /// A window or display, as it is when the daemon gets the request.
    pub fn from_region(region: Region) -> Self {
        Self { source: Some(image::Source::Region(region)) }
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self { content: Some(part::Content::Text(text)) }
    }
}

impl From<Image> for Part {
    fn from(image: Image) -> Self {
        Self { content: Some(part::Content::Image(image)) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_keeps_its_json_type_and_every_digit() {
        let values = json!([87, -1, i64::MAX, u64::MAX, 2.0, 0.1, true, "87", "", {"hp": [1, null]}]);
        for value in values.as_array().unwrap() {
            assert_eq!(&Value::from_json(value.clone()).unwrap().to_json(), value);
        }
        assert_eq!(Value::from_json(Json::Null), None);
    }
}
