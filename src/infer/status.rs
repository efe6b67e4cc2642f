use std::{path::PathBuf, sync::Arc};

use parking_lot::Mutex;

use super::{Hardware, InferError};
use crate::model::LoadProgress;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelState {
    /// The next request loads it.
    Unloaded,
    Loading(LoadProgress),
    Ready {
        hardware: Hardware,
        files: Vec<PathBuf>,
    },
    /// A server runs it, and answered when it was last asked.
    Remote,
    /// Loading failed, or the engine or the server did. The next request tries again.
    Failed(InferError),
}

/// Totals since the daemon started, apart from the `_bytes`, `queued` and `over_budget`, which are current.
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
    /// Calls on the engine, each of which may serve several requests.
    pub passes: u64,
    pub tokens_forced: u64,
    pub tokens_drafted: u64,
    pub drafts_accepted: u64,
    pub second_looks: u64,
    /// Requests sent to a server once more.
    pub retries: u64,
    /// Requests dropped because nobody awaited them.
    pub cancelled: u64,
    pub queued: u64,
    pub model_micros: u64,
    /// Whether a watch is waiting for the budget of model time.
    pub over_budget: bool,
}

/// The counters, shared by the threads that add to them.
#[derive(Clone, Default)]
pub(super) struct Tally(Arc<Mutex<Counters>>);

impl Tally {
    pub fn update(&self, change: impl FnOnce(&mut Counters)) {
        change(&mut self.0.lock());
    }

    pub fn read(&self) -> Counters {
        *self.0.lock()
    }
}
