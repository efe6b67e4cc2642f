//! Which OCR models are in use, and loading them in the background.

use std::{fmt, path::Path, sync::Arc, thread};

use tokio::sync::watch;

use super::{error::OcrError, files::Files, pipeline::Ocr};
use crate::model;

/// The `ocr` key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum OcrChoice {
    Off,
    #[default]
    Builtin,
    /// A folder, or a hub name to which `_det_onnx` and `_rec_onnx` are added.
    Named(String),
}

impl OcrChoice {
    pub fn named(name: &str) -> Self {
        match name.trim().to_lowercase().as_str() {
            "builtin" | "true" => Self::Builtin,
            "off" | "false" => Self::Off,
            _ => Self::Named(name.trim().to_owned()),
        }
    }
}

impl fmt::Display for OcrChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Off => "off",
            Self::Builtin => "builtin",
            Self::Named(name) => name,
        })
    }
}

/// The choice, and what came of it.
#[derive(Clone)]
pub struct OcrState {
    pub choice: OcrChoice,
    /// `None` while the models load. The models themselves are `None` if OCR is off.
    pub loaded: Option<Result<Option<Arc<Ocr>>, OcrError>>,
}

/// Holds the OCR models that a config has chosen. It is cheap to clone.
#[derive(Clone)]
pub struct OcrLoader(watch::Sender<OcrState>);

impl OcrLoader {
    pub fn start(choice: &OcrChoice) -> Self {
        let loader = Self(watch::Sender::new(OcrState { choice: OcrChoice::Off, loaded: Some(Ok(None)) }));
        loader.choose(choice);
        loader
    }

    /// Starts to load other models, or the same ones again if they failed.
    pub fn choose(&self, choice: &OcrChoice) {
        let is_new = self.0.send_if_modified(|state| {
            let is_new = state.choice != *choice || matches!(state.loaded, Some(Err(_)));
            if is_new {
                let loaded = (*choice == OcrChoice::Off).then_some(Ok(None));
                *state = OcrState { choice: choice.clone(), loaded };
            }
            is_new
        });
        if is_new && *choice != OcrChoice::Off {
            let (state, choice) = (self.0.clone(), choice.clone());
            thread::spawn(move || {
                let loaded = match &choice {
                    OcrChoice::Named(name) => {
                        find(name, &|| state.borrow().choice != choice).and_then(|files| Ocr::load(&files))
                    }
                    _ => Ocr::builtin(),
                };
                state.send_modify(|state| {
                    if state.choice == choice {
                        state.loaded = Some(loaded.map(|ocr| Some(Arc::new(ocr))));
                    }
                });
            });
        }
    }

    pub fn state(&self) -> OcrState {
        self.0.borrow().clone()
    }

    /// Waits for the models. `None` if OCR is off.
    pub async fn get(&self) -> Result<Option<Arc<Ocr>>, OcrError> {
        let mut states = self.0.subscribe();
        let state = states.wait_for(|state| state.loaded.is_some()).await;
        state.ok().and_then(|state| state.loaded.clone()).unwrap_or(Ok(None))
    }
}

fn find(name: &str, cancelled: &(dyn Fn() -> bool + Sync)) -> Result<Files, OcrError> {
    if Path::new(name).exists() || !model::is_hub_name(name) {
        return Files::in_folder(Path::new(name));
    }
    let stem =
        ["_onnx", "_det", "_rec"].iter().fold(name, |stem, end| stem.strip_suffix(end).unwrap_or(stem));
    let fetch = |stage| {
        let folder =
            model::download(&format!("{stem}_{stage}_onnx"), &[Files::NETWORK, Files::SETTINGS], cancelled);
        folder.map(|folder| folder.join(Files::NETWORK)).map_err(|error| OcrError::Hub(error.to_string()))
    };
    Ok(Files { detector: fetch("det")?, recognizer: fetch("rec")? })
}
