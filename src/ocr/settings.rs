//! What a network's files say about how to run it.

use std::path::Path;

use serde_json::Value;

use super::{error::OcrError, files::read, network::Network};
use crate::limits;

/// How to feed a network and read its output. What a file leaves out has PP-OCR's usual value.
#[derive(Debug, PartialEq)]
pub(super) struct Settings {
    /// The characters of the recogniser's classes, after the blank.
    pub alphabet: Vec<String>,
    /// The height of the recogniser's input.
    pub height: usize,
    /// For each channel in BGR order, on a scale of 0 to 1.
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
    /// The probability above which a pixel is text.
    pub pixel_threshold: f32,
    /// The mean probability above which a box is kept.
    pub box_threshold: f32,
    /// How far a box is grown, since the detector marks only the core of a line.
    pub unclip_ratio: f32,
}

impl Settings {
    /// Reads the ONNX file's own metadata.
    pub fn within(network: &Network) -> Self {
        let number = |key| network.metadata(key)?.trim().parse().ok();
        let alphabet = network.metadata("character").unwrap_or_default().lines().map(str::to_owned);
        Self::with(alphabet.collect(), number)
    }

    /// Reads the YAML file of the same name as the network, if there is one.
    pub fn beside(network: &Path) -> Result<Option<Self>, OcrError> {
        let path = network.with_extension("yml");
        if !path.is_file() {
            return Ok(None);
        }
        let text = String::from_utf8_lossy(&read(&path, limits::OCR_SETTINGS_BYTES)?).into_owned();
        Self::from_yaml(&text).map(Some).map_err(|error| OcrError::file(&path, error))
    }

    fn with(alphabet: Vec<String>, number: impl Fn(&'static str) -> Option<f32>) -> Self {
        Self {
            alphabet,
            height: 48,
            mean: [0.5; 3],
            deviation: [0.5; 3],
            pixel_threshold: number("thresh").unwrap_or(0.3),
            box_threshold: number("box_thresh").unwrap_or(0.5),
            unclip_ratio: number("unclip_ratio").unwrap_or(1.6),
        }
    }

    fn from_yaml(text: &str) -> Result<Self, serde_saphyr::Error> {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct File {
            #[serde(default)]
            pre_process: Value,
            post_process: PostProcess,
        }
        #[derive(serde::Deserialize)]
        struct PostProcess {
            /// An entry is null where a character such as `~` has no quotes.
            #[serde(default)]
            character_dict: Vec<Option<String>>,
            thresh: Option<f32>,
            box_thresh: Option<f32>,
            unclip_ratio: Option<f32>,
        }

        let File { pre_process, post_process: post } = serde_saphyr::from_str(text)?;
        let operation = |name: &str, key: &str| {
            let value =
                pre_process["transform_ops"].as_array()?.iter().find_map(|step| step.get(name)?.get(key))?;
            serde_json::from_value::<[f32; 3]>(value.clone()).ok()
        };
        let alphabet = post.character_dict.into_iter().map(Option::unwrap_or_default).collect();
        let usual = Self::with(alphabet, |_| None);
        Ok(Self {
            height: operation("RecResizeImg", "image_shape").map_or(usual.height, |shape| shape[1] as usize),
            mean: operation("NormalizeImage", "mean").unwrap_or(usual.mean),
            deviation: operation("NormalizeImage", "std").unwrap_or(usual.deviation),
            pixel_threshold: post.thresh.unwrap_or(usual.pixel_threshold),
            box_threshold: post.box_thresh.unwrap_or(usual.box_threshold),
            unclip_ratio: post.unclip_ratio.unwrap_or(usual.unclip_ratio),
            ..usual
        })
    }
}
