//! Flags that several commands take.

use std::{
    io,
    path::{self, Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, anyhow};
use clap::{
    Args,
    builder::{NonEmptyStringValueParser, RangedU64ValueParser},
};

use crate::{
    config::Config,
    infer::InferSettings,
    limits::{self, Limit},
    model::EngineKind,
    ocr::OcrChoice,
    os::paths,
    proto::{self, value_type::Kind, watch::Source},
    spec::{GateMode, Task, TypeName, parse_time},
    value::Direction,
};

/// Accepts a number from 1 to the limit.
pub fn count(limit: Limit) -> RangedU64ValueParser<u32> {
    RangedU64ValueParser::new().range(1..=limit.most as u64)
}

#[derive(Args)]
pub struct ConfigFlags {
    /// The config file [default: config.toml in the user's config folder, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
}

impl ConfigFlags {
    /// Where the file is, or would be.
    pub fn path(&self) -> io::Result<PathBuf> {
        self.config.as_ref().map_or_else(paths::config_file, path::absolute)
    }

    pub fn load(&self) -> Result<Config> {
        self.load_from(self.config.as_deref())
    }

    /// Loads a file, and lets the flags override it.
    pub fn load_from(&self, named: Option<&Path>) -> Result<Config> {
        let mut config = Config::load(named)?;
        self.model.apply(&mut config)?;
        Ok(config)
    }
}

#[derive(Args)]
pub struct ModelFlags {
    /// A name on the Hugging Face hub, a folder or a GGUF file [default: LiquidAI/LFM2.5-VL-450M].
    /// The licence of the LFM models allows commercial use only under US$10M of revenue a year
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub model: Option<String>,
    /// Send what must be read to this OpenAI-compatible server, and load no model. The URL ends in /v1,
    /// --model is the server's name for the model, and a key goes in GLANCED_API_KEY
    // Parsed later, because clap would quote a bad URL, password and all.
    #[arg(long, value_name = "URL")]
    remote: Option<String>,
    /// The most requests that the server of --remote has at once [default: 4]
    #[arg(long, value_name = "N", value_parser = count(limits::REMOTE_IN_FLIGHT))]
    in_flight: Option<u32>,
    /// The model's quantisation, such as Q4_K_M [default: Q8_0]
    #[arg(long, value_name = "NAME")]
    quant: Option<String>,
    /// What runs the model [default: mlx for LFM2-VL on Apple silicon, else llama]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    engine: Option<EngineKind>,
    /// Threads for the model [default: one for each physical core]
    #[arg(long, value_name = "N", env = "GLANCED_THREADS", value_parser = count(limits::THREADS))]
    threads: Option<u32>,
    /// The most tokens in an answer, where a watch or question names no limit [default: 256]
    #[arg(long, value_name = "N", value_parser = count(limits::ANSWER_TOKENS))]
    max_tokens: Option<u32>,
    /// Turn off drafts and the answer, prefix and feature caches
    #[arg(long)]
    no_cache: bool,
    /// The OCR models: builtin, or a hub name or folder of PP-OCR models in ONNX [default: builtin]
    #[arg(long, value_name = "NAME", env = "GLANCED_OCR", value_parser = NonEmptyStringValueParser::new())]
    ocr: Option<String>,
    /// Leave every reading to the model
    #[arg(long)]
    no_ocr: bool,
}

impl ModelFlags {
    pub fn apply(&self, Config { infer: settings, ocr, .. }: &mut Config) -> Result<()> {
        if let Some(choice) =
            self.no_ocr.then_some(OcrChoice::Off).or(self.ocr.as_deref().map(OcrChoice::named))
        {
            *ocr = choice;
        }
        let InferSettings { model, remote, .. } = settings;
        if let Some(name) = &self.model {
            model.name.clone_from(name);
            remote.model.clone_from(name);
        }
        if let Some(url) = &self.remote {
            remote.url = Some(url.parse().map_err(|why| anyhow!("--remote {why}"))?);
        }
        remote.in_flight = self.in_flight.unwrap_or(remote.in_flight);
        model.quant = self.quant.clone().or(model.quant.take());
        model.engine = self.engine.unwrap_or(model.engine);
        settings.threads = self.threads.or(settings.threads);
        settings.max_tokens = self.max_tokens.unwrap_or(settings.max_tokens);
        settings.no_cache |= self.no_cache;
        Ok(())
    }
}

/// How a question is put and answered, for `ask` and for watches.
#[derive(Args)]
pub struct AnswerFlags {
    /// Read the answer as a value of this type
    #[arg(long = "type", value_name = "TYPE", ignore_case = true)]
    kind: Option<TypeName>,
    /// Whether the answer is written in the picture [default: follows from the type and the question]
    #[arg(long, value_name = "TASK", ignore_case = true)]
    task: Option<Task>,
    /// The possible answers, with commas between them; implies --type choice
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    choices: Vec<String>,
    /// A smaller number or duration is null
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    min: Option<f64>,
    /// A larger number or duration is null
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max: Option<f64>,
    /// The decimal mark, . or , where the text could have either [default: learnt from the values]
    #[arg(long, value_name = "MARK")]
    decimal: Option<String>,
    /// The way in which a bar grows [default: found in the pixels]
    #[arg(long, value_name = "WAY", ignore_case = true)]
    direction: Option<Direction>,
    /// The colour of a bar's filled part, such as '#00ff00' [default: found in the pixels]
    #[arg(long, value_name = "COLOR")]
    fill_color: Option<String>,
    /// A regular expression that the whole text must match; implies --type text
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Option<String>,
    /// A JSON schema, for several fields at once; implies --type json
    #[arg(long, value_name = "JSON")]
    schema: Option<String>,
    /// From 0 to 1: a value with less confidence is null
    #[arg(long, value_name = "P")]
    pub min_confidence: Option<f64>,
    /// The most tokens in an answer [default: the daemon's]
    #[arg(long, value_name = "N", value_parser = count(limits::ANSWER_TOKENS))]
    pub max_tokens: Option<u32>,
    /// The most tokens that one view of a picture may cost [default: the model's]
    #[arg(long, value_name = "N", value_parser = count(limits::IMAGE_TOKENS))]
    image_tokens: Option<u32>,
    /// Whether a large picture is cut into tiles, or shrunk to one view [default: true]
    #[arg(long, value_name = "BOOL", ignore_case = true)]
    tiles: Option<bool>,
}

impl AnswerFlags {
    /// Flags that name a type replace the old one. The others amend it.
    pub fn value_type(&self, old: Option<proto::ValueType>) -> Option<proto::ValueType> {
        let implied = [
            (!self.choices.is_empty()).then_some(TypeName::Choice),
            self.pattern.as_ref().map(|_| TypeName::Text),
            self.schema.as_ref().map(|_| TypeName::Json),
        ];
        let named = self.kind.or(implied.into_iter().flatten().next()).map(|kind| proto::ValueType {
            kind: Kind::from(kind).into(),
            choices: self.choices.clone(),
            pattern: self.pattern.clone().unwrap_or_default(),
            schema: self.schema.clone().unwrap_or_default(),
            ..proto::ValueType::default()
        });
        // Such flags with no type at all go to the daemon, which names the mistake.
        let base = named.clone().or(old.clone()).unwrap_or_default();
        let amended = proto::ValueType {
            min: self.min.or(base.min),
            max: self.max.or(base.max),
            decimal: self.decimal.clone().unwrap_or(base.decimal),
            direction: self
                .direction
                .map_or(base.direction, |it| proto::value_type::Direction::from(it).into()),
            fill_color: self.fill_color.clone().unwrap_or(base.fill_color),
            ..base
        };
        (named.or(old).is_some() || amended != proto::ValueType::default()).then_some(amended)
    }

    pub fn task(&self, old: i32) -> i32 {
        self.task.map_or(old, |task| proto::Task::from(task).into())
    }

    pub fn detail(&self, old: proto::Detail) -> proto::Detail {
        proto::Detail {
            image_tokens: self.image_tokens.or(old.image_tokens),
            tiles: self.tiles.or(old.tiles),
        }
    }
}

#[derive(Args)]
pub struct WatchName {
    /// The watch's name
    pub name: String,
}

/// The keys of a `[[watch]]`. The daemon checks them.
#[derive(Args)]
pub struct WatchFlags {
    /// The question to ask about the region
    #[arg(long, value_name = "QUESTION")]
    ask: Option<String>,
    /// A part of a window's title or app name
    #[arg(long, value_name = "TEXT", conflicts_with = "display")]
    window: Option<String>,
    /// A display's number or name [default: the main display]
    #[arg(long, value_name = "DISPLAY")]
    display: Option<String>,
    /// The region within the window or display [default: all of it]
    #[arg(long, value_name = "X,Y,W,H", value_parser = rect, allow_hyphen_values = true)]
    rect: Option<proto::Rect>,
    /// The time between looks, such as 500ms [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    every: Option<Duration>,
    /// The colour of the value, such as '#ff0000', where its background moves
    #[arg(long, value_name = "COLOR")]
    text_color: Option<String>,
    /// A box within the region whose changes do not count; may be repeated
    #[arg(long, value_name = "X,Y,W,H", value_parser = rect, allow_hyphen_values = true)]
    ignore: Vec<proto::Rect>,
    /// What counts as a change [default: auto]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    gate: Option<GateMode>,
    /// How long a value must hold before it is reported, such as 300ms [default: 0s]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    settle: Option<Duration>,
    #[command(flatten)]
    answer: AnswerFlags,
}

impl WatchFlags {
    /// Changes the keys that the flags name, and keeps the others.
    pub fn apply(self, old: proto::Watch) -> Result<proto::Watch> {
        let display = self.display.map(Source::DisplayName);
        Ok(proto::Watch {
            source: self.window.map(Source::Window).or(display).or(old.source),
            rect: self.rect.or(old.rect),
            every: self.every.map(TryInto::try_into).transpose()?.or(old.every),
            ask: self.ask.unwrap_or(old.ask),
            task: self.answer.task(old.task),
            r#type: self.answer.value_type(old.r#type),
            min_confidence: self.answer.min_confidence.or(old.min_confidence),
            text_color: self.text_color.unwrap_or(old.text_color),
            ignore: if self.ignore.is_empty() { old.ignore } else { self.ignore },
            gate: self.gate.map_or(old.gate, |gate| proto::watch::Gate::from(gate).into()),
            settle: self.settle.map(TryInto::try_into).transpose()?.or(old.settle),
            max_tokens: self.answer.max_tokens.or(old.max_tokens),
            detail: Some(self.answer.detail(old.detail.unwrap_or_default())),
            ..old
        })
    }
}

/// Takes the brackets and spaces of a rect that was copied from a config file, too.
fn rect(text: &str) -> Result<proto::Rect, &'static str> {
    let list = format!("[{}]", text.trim().trim_matches(['[', ']']));
    let (x, y, width, height) = serde_json::from_str(&list).map_err(|_| "expected x,y,width,height")?;
    Ok(proto::Rect { x, y, width, height })
}
