//! The whole file as typed, and the checks on all but its watches.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;

use super::{
    history::RawHistory,
    locate::Table,
    mirror::{self, RawMirror},
    remote::RawRemote,
    resolved::Config,
    tcp::RawTcp,
    trigger::{self, RawTrigger},
    values,
    web::RawWeb,
};
use crate::{
    capture::{Exclusions, Unfiltered},
    infer::{CacheBudgets, InferSettings},
    limits,
    model::{EngineKind, ModelChoice},
    ocr::OcrChoice,
    spec::{KeyError, Video, WatchKeys, WatchSpec, count, one_of, parse_time},
};

const ENGINES: [(&str, EngineKind); 2] = [("llama", EngineKind::Llama), ("mlx", EngineKind::Mlx)];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RawConfig {
    model: Option<String>,
    ocr: Option<RawOcr>,
    quant: Option<String>,
    engine: Option<String>,
    threads: Option<u32>,
    context: Option<u32>,
    max_tokens: Option<u32>,
    time_budget: Option<String>,
    unload_after: Option<String>,
    exclude: Vec<String>,
    default_exclude: Option<bool>,
    allow_unfiltered: bool,
    cache: RawCache,
    remote: RawRemote,
    web: RawWeb,
    tcp: Option<RawTcp>,
    watch: Vec<WatchKeys>,
    trigger: Vec<RawTrigger>,
    mirror: Vec<RawMirror>,
    history: RawHistory,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table that starts with [cache]")]
struct RawCache {
    answers: Option<RawSize>,
    prefixes: Option<RawSize>,
    features: Option<RawSize>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a size such as \"64MB\"")]
enum RawSize {
    Bytes(usize),
    Text(String),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected \"builtin\", a hub name, a folder or false")]
enum RawOcr {
    Enabled(bool),
    Named(String),
}

impl RawConfig {
    pub(super) fn resolve(self, path: &Path) -> Result<Config, (Table, KeyError)> {
        let budgets = self.cache.resolve().map_err(|error| (Table::Named("cache"), error))?;
        let remote = self.remote.resolve(self.model.as_deref(), path);
        let infer = InferSettings {
            remote: remote.map_err(|error| (Table::Named("remote"), error))?.into(),
            ..self.infer(path, budgets).map_err(|error| (Table::Top, error))?
        };
        let exclude = Exclusions::new(&self.exclude, self.default_exclude.unwrap_or(true))
            .map_err(|blank| (Table::Top, KeyError::new("exclude", blank)))?
            .where_unfiltered(if self.allow_unfiltered { Unfiltered::Allow } else { Unfiltered::Refuse });
        let ocr = self.ocr(path).map_err(|error| (Table::Top, error))?;
        let watches = watches(self.watch, path)?;
        Ok(Config {
            path: Some(path.to_owned()),
            infer,
            ocr,
            exclude,
            triggers: trigger::resolve_all(self.trigger, &watches, path)?,
            mirrors: mirror::resolve_all(self.mirror, &watches, path)?,
            history: self.history.resolve(path).map_err(|error| (Table::Named("history"), error))?,
            web: self.web.resolve(path).map_err(|error| (Table::Named("web"), error))?,
            tcp: self
                .tcp
                .map(|tcp| tcp.resolve(path))
                .transpose()
                .map_err(|error| (Table::Named("tcp"), error))?,
            watches,
        })
    }

    fn ocr(&self, path: &Path) -> Result<OcrChoice, KeyError> {
        match &self.ocr {
            None | Some(RawOcr::Enabled(true)) => Ok(OcrChoice::Builtin),
            Some(RawOcr::Enabled(false)) => Ok(OcrChoice::Off),
            Some(RawOcr::Named(name)) => match OcrChoice::named(name) {
                OcrChoice::Named(name) => model_name("ocr", &name, path).map(OcrChoice::Named),
                choice => Ok(choice),
            },
        }
    }

    fn infer(&self, path: &Path, budgets: CacheBudgets) -> Result<InferSettings, KeyError> {
        let default = InferSettings::default();
        let name = self.model.as_deref().map(|name| model_name("model", name.trim(), path)).transpose()?;
        let engine = self.engine.as_deref().map(|engine| one_of("engine", engine, &ENGINES)).transpose()?;
        let quant = self.quant.as_deref().map(|quant| quant.trim().to_uppercase());
        if quant.as_deref() == Some("") {
            return Err(KeyError::new("quant", "is empty; name one such as \"Q4_K_M\""));
        }
        Ok(InferSettings {
            model: ModelChoice {
                name: name.unwrap_or(default.model.name),
                quant,
                engine: engine.unwrap_or(default.model.engine),
            },
            threads: count("threads", self.threads, limits::THREADS.most)?,
            context: count("context", self.context, limits::CONTEXT_TOKENS.most)?.unwrap_or(default.context),
            max_tokens: count("max_tokens", self.max_tokens, limits::ANSWER_TOKENS.most)?
                .unwrap_or(default.max_tokens),
            budgets,
            time_budget: self.time_budget.as_deref().map(time_budget).transpose()?,
            unload_after: self.unload_after.as_deref().map_or(Ok(default.unload_after), unload_after)?,
            ..default
        })
    }
}

fn time_budget(text: &str) -> Result<f32, KeyError> {
    let percent = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f32>().ok());
    let share = percent.filter(|percent| (0.1..=100.0).contains(percent)).map(|percent| percent / 100.0);
    share.ok_or_else(|| {
        KeyError::new("time_budget", format!("{text:?} is not a share from \"0.1%\" to \"100%\""))
    })
}

fn unload_after(text: &str) -> Result<Option<Duration>, KeyError> {
    match parse_time(text) {
        Ok(time) if time >= Duration::from_secs(1) => Ok(Some(time)),
        _ if text.trim().eq_ignore_ascii_case("never") => Ok(None),
        _ => Err(KeyError::new(
            "unload_after",
            format!("{text:?} is neither \"never\" nor a time of at least \"1s\""),
        )),
    }
}

fn watches(raw: Vec<WatchKeys>, config: &Path) -> Result<Vec<WatchSpec>, (Table, KeyError)> {
    limits::WATCHES
        .check(raw.len())
        .map_err(|over| (Table::Nth("watch", over.limit.most), KeyError::new("watch", over)))?;
    let mut names = HashSet::new();
    let mut resolve = |mut raw: WatchKeys| {
        if let Some(video) = raw.video.as_mut().filter(|video| Video::is_path(video)) {
            *video = values::file("video", video.trim(), config)?.display().to_string();
        }
        let watch = raw.resolve()?;
        if !names.insert(watch.name.clone()) {
            return Err(KeyError::new("name", format!("an earlier watch is also named {:?}", watch.name)));
        }
        Ok(watch)
    };
    let placed = |(index, raw)| resolve(raw).map_err(|error| (Table::Nth("watch", index), error));
    raw.into_iter().enumerate().map(placed).collect()
}

/// Makes a path absolute, and leaves a hub name alone. `a/b` is a path only if it exists.
fn model_name(key: &'static str, name: &str, config: &Path) -> Result<String, KeyError> {
    let refuse = |problem| KeyError::new(key, problem);
    if name.is_empty() {
        return Err(refuse("is empty; give a hub name or a folder"));
    }
    let beside: PathBuf = config.with_file_name(name).components().collect();
    let path = match values::under_home(key, name)? {
        Some(path) => path,
        None if name.starts_with('.') || beside.exists() => beside,
        None => return Ok(name.to_owned()),
    };
    path.into_os_string().into_string().map_err(|_| refuse("its full path is not UTF-8; move the model"))
}

impl RawCache {
    fn resolve(&self) -> Result<CacheBudgets, KeyError> {
        let default = CacheBudgets::default();
        let budget = |key, size: &Option<RawSize>, default| match size {
            None => Ok(default),
            Some(RawSize::Bytes(bytes)) => Ok(*bytes),
            Some(RawSize::Text(text)) => bytes(text)
                .ok_or_else(|| KeyError::new(key, format!("{text:?} is not a size such as \"64MB\""))),
        };
        Ok(CacheBudgets {
            answers: budget("answers", &self.answers, default.answers)?,
            prefixes: budget("prefixes", &self.prefixes, default.prefixes)?,
            features: budget("features", &self.features, default.features)?,
        })
    }
}

/// Parses a size. Units are powers of 1024, as is usual for memory.
fn bytes(size: &str) -> Option<usize> {
    parse_size::Config::new().with_binary().parse_size(size.trim()).ok()?.try_into().ok()
}
