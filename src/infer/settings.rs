use std::{path::PathBuf, time::Duration};

use serde_json::{Map, Value};

use super::BaseUrl;
use crate::{
    digest::Digest,
    engine::BatchLimits,
    model::{DEFAULT_MODEL, EngineKind, ModelChoice},
};

#[derive(Clone, Debug, PartialEq)]
pub struct InferSettings {
    pub model: ModelChoice,
    /// The default is one for each physical core.
    pub threads: Option<u32>,
    /// The default suits the device. Tests run each device's batch limits on the other.
    pub batch_limits: Option<BatchLimits>,
    /// The most tokens in a prompt and its answer. The prefix cache lives in the same memory.
    pub context: u32,
    /// For a request that names no limit of its own.
    pub max_tokens: u32,
    /// Turns off the answer, prefix and feature caches, and drafts.
    pub no_cache: bool,
    pub budgets: CacheBudgets,
    /// The share of the time, above 0 and up to 1, that the model may work. Only watches wait for it.
    pub time_budget: Option<f32>,
    /// How long the model stays loaded with no work.
    pub unload_after: Option<Duration>,
    pub remote: Box<RemoteSettings>,
}

impl InferSettings {
    pub fn model_name(&self) -> &str {
        if self.remote.url.is_some() { &self.remote.model } else { &self.model.name }
    }

    /// The model that this process runs. `None` while a server answers.
    pub(super) fn local_model(&self) -> Option<&ModelChoice> {
        self.remote.url.is_none().then_some(&self.model)
    }

    /// Whether a model that was loaded with `other` can go on as it is.
    pub fn loads_like(&self, other: &Self) -> bool {
        self.local_model() == other.local_model()
            && (self.threads, self.batch_limits, self.context)
                == (other.threads, other.batch_limits, other.context)
    }

    /// Stands for every setting that can change the answer to a query.
    pub(super) fn answer_source(&self) -> Digest {
        match &self.remote.url {
            Some(url) => Digest::of(&(url, &self.remote.model, &self.remote.extra)),
            None => Digest::of(&(&self.model, self.context)),
        }
    }
}

impl Default for InferSettings {
    fn default() -> Self {
        Self {
            model: ModelChoice { name: DEFAULT_MODEL.to_owned(), quant: None, engine: EngineKind::default() },
            threads: None,
            batch_limits: None,
            context: 8192,
            max_tokens: 256,
            no_cache: false,
            budgets: CacheBudgets::default(),
            time_budget: None,
            unload_after: Some(Duration::from_mins(15)),
            remote: Box::default(),
        }
    }
}

/// An OpenAI-compatible server, which answers in place of a local model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RemoteSettings {
    /// Without one, the model is local and the other fields wait for `--remote`.
    pub url: Option<BaseUrl>,
    /// The model's name as it was typed, and never made a path.
    pub model: String,
    /// The most requests that the server has at once.
    pub in_flight: u32,
    /// The longest wait for the first word of an answer, and for each further one.
    pub timeout: Duration,
    /// Tries after the first.
    pub retries: u32,
    /// For a service, which has no environment to take the key from.
    pub key_file: Option<PathBuf>,
    /// More fields for each request.
    pub extra: Map<String, Value>,
}

impl Default for RemoteSettings {
    fn default() -> Self {
        Self {
            url: None,
            model: DEFAULT_MODEL.to_owned(),
            in_flight: 4,
            timeout: Duration::from_secs(120),
            retries: 3,
            key_file: None,
            extra: Map::new(),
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
