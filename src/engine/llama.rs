//! The engine on llama.cpp. Its submodules are the safe wrappers round the C interface.

mod backend;
mod context;
mod model;
mod tower;

use std::{path::Path, sync::Arc};

use tokio_util::sync::CancellationToken;

use self::{
    context::{Context, Entry, Input},
    model::Model,
    tower::Tower,
};
use super::{Capacity, Engine, EngineError, EngineOptions, Features, Feed, Hardware, Logits, Sequence};
use crate::{
    model::{EngineKind, ImageFacts, ModelError, Vocabulary},
    picture::Picture,
};

/// A CPU is already busy with one view, so it gains nothing from company.
const CPU_BATCH: usize = 1;
const GPU_BATCH: usize = 16;
const CPU_PASS_TOKENS: u32 = 512;
const GPU_PASS_TOKENS: u32 = 2048;

pub struct Llama {
    context: Context,
    tower: Tower,
    hardware: Hardware,
    batch: usize,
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
    let model = Arc::new(Model::load(decoder)?);
    let (batch, pass_tokens) =
        if gpu.is_some() { (GPU_BATCH, GPU_PASS_TOKENS) } else { (CPU_BATCH, CPU_PASS_TOKENS) };
    let engine = Llama {
        context: Context::new(model.clone(), options, pass_tokens, gpu.is_some())?,
        tower: Tower::load(projector, model.clone(), images, options.threads, gpu.is_some())?,
        hardware: Hardware {
            engine: EngineKind::Llama,
            device: gpu.unwrap_or_else(|| "CPU".to_owned()),
            cpu_features: backend::cpu_features(),
            threads: options.threads,
            fallback: None,
        },
        batch,
        positions: vec![None; options.sequences as usize],
    };
    Ok((engine, model.vocabulary()))
}

/// For the other engine, from a GGUF file that needs no tensors.
#[cfg(feature = "mlx")]
pub fn load_vocabulary(path: &Path) -> Result<Vocabulary, ModelError> {
    backend::start();
    Ok(Arc::new(Model::load_vocabulary(path)?).vocabulary())
}

impl Llama {
    /// Lists a feed's inputs with their positions, and moves its sequence's position past them.
    fn place<'a>(&mut self, feed: &Feed<'a>, entries: &mut Vec<Entry<'a>>) {
        let sequence = feed.sequence.0;
        let mut next = self.positions[sequence].unwrap_or(0);
        let mut push = |input, position| entries.push(Entry { sequence, input, position, output: false });
        for &token in feed.tokens {
            push(Input::Token(token), [next; 4]);
            next += 1;
        }
        if let Some(view) = feed.view {
            let (columns, rows) = (view.grid.0 as i32, view.grid.1 as i32);
            let spatial = self.tower.has_spatial_positions();
            for (index, row) in (0..).zip(view.rows.chunks_exact(view.rows.len() / view.tokens())) {
                // M-RoPE gives all of a picture one time, and each token its row and column.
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
        Capacity { tokens: self.context.cells(), sequences: self.positions.len(), batch: self.batch }
    }

    fn encode(
        &mut self,
        views: &[Picture],
        cancel: &CancellationToken,
    ) -> Result<Option<Vec<Features>>, EngineError> {
        views.iter().map(|view| self.tower.encode(view, cancel)).collect()
    }

    fn feed(&mut self, feeds: &[Feed<'_>]) -> Result<Vec<Vec<Logits>>, EngineError> {
        let mut entries = Vec::new();
        for feed in feeds {
            self.place(feed, &mut entries);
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

    #[cfg(test)]
    fn state_bytes(&mut self) -> usize {
        self.context.state_bytes()
    }
}
