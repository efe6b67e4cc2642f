use std::time::Duration;

use crate::model::{DEFAULT_MODEL, EngineKind, ModelChoice};

#[derive(Clone, Debug, PartialEq)]
pub struct InferSettings {
    pub model: ModelChoice,
    /// The default is one for each physical core.
    pub threads: Option<u32>,
    /// The most tokens in a prompt and its answer. The prefix cache lives in the same memory.
    pub context: u32,
    /// For a request that names no limit of its own.
    pub max_tokens: u32,
    /// Turns off the answer, prefix and feature caches, and drafts.
    pub no_cache: bool,
    pub budgets: CacheBudgets,
    /// The share of the time, above 0 and up to 1, that the model may work. Only watches wait for it.
    pub time_budget: Option<f32>,
    /// How long the model stays loaded with no request.
    pub unload_after: Option<Duration>,
}

impl Default for InferSettings {
    fn default() -> Self {
        Self {
            model: ModelChoice { name: DEFAULT_MODEL.to_owned(), quant: None, engine: EngineKind::default() },
            threads: None,
            context: 8192,
            max_tokens: 256,
            no_cache: false,
            budgets: CacheBudgets::default(),
            time_budget: None,
            unload_after: Some(Duration::from_mins(15)),
        }
    }
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheBudgets {
    pub answers: usize,
    pub prefixes: usize,
    pub features: usize,
}

impl Default for CacheBudgets {
    fn default() -> Self {
        Self { answers: 8 << 20, prefixes: 256 << 20, features: 64 << 20 }
    }
}
