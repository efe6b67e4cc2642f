//! The engine on MLX: LFM2-VL's tower, projector and decoder, written here.
//!
//! Arrays keep the checkpoint's dtype. Only the `Result` forms of mlx-rs are used: its operators,
//! `index` and `as_slice` panic on an error.

mod activation;
mod arrays;
mod decoder;
mod kv_cache;
mod layers;
mod projector;
mod runtime;
mod tensors;
#[cfg(test)]
mod tests;
mod tower;

use std::{collections::HashMap, rc::Rc};

use mlx_rs::{Array, error::Exception, transforms};
use tokio_util::sync::CancellationToken;

use self::{
    decoder::{ActiveSequence, Decoder},
    kv_cache::{KvCache, KvSpan},
    projector::Projector,
    runtime::{Runtime, with_autorelease_pool},
    tensors::Tensors,
    tower::Tower,
};
use super::{
    BatchLimits, Capacity, Encoded, Engine, EngineError, EngineOptions, Features, Feed, Hardware, Logits,
    Sequence,
};
use crate::{
    model::{Checkpoint, EngineKind, ModelError},
    picture::Picture,
};

type Result<T, E = Exception> = std::result::Result<T, E>;

/// The most pixels in one batch: four tiles. More would only take memory and delay a cancellation.
const PIXELS_PER_PASS: usize = 4 * 512 * 512;

pub struct Mlx {
    tower: Tower,
    projector: Projector,
    decoder: Decoder,
    kv_cache: KvCache,
    /// Each sequence's state, which is `None` until the sequence is first fed.
    sequences: HashMap<usize, Option<SequenceState>>,
    forks: usize,
    options: EngineOptions,
    /// This field is last, so that it is dropped after every array.
    runtime: Runtime,
}

struct SequenceState {
    attention: KvSpan,
    /// Each conv layer's last inputs.
    recurrent: Rc<Vec<Array>>,
}

/// Loads a checkpoint. `in_f32` converts the weights to f32, whatever type the checkpoint has.
pub fn load(checkpoint: &Checkpoint, in_f32: bool, options: EngineOptions) -> Result<Mlx, ModelError> {
    with_autorelease_pool(|| Mlx::new(checkpoint, in_f32, options)).map_err(|error| {
        ModelError::Unusable(format!(
            "MLX cannot load {}: {}; try `--engine llama`",
            checkpoint.folder.display(),
            error.what()
        ))
    })
}

impl Mlx {
    fn new(checkpoint: &Checkpoint, in_f32: bool, options: EngineOptions) -> Result<Self> {
        let runtime = Runtime::start()?;
        let config = &checkpoint.config;
        let tensors = &mut Tensors::read(checkpoint, in_f32)?;
        Ok(Self {
            tower: Tower::load(tensors, config)?,
            projector: Projector::load(tensors, config)?,
            decoder: Decoder::load(tensors, config)?,
            kv_cache: KvCache::new(config, tensors.dtype()),
            sequences: HashMap::new(),
            forks: 0,
            options,
            runtime,
        })
    }

    fn encode_views(
        &mut self,
        views: &[Picture],
        cancel: &CancellationToken,
    ) -> Result<Option<Vec<Features>>> {
        let mut order: Vec<_> = views.iter().enumerate().collect();
        order.sort_by_key(|(_, view)| view.size());
        let mut encoded = Vec::new();
        for alike in order.chunk_by(|(_, one), (_, other)| one.size() == other.size()) {
            let pixels = alike.first().map_or(0, |(_, view)| view.rgb().len() / 3);
            for pass in alike.chunks((PIXELS_PER_PASS / pixels.max(1)).max(1)) {
                let (indices, views): (Vec<_>, Vec<_>) = pass.iter().copied().unzip();
                let Some(patches) = self.tower.run(&views, cancel)? else { return Ok(None) };
                let tokens = self.projector.run(&patches)?;
                let [_, rows, columns, _] = arrays::shape(&tokens)?;
                let grid = (columns as u32, rows as u32);
                let numbers = arrays::read_rows(&tokens)?;
                encoded
                    .extend(indices.into_iter().zip(numbers.into_iter().map(|rows| Features { grid, rows })));
            }
        }
        encoded.sort_by_key(|(place, _)| *place);
        Ok(Some(encoded.into_iter().map(|(_, features)| features).collect()))
    }

    fn feed_sequences(&mut self, feeds: &[Feed<'_>]) -> Result<Vec<Vec<Logits>>> {
        let (mut inputs, mut batch, mut wanted, mut end) = (Vec::new(), Vec::new(), Vec::new(), 0);
        let mut fed = Vec::new();
        for same_sequence in feeds.chunk_by(|a, b| a.sequence.0 == b.sequence.0) {
            let (sequence, start) = (same_sequence[0].sequence.0, end);
            for feed in same_sequence {
                let length = feed.tokens.len() + feed.view.map_or(0, Features::tokens);
                if feed.outputs > length {
                    return Err(Exception::custom("a feed asks for more logits than it has positions"));
                }
                if length > 0 {
                    inputs.extend(self.decoder.embed(feed.tokens, feed.view)?);
                    end += arrays::count(length)?;
                    wanted.extend(end - arrays::count(feed.outputs)?..end);
                }
            }
            let rows = start..end;
            if rows.is_empty() {
                continue;
            }
            let (before, recurrent) = match self.sequences.remove(&sequence).ok_or_else(unknown)? {
                Some(SequenceState { attention, recurrent }) => {
                    (Some(attention), Rc::unwrap_or_clone(recurrent))
                }
                None => (None, self.decoder.zero_recurrent_state()?),
            };
            batch.push(ActiveSequence {
                attention: self.kv_cache.extend(before, rows.end - rows.start)?,
                recurrent,
                rows,
            });
            fed.push(sequence);
        }
        if batch.is_empty() {
            return Ok(vec![Vec::new(); feeds.len()]);
        }

        let hidden = self.decoder.run(&inputs, &mut batch, &mut self.kv_cache)?;
        let logits = (!wanted.is_empty()).then(|| self.decoder.logits(&hidden, &wanted)).transpose()?;
        // MLX is lazy, and unevaluated state would keep all of the pass's intermediate arrays alive.
        let state = batch
            .iter()
            .flat_map(|active| self.kv_cache.arrays(&active.attention).iter().chain(&active.recurrent));
        transforms::eval(state.chain(&logits))?;
        for (id, ActiveSequence { attention, recurrent, .. }) in fed.into_iter().zip(batch) {
            self.sequences.insert(id, Some(SequenceState { attention, recurrent: Rc::new(recurrent) }));
        }
        let mut rows = logits.as_ref().map(arrays::read_rows).transpose()?.into_iter().flatten();
        Ok(feeds.iter().map(|feed| rows.by_ref().take(feed.outputs).collect()).collect())
    }
}

impl Engine for Mlx {
    fn hardware(&self) -> Hardware {
        let device = if self.runtime.on_gpu { "Apple GPU" } else { "CPU" };
        Hardware {
            engine: EngineKind::Mlx,
            device: device.to_owned(),
            cpu_features: Vec::new(),
            threads: 1,
            fallback: None,
        }
    }

    fn capacity(&self) -> Capacity {
        Capacity {
            tokens: self.options.context as usize,
            sequences: self.options.sequences as usize,
            batch_limits: if self.runtime.on_gpu { BatchLimits::GPU } else { BatchLimits::CPU },
        }
    }

    fn encode(&mut self, views: &[Picture], cancel: &CancellationToken) -> Encoded {
        Ok(with_autorelease_pool(|| self.encode_views(views, cancel))?)
    }

    fn feed(&mut self, feeds: &[Feed<'_>]) -> Result<Vec<Vec<Logits>>, EngineError> {
        Ok(with_autorelease_pool(|| self.feed_sequences(feeds))?)
    }

    fn fork(&mut self, from: Option<&Sequence>) -> Result<Sequence, EngineError> {
        let from = from.map(|from| self.sequences.get(&from.0).ok_or_else(unknown)).transpose()?;
        let state = match from.and_then(Option::as_ref) {
            Some(from) => Some(SequenceState {
                attention: self.kv_cache.share(&from.attention)?,
                recurrent: from.recurrent.clone(),
            }),
            None => None,
        };
        self.forks += 1;
        self.sequences.insert(self.forks, state);
        Ok(Sequence(self.forks))
    }

    fn release(&mut self, sequence: Sequence) {
        with_autorelease_pool(|| {
            let Some(state) = self.sequences.remove(&sequence.0).flatten() else { return };
            self.kv_cache.release(state.attention);
            // After a failure the KV cache is still correct, only larger than it need be.
            if let Err(error) = self.kv_cache.compact() {
                tracing::warn!("MLX could not give back attention state: {}", error.what());
            }
        });
    }
}

fn unknown() -> Exception {
    Exception::custom("a sequence is unknown, or was fed twice in one pass")
}

impl From<Exception> for EngineError {
    fn from(error: Exception) -> Self {
        Self(format!("MLX failed: {}", error.what()))
    }
}
