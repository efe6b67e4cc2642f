//! Engines compute tensors and nothing else. Tiling, prompts, caches and decoding lie above them.

mod llama;
#[cfg(feature = "mlx")]
mod mlx;
mod positions;

use tokio_util::sync::CancellationToken;

use crate::{
    model::{EngineKind, ModelError, ModelFiles, Token, Vocabulary, Weights},
    picture::Picture,
};

/// One thread owns an engine. After any error its state is unknown, and it must be dropped.
pub trait Engine {
    fn hardware(&self) -> Hardware;

    fn capacity(&self) -> Capacity;

    /// Runs tower and projector on each view, at the size that it has. `None` if cancelled.
    fn encode(
        &mut self,
        views: &[Picture],
        cancel: &CancellationToken,
    ) -> Result<Option<Vec<Features>>, EngineError>;

    /// Appends to several sequences in one pass, and returns each feed's rows of logits. The feeds of
    /// one sequence are neighbours. A prefill, a step and the check of a draft differ only in length.
    fn feed(&mut self, feeds: &[Feed<'_>]) -> Result<Vec<Vec<Logits>>, EngineError>;

    /// A new sequence that is empty, or holds what `from` holds. It shares the attention state of
    /// `from` and goes on apart from it, so this both takes a checkpoint and restores one.
    fn fork(&mut self, from: Option<&Sequence>) -> Result<Sequence, EngineError>;

    fn release(&mut self, sequence: Sequence);

    /// The bytes that all sequences really hold, to check the prefix cache's books against.
    #[cfg(test)]
    fn state_bytes(&mut self) -> usize;
}

/// A handle on a run of tokens in an engine.
#[derive(Debug)]
#[must_use = "a sequence holds memory until it is released"]
pub struct Sequence(usize);

pub struct Feed<'a> {
    pub sequence: &'a Sequence,
    pub tokens: &'a [Token],
    /// Follows the tokens.
    pub view: Option<&'a Features>,
    /// How many of the last positions need logits.
    pub outputs: usize,
}

/// One score for each token of the vocabulary.
pub type Logits = Vec<f32>;

/// A view as the decoder sees it. Plain numbers, so a cached one pins nothing in the engine.
#[derive(Debug, PartialEq)]
pub struct Features {
    /// Soft tokens across and down.
    pub grid: (u32, u32),
    /// One row for each soft token, left to right and then top to bottom.
    pub rows: Vec<f32>,
}

impl Features {
    pub fn tokens(&self) -> usize {
        self.grid.0 as usize * self.grid.1 as usize
    }

    pub fn is_finite(&self) -> bool {
        // With no early exit, this loop uses vector instructions.
        self.rows.iter().fold(true, |finite, value| finite & value.is_finite())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// Tokens in all sequences together, with shared ones counted once.
    pub tokens: usize,
    pub sequences: usize,
    pub grain: Grain,
}

/// How much work a device should get at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grain {
    /// Requests that run together.
    pub batch: usize,
    /// A pass of prefill takes in segments until it has this many tokens. A shorter one costs no
    /// more than a step, and so is not worth a checkpoint.
    pub pass_tokens: usize,
}

impl Grain {
    /// A CPU is already busy with one view, and pays for each token.
    pub const CPU: Self = Self { batch: 1, pass_tokens: 1 };
    pub const GPU: Self = Self { batch: 16, pass_tokens: 256 };
}

/// What a loaded model runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hardware {
    pub engine: EngineKind,
    /// "CPU", or the name of a GPU.
    pub device: String,
    /// The vector instructions in use, such as "AVX2".
    pub cpu_features: Vec<String>,
    pub threads: u32,
    /// Why the model runs on the CPU although this build or machine has a GPU.
    pub fallback: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct EngineOptions {
    pub threads: u32,
    /// Tokens of attention state.
    pub context: u32,
    pub sequences: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EngineError(pub String);

pub fn load(files: &ModelFiles, options: EngineOptions) -> Result<(Box<dyn Engine>, Vocabulary), ModelError> {
    match &files.weights {
        Weights::Gguf { decoder, projector } => {
            let (engine, vocabulary) = llama::load(decoder, projector, &files.facts.images, options)?;
            Ok((Box::new(engine), vocabulary))
        }
        #[cfg(feature = "mlx")]
        Weights::Safetensors { checkpoint, vocabulary, in_f32 } => {
            let vocabulary = llama::load_vocabulary(vocabulary)?;
            Ok((Box::new(mlx::load(checkpoint, *in_f32, options)?), vocabulary))
        }
        #[cfg(not(feature = "mlx"))]
        Weights::Safetensors { .. } => Err(ModelError::Unusable(
            "this build has no MLX engine: use `--engine llama`, or on a Mac run `make install`".to_owned(),
        )),
    }
}

#[cfg(test)]
mod tests;
