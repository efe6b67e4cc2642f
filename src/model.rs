//! Finds a model's files, and builds the prompts and image inputs that its family expects.

mod checkpoint;
mod disk;
mod facts;
mod family;
mod files;
#[cfg(test)]
mod fuzz;
pub mod gguf;
mod hub;
mod image_facts;
mod import;
mod load_context;
mod message;
mod prompt;
mod recipe;
mod template;
mod view;
mod vocabulary;

use std::{fmt, io, path::Path};

pub use self::checkpoint::Checkpoint;
#[cfg(feature = "mlx")]
pub use self::checkpoint::{CheckpointConfig, Layer, config::Quantisation};
pub use self::facts::{Facts, mlp_modules};
pub use self::files::{ModelFiles, Weights, download, resolve};
pub use self::hub::is_name as is_hub_name;
pub use self::image_facts::{ImageFacts, Lfm2Images};
pub use self::message::{Message, Part, Role};
pub use self::prompt::{PromptError, PromptStyle, Prompter, Segment, length};
pub use self::recipe::{Attempt, Prefill, second_view};
pub use self::view::{Framing, View};
pub use self::vocabulary::{Token, TokenKind, Vocabulary};

pub const DEFAULT_MODEL: &str = "LiquidAI/LFM2.5-VL-450M";
/// A small, openly licensed model, which `demo` uses when the hub refuses the default one.
pub const FALLBACK_MODEL: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";

/// A model as the user chose it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModelChoice {
    /// A hub name, a folder or a GGUF file.
    pub name: String,
    /// The quantisation, such as `Q4_K_M`, in any letter case. The default is `Q8_0`.
    pub quant: Option<String>,
    pub engine: EngineKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum EngineKind {
    Llama,
    Mlx,
    /// The user named no engine, so MLX runs the models that it supports and llama.cpp the others.
    #[value(skip)]
    PreferMlx,
}

impl Default for EngineKind {
    fn default() -> Self {
        if cfg!(all(feature = "mlx", target_os = "macos", target_arch = "aarch64")) {
            Self::PreferMlx
        } else {
            Self::Llama
        }
    }
}

impl fmt::Display for EngineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Llama => "llama",
            Self::Mlx | Self::PreferMlx => "mlx",
        })
    }
}

/// A step of getting a model ready, for status lines and progress bars.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadProgress {
    /// What is being done, such as "downloading model.safetensors".
    pub step: String,
    pub done_bytes: u64,
    /// This is zero if the step's size is unknown.
    pub total_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// The hub answered, and will not serve this model: it is gated, private or unknown.
    #[error("{0}")]
    Refused(String),
    /// The network or the disk failed, and a later try may work.
    #[error("{0}")]
    Unavailable(String),
    /// The files are there, but are incomplete, corrupt or of an unsupported kind.
    #[error("{0}")]
    Unusable(String),
}

impl ModelError {
    fn unusable<E: fmt::Display>(path: &Path) -> impl Fn(E) -> Self {
        move |problem| Self::Unusable(format!("cannot use {}: {problem:#}", path.display()))
    }

    fn disk(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Unavailable(format!("{}: {error}", path.display()))
    }
}
