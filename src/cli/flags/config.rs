//! The flags that name a config file, and override its model.

use std::{
    io,
    path::{self, Path, PathBuf},
};

use anyhow::{Result, anyhow};
use clap::{Args, builder::NonEmptyStringValueParser};

use super::count::count;
use crate::{config::Config, infer::InferSettings, limits, model::EngineKind, ocr::OcrChoice, os::paths};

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
