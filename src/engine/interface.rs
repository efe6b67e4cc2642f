//! The operations that every engine offers, and their types.

use std::any::Any;

use tokio_util::sync::CancellationToken;

use crate::{
    model::{EngineKind, Token},
    picture::Picture,
};

/// A loaded model, owned by one thread. After any error its state is unknown, and it must be dropped.
pub trait Engine: Any {
    fn hardware(&self) -> Hardware;

    fn capacity(&self) -> Capacity;

    /// Runs the vision tower and the projector on each view, without resizing it.
    fn encode(&mut self, views: &[Picture], cancel: &CancellationToken) -> Encoded;

    /// Appends to several sequences in one forward pass, and returns each feed's rows of logits. Feeds for
    /// the same sequence must be adjacent. This serves prefill, decoding and draft verification alike.
    fn feed(&mut self, feeds: &[Feed<'_>]) -> Result<Vec<Vec<Logits>>, EngineError>;

    /// Creates an empty sequence, or a copy of `from` that shares its KV cache and continues independently.
    /// The prefix cache uses this both to save a state and to restore one.
    fn fork(&mut self, from: Option<&Sequence>) -> Result<Sequence, EngineError>;

    fn release(&mut self, sequence: Sequence);
}

/// A handle on a sequence of tokens, whose KV cache and recurrent state the engine holds.
#[derive(Debug)]
#[must_use = "a sequence holds memory until it is released"]
pub struct Sequence(pub(super) usize);

pub struct Feed<'a> {
    pub sequence: &'a Sequence,
    pub tokens: &'a [Token],
    /// The features of a view that follows the tokens.
    pub view: Option<&'a Features>,
    /// How many of the last positions need logits.
    pub outputs: usize,
}

/// The features of each view, or `None` if encoding was cancelled.
pub type Encoded = Result<Option<Vec<Features>>, EngineError>;

/// One score for each token of the vocabulary.
pub type Logits = Vec<f32>;

/// The embeddings of a view's image tokens. They are in host memory, so caching them holds no device memory.
#[derive(Debug, PartialEq)]
pub struct Features {
    /// The number of image tokens across and down.
    pub grid: (u32, u32),
    /// One embedding for each image token, left to right and then top to bottom.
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
    /// The KV cache's size. A token that several sequences share counts once.
    pub tokens: usize,
    pub sequences: usize,
    pub batch_limits: BatchLimits,
}

/// How much work a device should get at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchLimits {
    /// The most requests that run together.
    pub batch: usize,
    /// A prefill pass takes in segments until it has this many tokens. A shorter pass costs no more than one
    /// decoding step, so its state is not worth caching.
    pub pass_tokens: usize,
}

impl BatchLimits {
    /// Batching gains nothing on a CPU, which one view saturates and whose time grows with each token.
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
    /// The KV cache's size in tokens.
    pub context: u32,
    pub sequences: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EngineError(pub String);
