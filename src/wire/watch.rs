//! A watch and its status, to and from their messages. A client's watch gets the config file's checks.

use std::time::Duration;

use clap::ValueEnum;

use crate::{
    events::{WatchCounters, WatchStatus},
    picture::Rect,
    proto::{
        self, value_type,
        watch::{self, Gate, Source},
    },
    spec::{Focus, GateMode, KeyError, RectKey, Target, Task, TypeKeys, TypeName, WatchKeys, WatchSpec},
    value::{Bar, Direction, Finite, Kind, Numeric},
};

impl TryFrom<proto::Watch> for WatchSpec {
    type Error = KeyError;

    fn try_from(watch: proto::Watch) -> Result<Self, KeyError> {
        let numbers = |rect: proto::Rect| Rect::from(rect).numbers().to_vec();
        let rect = match (watch.rect, watch.auto_rect) {
            (Some(_), true) => return Err(KeyError::new("rect", "give it or `auto_rect`, not both")),
            (rect, is_auto) => rect.map(numbers).map(RectKey::Numbers).or(is_auto.then_some(RectKey::Auto)),
        };
        let time = |key, time: Option<prost_types::Duration>| {
            time.map(Duration::try_from).transpose().map_err(|error| KeyError::new(key, error))
        };
        let TypeKeys { name: kind, choices, min, max, decimal, direction, fill_color, pattern, schema } =
            watch.r#type.unwrap_or_default().try_into()?;
        let detail = watch.detail.unwrap_or_default();
        let keys = WatchKeys {
            name: watch.name,
            rect,
            every: time("every", watch.every)?,
            ask: watch.ask,
            task: proto::Task::named(watch.task)?,
            kind,
            choices,
            min,
            max,
            decimal,
            direction,
            fill_color,
            pattern,
            schema,
            min_confidence: watch.min_confidence,
            text_color: non_empty(watch.text_color),
            ignore: watch.ignore.into_iter().map(numbers).collect(),
            gate: match Gate::try_from(watch.gate).map_err(|error| KeyError::new("gate", error))? {
                Gate::Unspecified | Gate::Auto => None,
                Gate::Exact => Some(GateMode::Exact),
            },
            focus: match watch::Focus::try_from(watch.focus).map_err(|error| KeyError::new("focus", error))? {
                watch::Focus::Unspecified | watch::Focus::All => None,
                watch::Focus::Changes => Some(Focus::Changes),
            },
            settle: time("settle", watch.settle)?,
            max_tokens: watch.max_tokens,
            image_tokens: detail.image_tokens,
            tiles: detail.tiles,
            paused: watch.paused,
            ..Source::keys(watch.source)
        };
        keys.resolve()
    }
}

impl TryFrom<proto::ValueType> for TypeKeys {
    type Error = KeyError;

    fn try_from(keys: proto::ValueType) -> Result<Self, KeyError> {
        let proto::ValueType { kind, choices, min, max, decimal, direction, fill_color, pattern, schema } =
            keys;
        let named =
            value_type::Direction::try_from(direction).map_err(|error| KeyError::new("direction", error))?;
        let direction =
            Direction::value_variants().iter().copied().find(|&direction| named == direction.into());
        let [decimal, fill_color, pattern, schema] = [decimal, fill_color, pattern, schema].map(non_empty);
        let kind = value_type::Kind::try_from(kind).map_err(|error| KeyError::new("type", error))?;
        let name = TypeName::value_variants().iter().copied().find(|&name| kind == name.into());
        Ok(Self {
            name,
            choices,
            min,
            max,
            decimal,
            direction,
            fill_color,
            pattern,
            schema: schema.map(Into::into),
        })
    }
}

impl TryFrom<proto::ValueType> for Kind {
    type Error = KeyError;

    fn try_from(value_type: proto::ValueType) -> Result<Self, KeyError> {
        TypeKeys::try_from(value_type)?.resolve()
    }
}

fn color(rgb: Option<[u8; 3]>) -> String {
    rgb.map(|rgb| format!("#{}", hex::encode(rgb))).unwrap_or_default()
}

impl From<Direction> for value_type::Direction {
    fn from(direction: Direction) -> Self {
        match direction {
            Direction::Right => Self::Right,
            Direction::Left => Self::Left,
            Direction::Up => Self::Up,
            Direction::Down => Self::Down,
        }
    }
}

fn non_empty(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

impl proto::Task {
    /// The task that a message's field names, if it names one.
    pub(crate) fn named(field: i32) -> Result<Option<Task>, KeyError> {
        Ok(match Self::try_from(field).map_err(|error| KeyError::new("task", error))? {
            Self::Unspecified => None,
            Self::Read => Some(Task::Read),
            Self::Answer => Some(Task::Answer),
        })
    }
}

impl From<Task> for proto::Task {
    fn from(task: Task) -> Self {
        match task {
            Task::Read => Self::Read,
            Task::Answer => Self::Answer,
        }
    }
}

impl From<GateMode> for Gate {
    fn from(gate: GateMode) -> Self {
        match gate {
            GateMode::Auto => Self::Auto,
            GateMode::Exact => Self::Exact,
        }
    }
}

impl From<Focus> for watch::Focus {
    fn from(focus: Focus) -> Self {
        match focus {
            Focus::All => Self::All,
            Focus::Changes => Self::Changes,
        }
    }
}

impl From<TypeName> for value_type::Kind {
    fn from(name: TypeName) -> Self {
        match name {
            TypeName::Text => Self::Text,
            TypeName::Integer => Self::Integer,
            TypeName::Number => Self::Number,
            TypeName::Duration => Self::Duration,
            TypeName::Bar => Self::Bar,
            TypeName::Boolean => Self::Boolean,
            TypeName::Choice => Self::Choice,
            TypeName::Json => Self::Json,
        }
    }
}

impl From<Kind> for proto::ValueType {
    fn from(kind: Kind) -> Self {
        use value_type::Kind as Name;
        let plain = |name: Name| Self { kind: name.into(), ..Self::default() };
        let bounded = |name, Numeric { min, max, decimal }| Self {
            decimal: decimal.map(|mark| mark.as_char().into()).unwrap_or_default(),
            min: min.map(Finite::get),
            max: max.map(Finite::get),
            ..plain(name)
        };
        match kind {
            Kind::Text => plain(Name::Text),
            Kind::Pattern(pattern) => Self { pattern: pattern.source().to_owned(), ..plain(Name::Text) },
            Kind::Integer(bounds) => bounded(Name::Integer, bounds),
            Kind::Number(bounds) => bounded(Name::Number, bounds),
            Kind::Duration(bounds) => bounded(Name::Duration, bounds),
            Kind::Bar(Bar { direction, fill_color }) => Self {
                direction: direction.map_or(value_type::Direction::Unspecified, Into::into).into(),
                fill_color: color(fill_color),
                ..plain(Name::Bar)
            },
            Kind::Boolean => plain(Name::Boolean),
            Kind::Choice(choices) => Self { choices, ..plain(Name::Choice) },
            Kind::Json(schema) => Self { schema: schema.source().to_owned(), ..plain(Name::Json) },
        }
    }
}

impl From<&WatchSpec> for proto::Watch {
    fn from(spec: &WatchSpec) -> Self {
        let spec = spec.clone();
        let source = match spec.target {
            Target::MainDisplay => None,
            Target::DisplayNumber(number) => Some(Source::DisplayNumber(number)),
            Target::DisplayName(name) => Some(Source::DisplayName(name)),
            Target::Window(window) => Some(Source::Window(window)),
            Target::Video(video) => Some(Source::Video(video.to_string())),
        };
        let detail = proto::Detail { image_tokens: spec.detail.image_tokens, tiles: Some(spec.detail.tiles) };
        Self {
            name: spec.name,
            source,
            rect: spec.rect.map(Into::into),
            auto_rect: spec.finds_rect,
            focus: watch::Focus::from(spec.focus).into(),
            every: spec.every.try_into().ok(),
            ask: spec.question.text,
            task: spec.named_task.map_or(proto::Task::Unspecified, Into::into).into(),
            r#type: Some(spec.question.kind.into()),
            text_color: color(spec.text_color),
            ignore: spec.ignore.into_iter().map(Into::into).collect(),
            gate: Gate::from(spec.gate).into(),
            settle: spec.settle.try_into().ok(),
            max_tokens: spec.max_tokens,
            detail: Some(detail),
            paused: spec.paused,
            min_confidence: spec.question.min_confidence.map(Finite::get),
        }
    }
}

impl From<WatchStatus> for proto::WatchStatus {
    fn from(status: WatchStatus) -> Self {
        Self {
            watch: Some((&*status.spec).into()),
            task: proto::Task::from(status.spec.question.task).into(),
            from_file: status.from_file,
            capture: Some(status.capture.into()),
            checked_at: status.checked_at.map(Into::into),
            reading: status.reading.map(Into::into),
            pending: status.pending,
            why_null: status.absence.map(|why| why.to_string()).unwrap_or_default(),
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
            ocr_readings: counters.served_by_ocr,
            pixel_readings: counters.served_by_pixels,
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
