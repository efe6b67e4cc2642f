//! A client's watch goes through the same checks as one from the config file.

use std::time::Duration;

use crate::{
    capture::Target,
    config::{GateMode, KeyError, RawDisplay, RawWatch, WatchConfig},
    proto::{
        self, value_type,
        watch::{Gate, Source},
    },
    value::{Bounds, Finite, Kind},
    watch::{WatchCounters, WatchStatus},
};

pub fn watch_config(watch: Option<proto::Watch>) -> Result<WatchConfig, KeyError> {
    let watch = watch.unwrap_or_default();
    let (window, display) = match watch.source {
        Some(Source::Window(window)) => (Some(window), None),
        Some(Source::DisplayNumber(number)) => (None, Some(RawDisplay::Number(number))),
        Some(Source::DisplayName(name)) => (None, Some(RawDisplay::Name(name))),
        None => (None, None),
    };
    let numbers =
        |rect: proto::Rect| vec![rect.x.into(), rect.y.into(), rect.width.into(), rect.height.into()];
    let time = |key, time: Option<prost_types::Duration>| {
        let time = time.map(Duration::try_from).transpose().map_err(|error| KeyError::new(key, error))?;
        Ok::<_, KeyError>(time.map(|time| humantime::format_duration(time).to_string()))
    };
    let gate = match Gate::try_from(watch.gate).map_err(|error| KeyError::new("gate", error))? {
        Gate::Unspecified | Gate::Auto => "auto",
        Gate::Exact => "exact",
    };
    let detail = watch.detail.unwrap_or_default();
    let raw = RawWatch {
        name: watch.name,
        window,
        display,
        rect: watch.rect.map(numbers),
        every: time("every", watch.every)?,
        gate: Some(gate.to_owned()),
        settle: time("settle", watch.settle)?,
        ask: watch.ask,
        text_color: Some(watch.text_color).filter(|color| !color.is_empty()),
        ignore: watch.ignore.into_iter().map(numbers).collect(),
        max_tokens: watch.max_tokens,
        image_tokens: detail.image_tokens,
        tiles: detail.tiles,
        paused: watch.paused,
        min_confidence: watch.min_confidence,
        ..typed(watch.r#type.unwrap_or_default())?
    };
    raw.resolve()
}

pub fn kind(value_type: proto::ValueType) -> Result<Kind, KeyError> {
    typed(value_type)?.kind()
}

pub fn min_confidence(min_confidence: Option<f64>) -> Result<Option<Finite>, KeyError> {
    RawWatch { min_confidence, ..RawWatch::default() }.min_confidence()
}

/// A watch that has only the keys of its type.
fn typed(value_type: proto::ValueType) -> Result<RawWatch, KeyError> {
    let proto::ValueType { kind, choices, min, max, pattern, schema } = value_type;
    let kind = match value_type::Kind::try_from(kind).map_err(|error| KeyError::new("type", error))? {
        value_type::Kind::Unspecified => None,
        kind => Some(kind.as_str_name().trim_start_matches("KIND_").to_owned()),
    };
    let [pattern, schema] = [pattern, schema].map(|text| Some(text).filter(|text| !text.is_empty()));
    Ok(RawWatch { kind, choices, min, max, pattern, schema: schema.map(Into::into), ..RawWatch::default() })
}

impl From<Kind> for proto::ValueType {
    fn from(kind: Kind) -> Self {
        use value_type::Kind as Name;
        let plain = |name: Name| Self { kind: name.into(), ..Self::default() };
        let bounded = |name, Bounds { min, max }| Self {
            min: min.map(Finite::get),
            max: max.map(Finite::get),
            ..plain(name)
        };
        match kind {
            Kind::Text => plain(Name::Text),
            Kind::Pattern(pattern) => Self { pattern: pattern.source().to_owned(), ..plain(Name::Text) },
            Kind::Integer(bounds) => bounded(Name::Integer, bounds),
            Kind::Number(bounds) => bounded(Name::Number, bounds),
            Kind::Boolean => plain(Name::Boolean),
            Kind::Choice(choices) => Self { choices, ..plain(Name::Choice) },
            Kind::Json(schema) => Self { schema: schema.source().to_owned(), ..plain(Name::Json) },
        }
    }
}

impl From<WatchConfig> for proto::Watch {
    fn from(config: WatchConfig) -> Self {
        let source = match config.target {
            Target::MainDisplay => None,
            Target::DisplayNumber(number) => Some(Source::DisplayNumber(number)),
            Target::DisplayName(name) => Some(Source::DisplayName(name)),
            Target::Window(window) => Some(Source::Window(window)),
        };
        let detail =
            proto::Detail { image_tokens: config.detail.image_tokens, tiles: Some(config.detail.tiles) };
        Self {
            name: config.name,
            source,
            rect: config.rect.map(Into::into),
            every: config.every.try_into().ok(),
            ask: config.ask,
            r#type: Some(config.kind.into()),
            text_color: config.text_color.map(|rgb| format!("#{}", hex::encode(rgb))).unwrap_or_default(),
            ignore: config.ignore.into_iter().map(Into::into).collect(),
            gate: match config.gate {
                GateMode::Auto => Gate::Auto.into(),
                GateMode::Exact => Gate::Exact.into(),
            },
            settle: config.settle.try_into().ok(),
            max_tokens: config.max_tokens,
            detail: Some(detail),
            paused: config.paused,
            min_confidence: config.min_confidence.map(Finite::get),
        }
    }
}

impl From<WatchStatus> for proto::WatchStatus {
    fn from(status: WatchStatus) -> Self {
        Self {
            watch: Some(WatchConfig::clone(&status.config).into()),
            from_file: status.from_file,
            capture: Some(status.capture.into()),
            checked_at: status.checked_at.map(Into::into),
            reading: status.reading.map(Into::into),
            pending: status.pending,
            error: status.error.map(|error| error.to_string()).unwrap_or_default(),
            counters: Some(status.counters.into()),
        }
    }
}

impl From<WatchCounters> for proto::WatchCounters {
    fn from(counters: WatchCounters) -> Self {
        Self {
            frames: counters.frames,
            gate_passes: counters.gate_passes,
            gate_skips: counters.gate_skips,
            model_readings: counters.served_by_model,
            cache_readings: counters.served_by_cache,
            failures: counters.failures,
            prompt_tokens: counters.prompt_tokens,
            prefilled_tokens: counters.prefilled_tokens,
            tiles: counters.tiles,
            tiles_encoded: counters.tiles_encoded,
            answer_tokens: counters.answer_tokens,
            steps: counters.steps,
        }
    }
}
