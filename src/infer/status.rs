use super::InferError;
use crate::model::LoadProgress;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelState {
    /// The next request loads it.
    Unloaded,
    Loading(LoadProgress),
    Ready(Hardware),
    /// Loading failed, or the engine did. The next request tries again.
    Failed(InferError),
}

/// What a loaded model runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hardware {
    /// "CPU", or the name of a GPU.
    pub device: String,
    /// The vector instructions in use, such as "AVX2".
    pub cpu_features: Vec<String>,
    pub threads: u32,
}

/// Totals since the daemon started, apart from the `_bytes` and `queued`, which are current.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub answer_hits: u64,
    pub answer_misses: u64,
    /// Requests that joined an equal one in flight.
    pub answers_shared: u64,
    pub answer_bytes: u64,
    pub tokens_prefilled: u64,
    /// Prompt tokens that a checkpoint spared.
    pub tokens_restored: u64,
    pub prefix_bytes: u64,
    /// Attention state held by checkpoints and running requests together.
    pub attention_bytes: u64,
    pub tiles_encoded: u64,
    /// Tiles that came from the feature cache, or lay within a restored prefix.
    pub tiles_reused: u64,
    pub feature_bytes: u64,
    pub answer_tokens: u64,
    pub steps: u64,
    pub tokens_forced: u64,
    pub tokens_drafted: u64,
    pub drafts_accepted: u64,
    /// Requests dropped because nobody awaited them.
    pub cancelled: u64,
    pub queued: u64,
    pub model_micros: u64,
}
