//! Models: where their files come from, and how each family wants its prompts and pictures.

mod checkpoint;
mod facts;
mod family;
mod files;
#[cfg(test)]
mod fuzz;
pub mod gguf;
mod hub;
mod import;
mod message;
mod prompt;
mod task;
mod template;
mod view;
mod vocabulary;

use std::fmt;

pub use self::checkpoint::Checkpoint;
#[cfg(feature = "mlx")]
pub use self::checkpoint::{Config as CheckpointConfig, Layer, config::Quantisation};
pub use self::facts::{Facts, ImageFacts, Lfm2Images, perceptron_modules};
pub use self::files::{ModelFiles, Weights, resolve};
pub use self::message::{Message, Part, Role};
pub use self::prompt::{PromptError, PromptStyle, Prompter, Segment};
pub use self::task::{Look, Task};
pub use self::view::{Framing, View};
pub use self::vocabulary::{Token, TokenKind, Vocabulary};

pub const DEFAULT_MODEL: &str = "LiquidAI/LFM2.5-VL-450M";
/// Small and openly licensed: what `demo` uses when the hub refuses the default.
pub const FALLBACK_MODEL: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";

/// A model as the user chose it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModelChoice {
    /// A hub name, a folder or a GGUF file.
    pub name: String,
    /// Such as `Q4_K_M`, in any letter case. The default is `Q8_0`.
    pub quant: Option<String>,
    pub engine: EngineKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum EngineKind {
    Llama,
    Mlx,
    /// Nobody chose: MLX for the models that it runs, and llama.cpp for the others.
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

/// How finely a request's pictures are shown to the model. Part of every key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Detail {
    /// The most soft tokens that one view may cost; by default the checkpoint's own figure.
    pub image_tokens: Option<u32>,
    /// Whether a large picture is cut into tiles, or shrunk to one view.
    pub tiles: bool,
}

impl Default for Detail {
    fn default() -> Self {
        Self { image_tokens: None, tiles: true }
    }
}

/// A step of getting a model ready, for status lines and progress bars.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadProgress {
    /// Such as "downloading model.safetensors".
    pub step: String,
    pub done_bytes: u64,
    /// Zero where the step has no known size.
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
