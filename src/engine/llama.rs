//! The engine on llama.cpp. Its submodules are the safe wrappers round the C interface.

mod backend;
mod context;
mod cpu;
mod ggml;
mod model;
mod threads;
mod tower;

use std::{path::Path, rc::Rc, sync::Arc};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::{
    context::{BatchEntry, Context, Input},
    model::Model,
    threads::Threads,
    tower::Tower,
};
use super::{
    BatchLimits, Capacity, Encoded, Engine, EngineError, EngineOptions, Feed, Hardware, Logits, Sequence,
};
use crate::{
    model::{EngineKind, ImageFacts, ModelError, Vocabulary},
    picture::Picture,
};

pub struct Llama {
    context: Context,
    tower: Tower,
    hardware: Hardware,
    on_gpu: bool,
    /// For each sequence id in use, the position of its next token.
    positions: Vec<Option<i32>>,
}

pub fn load(
    decoder: &Path,
    projector: &Path,
    images: &ImageFacts,
    options: EngineOptions,
) -> Result<(Llama, Vocabulary), ModelError> {
    backend::start();
    let gpu = backend::gpu_name();
    // ggml's Vulkan back end sets a device up at its first use, without a lock.
    static LOADING: Mutex<()> = Mutex::new(());
    let _alone = gpu.is_some().then(|| LOADING.lock());
    let model = Arc::new(Model::load(decoder, false)?);
    // Beside a GPU, the CPU only looks up embeddings, and more threads would spin for nothing.
    let count = if gpu.is_some() { 1 } else { options.threads };
    // Qwen3.5's delta nets are costly too, and only ggml's own pool can share them out.
    let has_executor = gpu.is_none() && !matches!(images, ImageFacts::Qwen { .. });
    let threads =
        Rc::new(Threads::start(count, has_executor).map_err(|error| ModelError::Unavailable(error.0))?);
    let engine = Llama {
        context: Context::new(model.clone(), options, threads.clone())?,
        tower: Tower::load(projector, model.clone(), images, threads)?,
        on_gpu: gpu.is_some(),
        hardware: Hardware {
            engine: EngineKind::Llama,
            device: gpu.unwrap_or_else(|| "CPU".to_owned()),
            cpu_features: backend::cpu_features(),
            threads: count,
            fallback: backend::fallback(),
        },
        positions: vec![None; options.sequences as usize],
    };
    Ok((engine, model.vocabulary()))
}

/// Loads only the tokenizer, for the MLX engine. The file needs no tensors, and no device is set up.
#[cfg(feature = "mlx")]
pub fn load_vocabulary(path: &Path) -> Result<Vocabulary, ModelError> {
    backend::capture_log();
    Ok(Arc::new(Model::load(path, true)?).vocabulary())
}

impl Llama {
    /// Appends a feed's inputs to `entries` with their positions, and advances its sequence's position.
    fn append_entries<'a>(&mut self, feed: &Feed<'a>, entries: &mut Vec<BatchEntry<'a>>) {
        let sequence = feed.sequence.0;
        let mut next = self.positions[sequence].unwrap_or(0);
        let mut push =
            |input, position| entries.push(BatchEntry { sequence, input, position, output: false });
        for &token in feed.tokens {
            push(Input::Token(token), [next; 4]);
            next += 1;
        }
        if let Some(view) = feed.view {
            let (columns, rows) = (view.grid.0 as i32, view.grid.1 as i32);
            let spatial = self.tower.has_spatial_positions();
            for (index, row) in (0..).zip(view.rows.chunks_exact(view.rows.len() / view.tokens())) {
                // In M-RoPE, a picture's tokens share one time position and differ in row and column.
                let position = match spatial {
                    true => [next, next + index / columns, next + index % columns, 0],
                    false => [next + index; 4],
                };
                push(Input::Embedding(row), position);
            }
            next += if spatial { columns.max(rows) } else { columns * rows };
        }
        self.positions[sequence] = Some(next);
        entries.iter_mut().rev().take(feed.outputs).for_each(|entry| entry.output = true);
    }
}

impl Engine for Llama {
    fn hardware(&self) -> Hardware {
        self.hardware.clone()
    }

    fn capacity(&self) -> Capacity {
        let batch_limits = if self.on_gpu { BatchLimits::GPU } else { BatchLimits::CPU };
        Capacity { tokens: self.context.cells(), sequences: self.positions.len(), batch_limits }
    }

    fn encode(&mut self, views: &[Picture], cancel: &CancellationToken) -> Encoded {
        self.tower.encode(views, cancel)
    }

    fn feed(&mut self, feeds: &[Feed<'_>]) -> Result<Vec<Vec<Logits>>, EngineError> {
        let mut entries = Vec::new();
        for feed in feeds {
            self.append_entries(feed, &mut entries);
        }
        // llama.cpp keeps one CUDA graph for passes with logits and one for those without, and needs two
        // equal passes to record either again. So a prompt's last token runs alone, like a decoding step.
        if self.on_gpu && feeds.iter().all(|feed| feed.outputs <= 1) {
            let without_logits: Vec<_> = entries.extract_if(.., |entry| !entry.output).collect();
            self.context.decode(&without_logits)?;
        }
        let mut logits = self.context.decode(&entries)?.into_iter();
        Ok(feeds.iter().map(|feed| logits.by_ref().take(feed.outputs).collect()).collect())
    }

    fn fork(&mut self, from: Option<&Sequence>) -> Result<Sequence, EngineError> {
        let id = self.positions.iter().position(Option::is_none);
        let id = id.ok_or_else(|| EngineError("every sequence is in use".to_owned()))?;
        self.positions[id] = from.map_or(Some(0), |from| self.positions[from.0]);
        if let Some(from) = from {
            self.context.share(from.0, id);
        }
        Ok(Sequence(id))
    }

    fn release(&mut self, sequence: Sequence) {
        self.context.clear(sequence.0);
        self.positions[sequence.0] = None;
    }
}
