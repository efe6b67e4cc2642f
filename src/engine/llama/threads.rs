//! The threads on which a model's work runs.

use super::{cpu::Pool, ggml::ThreadPool};
use crate::engine::EngineError;

pub struct Threads {
    pub ggml: ThreadPool,
    /// Runs the costly nodes. With it, ggml's pool has no threads but the caller.
    pub executor: Option<Pool>,
}

impl Threads {
    pub fn start(count: u32, has_executor: bool) -> Result<Self, EngineError> {
        let executor = has_executor.then(|| Pool::start(count)).transpose()?;
        Ok(Self { ggml: ThreadPool::start(if has_executor { 1 } else { count })?, executor })
    }
}
