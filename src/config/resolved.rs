//! A config whose keys have passed their checks.

use std::path::PathBuf;

use super::{tcp::TcpSettings, web::WebSettings};
use crate::{
    capture::{Exclusions, Unfiltered},
    infer::InferSettings,
    ocr::OcrChoice,
    sink::{HistoryConfig, MirrorConfig, SinkSettings, TriggerConfig},
    spec::WatchSpec,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// The file that it came from, if any, as an absolute path.
    pub path: Option<PathBuf>,
    pub infer: InferSettings,
    pub ocr: OcrChoice,
    /// The windows that must never be seen.
    pub exclude: Exclusions,
    pub watches: Vec<WatchSpec>,
    pub triggers: Vec<TriggerConfig>,
    pub mirrors: Vec<MirrorConfig>,
    pub history: HistoryConfig,
    pub web: WebSettings,
    pub tcp: Option<TcpSettings>,
}

impl Config {
    pub fn sinks(&self) -> SinkSettings {
        let built_in = self.watches.first().filter(|_| self.path.is_none()).map(|watch| watch.name.clone());
        let history = HistoryConfig { built_in, ..self.history.clone() };
        SinkSettings { history, triggers: self.triggers.clone(), mirrors: self.mirrors.clone() }
    }
}

/// What runs when there is no file.
impl Default for Config {
    fn default() -> Self {
        Self {
            path: None,
            infer: InferSettings::default(),
            ocr: OcrChoice::default(),
            exclude: Exclusions::default().where_unfiltered(Unfiltered::OfferWindows),
            watches: vec![WatchSpec::whole_screen()],
            triggers: Vec::new(),
            mirrors: Vec::new(),
            history: HistoryConfig::default(),
            web: WebSettings::default(),
            tcp: None,
        }
    }
}
