//! The KV cache: keys and values, in buffers that sequences share.
//!
//! A sequence owns a prefix of a buffer, and appends in place unless another sequence owns a longer one. In
//! that case it branches into a child buffer, which starts with a copy of the shared prefix because MLX
//! attends over one array. Once such copies take more memory than all original tokens, the least recently fed
//! children drop theirs until they are fed again.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use mlx_rs::{
    Array, Dtype,
    error::{Exception, Result},
    ops::{
        self,
        indexing::{TryIndexMutOp, TryIndexOp},
    },
    transforms,
};

use super::arrays;
use crate::model::{CheckpointConfig, Layer};

/// A reference to a buffer's first `length` positions, which nothing overwrites until it is released.
pub struct KvSpan {
    buffer: u64,
    length: i32,
}

impl KvSpan {
    pub fn length(&self) -> i32 {
        self.length
    }
}

#[derive(Default)]
struct Buffer {
    /// Each attention layer's keys and then its values, as `[1, heads, capacity, head size]`.
    arrays: Vec<Array>,
    capacity: i32,
    /// The first position in the arrays: zero, or the end of `parent` once the copied prefix is dropped.
    start: i32,
    /// The prefix of another buffer that this one branched from.
    parent: Option<KvSpan>,
    /// The length of every live span on this buffer.
    span_lengths: Vec<i32>,
    last_fed: u64,
}

impl Buffer {
    fn end(&self) -> i32 {
        self.span_lengths.iter().copied().max().unwrap_or(0)
    }

    fn shared(&self) -> i32 {
        self.parent.as_ref().map_or(0, KvSpan::length)
    }

    fn copied(&self) -> i32 {
        self.shared() - self.start
    }

    fn remove_span(&mut self, length: i32) {
        if let Some(index) = self.span_lengths.iter().position(|&held| held == length) {
            self.span_lengths.swap_remove(index);
        }
    }
}

pub struct KvCache {
    buffers: BTreeMap<u64, Buffer>,
    clock: u64,
    arrays_per_buffer: usize,
    heads: i32,
    head_size: i32,
    dtype: Dtype,
}

impl KvCache {
    pub fn new(config: &CheckpointConfig, dtype: Dtype) -> Self {
        let text = &config.decoder;
        Self {
            buffers: BTreeMap::new(),
            clock: 0,
            arrays_per_buffer: 2 * text.layers.iter().filter(|&&layer| layer == Layer::Attention).count(),
            heads: text.kv_heads as i32,
            head_size: text.head_size as i32,
            dtype,
        }
    }

    pub fn share(&mut self, span: &KvSpan) -> Result<KvSpan> {
        self.buffer_mut(span.buffer)?.span_lengths.push(span.length);
        Ok(KvSpan { ..*span })
    }

    pub fn release(&mut self, span: KvSpan) {
        let mut next = Some(span);
        while let Some(KvSpan { buffer: id, length }) = next.take() {
            let Some(buffer) = self.buffers.get_mut(&id) else { return };
            buffer.remove_span(length);
            if buffer.span_lengths.is_empty() {
                next = self.buffers.remove(&id).and_then(|buffer| buffer.parent);
            }
        }
    }

    /// Replaces a span with one that has `more` positions at its end, which `write` must fill.
    pub fn extend(&mut self, span: Option<KvSpan>, more: i32) -> Result<KvSpan> {
        self.clock += 1;
        let (now, filled) = (self.clock, span.as_ref().map_or(0, KvSpan::length));
        let id = match span {
            Some(span) if self.buffer(span.buffer)?.end() == filled => span.buffer,
            parent => {
                let span_lengths = vec![filled];
                self.buffers.insert(now, Buffer { start: filled, parent, span_lengths, ..Buffer::default() });
                now
            }
        };
        let (buffer, length) = (self.buffer(id)?, filled + more);
        if buffer.start > 0 || buffer.capacity < length {
            self.reallocate(id, 0, capacity_for(length))?;
        }
        let buffer = self.buffer_mut(id)?;
        buffer.remove_span(filled);
        buffer.span_lengths.push(length);
        buffer.last_fed = now;
        Ok(KvSpan { buffer: id, length })
    }

    /// Writes the new positions of an extended span to one of its arrays, and returns all its positions.
    pub fn write(&mut self, span: &KvSpan, array: usize, new: &Array) -> Result<Array> {
        let [_, _, count, _] = arrays::shape(new)?;
        let array = self.buffer_mut(span.buffer)?.arrays.get_mut(array).ok_or_else(missing_buffer)?;
        // MLX reuses the memory only if no other handle on the array is left, so none is ever kept.
        array.try_index_mut((.., .., span.length - count..span.length, ..), new)?;
        array.try_index((.., .., ..span.length, ..))
    }

    pub fn arrays(&self, span: &KvSpan) -> &[Array] {
        self.buffers.get(&span.buffer).map_or(&[], |buffer| &buffer.arrays)
    }

    /// Frees the memory that released spans no longer need, and copied prefixes beyond the budget.
    pub fn compact(&mut self) -> Result<()> {
        self.drop_copied_parents();
        let surplus = |buffer: &Buffer| i64::from(buffer.copied() - (buffer.end() - buffer.shared()));
        let mut surplus: i64 = self.buffers.values().map(surplus).sum();
        let mut oldest_first: Vec<_> =
            self.buffers.iter().map(|(&id, buffer)| (buffer.last_fed, id)).collect();
        oldest_first.sort_unstable();
        for (_, id) in oldest_first {
            let buffer = self.buffer(id)?;
            let start = if surplus > 0 { buffer.shared() } else { buffer.start };
            surplus -= i64::from(start - buffer.start);
            let capacity = capacity_for(buffer.end() - start);
            // Some slack is left alone, or each turn of a conversation would copy all before it.
            if start != buffer.start || buffer.capacity > capacity + capacity / 2 {
                self.reallocate(id, start, capacity)?;
            }
        }
        Ok(())
    }

    /// Removes each buffer whose only user is a child that has its own copy of the contents.
    fn drop_copied_parents(&mut self) {
        while let Some((child, parent)) = self.buffers.iter().find_map(|(&id, buffer)| {
            let parent = buffer.parent.as_ref().filter(|_| buffer.start == 0)?.buffer;
            (self.buffers.get(&parent)?.span_lengths.len() == 1).then_some((id, parent))
        }) {
            let below = self.buffers.remove(&parent).and_then(|parent| parent.parent);
            self.buffers.entry(child).and_modify(|child| child.parent = below);
        }
    }

    /// Moves a buffer's positions from `start` onwards into new arrays, taking any that it lacks from its
    /// ancestors.
    fn reallocate(&mut self, id: u64, start: i32, capacity: i32) -> Result<()> {
        let mut buffer = self.buffer(id)?;
        let mut end = buffer.end();
        let blank = ops::zeros_dtype(&[1, self.heads, capacity - (end - start), self.head_size], self.dtype)?;
        let mut pieces = vec![vec![blank]; self.arrays_per_buffer];
        loop {
            let held = (start - buffer.start).max(0)..end - buffer.start;
            for (pieces, array) in pieces.iter_mut().zip(&buffer.arrays) {
                pieces.insert(0, array.try_index((.., .., held.clone(), ..))?);
            }
            let Some(parent) = buffer.parent.as_ref().filter(|_| buffer.start > start) else { break };
            (buffer, end) = (self.buffer(parent.buffer)?, parent.length);
        }
        let arrays =
            pieces.into_iter().map(|pieces| ops::concatenate(&pieces, 2)).collect::<Result<Vec<_>>>()?;
        // Unevaluated slices keep their sources alive, and a write to such a source would copy it.
        transforms::eval(&arrays)?;
        let buffer = self.buffer_mut(id)?;
        (buffer.arrays, buffer.start, buffer.capacity) = (arrays, start, capacity);
        Ok(())
    }

    fn buffer(&self, id: u64) -> Result<&Buffer> {
        self.buffers.get(&id).ok_or_else(missing_buffer)
    }

    fn buffer_mut(&mut self, id: u64) -> Result<&mut Buffer> {
        self.buffers.get_mut(&id).ok_or_else(missing_buffer)
    }
}

/// Chooses a buffer's capacity. It grows geometrically, so copying takes amortised constant time. It always
/// exceeds `positions`, because MLX returns a lone slice from `concatenate` without copying it.
fn capacity_for(positions: i32) -> i32 {
    const BLOCK: i32 = 64;
    ((positions + positions / 8) / BLOCK + 1) * BLOCK
}

fn missing_buffer() -> Exception {
    Exception::custom("a sequence has lost its attention state")
}
