//! Attention state: keys and values, in buffers that sequences share.
//!
//! A sequence holds the first so many positions of a buffer, and appends in place unless another
//! holds more of it. It then branches into a new buffer, which starts with a copy of the shared
//! part because MLX attends over one array. Such copies may take as much room as all original
//! positions; past that, the branches fed longest ago give theirs up until they are fed again.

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

/// A hold on the positions before `length`, which nothing overwrites until it is released.
pub struct Span {
    buffer: u64,
    length: i32,
}

impl Span {
    pub fn length(&self) -> i32 {
        self.length
    }
}

#[derive(Default)]
struct Buffer {
    /// Each attention layer's keys and then its values, as `[1, heads, room, head size]`.
    arrays: Vec<Array>,
    room: i32,
    /// The position with which the arrays begin: zero, or the end of `trunk`.
    start: i32,
    /// What it branched from.
    trunk: Option<Span>,
    /// The length of every span on it.
    holds: Vec<i32>,
    last_fed: u64,
}

impl Buffer {
    fn end(&self) -> i32 {
        self.holds.iter().copied().max().unwrap_or(0)
    }

    fn shared(&self) -> i32 {
        self.trunk.as_ref().map_or(0, Span::length)
    }

    fn copied(&self) -> i32 {
        self.shared() - self.start
    }

    fn let_go(&mut self, length: i32) {
        if let Some(index) = self.holds.iter().position(|&held| held == length) {
            self.holds.swap_remove(index);
        }
    }
}

pub struct Store {
    buffers: BTreeMap<u64, Buffer>,
    clock: u64,
    arrays_per_buffer: usize,
    heads: i32,
    head_size: i32,
    dtype: Dtype,
}

impl Store {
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

    pub fn share(&mut self, span: &Span) -> Result<Span> {
        self.buffer_mut(span.buffer)?.holds.push(span.length);
        Ok(Span { ..*span })
    }

    pub fn release(&mut self, span: Span) {
        let mut next = Some(span);
        while let Some(Span { buffer: id, length }) = next.take() {
            let Some(buffer) = self.buffers.get_mut(&id) else { return };
            buffer.let_go(length);
            if buffer.holds.is_empty() {
                next = self.buffers.remove(&id).and_then(|buffer| buffer.trunk);
            }
        }
    }

    /// Trades a span for one with `more` positions, which `write` must fill.
    pub fn extend(&mut self, span: Option<Span>, more: i32) -> Result<Span> {
        self.clock += 1;
        let (now, filled) = (self.clock, span.as_ref().map_or(0, Span::length));
        let id = match span {
            Some(span) if self.buffer(span.buffer)?.end() == filled => span.buffer,
            trunk => {
                self.buffers
                    .insert(now, Buffer { start: filled, trunk, holds: vec![filled], ..Buffer::default() });
                now
            }
        };
        let (buffer, length) = (self.buffer(id)?, filled + more);
        if buffer.start > 0 || buffer.room < length {
            self.reallocate(id, 0, room_for(length))?;
        }
        let buffer = self.buffer_mut(id)?;
        buffer.let_go(filled);
        buffer.holds.push(length);
        buffer.last_fed = now;
        Ok(Span { buffer: id, length })
    }

    /// Fills the last positions of a span just extended, in one of its arrays, and returns them all.
    pub fn write(&mut self, span: &Span, array: usize, new: &Array) -> Result<Array> {
        let [_, _, count, _] = arrays::shape(new)?;
        let array = self.buffer_mut(span.buffer)?.arrays.get_mut(array).ok_or_else(lost)?;
        // MLX reuses the memory only if no other handle on the array is left, so none is ever kept.
        array.try_index_mut((.., .., span.length - count..span.length, ..), new)?;
        array.try_index((.., .., ..span.length, ..))
    }

    pub fn arrays(&self, span: &Span) -> &[Array] {
        self.buffers.get(&span.buffer).map_or(&[], |buffer| &buffer.arrays)
    }

    /// Gives back the memory that released spans have left without a use.
    pub fn compact(&mut self) -> Result<()> {
        self.drop_copied_trunks();
        let surplus = |buffer: &Buffer| i64::from(buffer.copied() - (buffer.end() - buffer.shared()));
        let mut surplus: i64 = self.buffers.values().map(surplus).sum();
        let mut oldest_first: Vec<_> =
            self.buffers.iter().map(|(&id, buffer)| (buffer.last_fed, id)).collect();
        oldest_first.sort_unstable();
        for (_, id) in oldest_first {
            let buffer = self.buffer(id)?;
            let start = if surplus > 0 { buffer.shared() } else { buffer.start };
            surplus -= i64::from(start - buffer.start);
            let room = room_for(buffer.end() - start);
            // Some slack is left alone, or each turn of a conversation would copy all before it.
            if start != buffer.start || buffer.room > room + room / 2 {
                self.reallocate(id, start, room)?;
            }
        }
        Ok(())
    }

    /// A buffer that only one branch holds is of no use if that branch has a copy of it.
    fn drop_copied_trunks(&mut self) {
        while let Some((branch, trunk)) = self.buffers.iter().find_map(|(&id, buffer)| {
            let trunk = buffer.trunk.as_ref().filter(|_| buffer.start == 0)?.buffer;
            (self.buffers.get(&trunk)?.holds.len() == 1).then_some((id, trunk))
        }) {
            let below = self.buffers.remove(&trunk).and_then(|trunk| trunk.trunk);
            self.buffers.entry(branch).and_modify(|branch| branch.trunk = below);
        }
    }

    /// Moves a buffer's positions from `start` on into new arrays, fetching those that only its
    /// trunks have.
    fn reallocate(&mut self, id: u64, start: i32, room: i32) -> Result<()> {
        let mut buffer = self.buffer(id)?;
        let mut end = buffer.end();
        let blank = ops::zeros_dtype(&[1, self.heads, room - (end - start), self.head_size], self.dtype)?;
        let mut pieces = vec![vec![blank]; self.arrays_per_buffer];
        loop {
            let held = (start - buffer.start).max(0)..end - buffer.start;
            for (pieces, array) in pieces.iter_mut().zip(&buffer.arrays) {
                pieces.insert(0, array.try_index((.., .., held.clone(), ..))?);
            }
            let Some(trunk) = buffer.trunk.as_ref().filter(|_| buffer.start > start) else { break };
            (buffer, end) = (self.buffer(trunk.buffer)?, trunk.length);
        }
        let arrays =
            pieces.into_iter().map(|pieces| ops::concatenate(&pieces, 2)).collect::<Result<Vec<_>>>()?;
        // Until then the slices pin their sources, and a write to one of those would copy it.
        transforms::eval(&arrays)?;
        let buffer = self.buffer_mut(id)?;
        (buffer.arrays, buffer.start, buffer.room) = (arrays, start, room);
        Ok(())
    }

    fn buffer(&self, id: u64) -> Result<&Buffer> {
        self.buffers.get(&id).ok_or_else(lost)
    }

    fn buffer_mut(&mut self, id: u64) -> Result<&mut Buffer> {
        self.buffers.get_mut(&id).ok_or_else(lost)
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        self.buffers.values().flat_map(|buffer| &buffer.arrays).map(Array::nbytes).sum()
    }
}

/// Grows by a share of its length, so that copying takes constant time for each position. It is
/// always more than `positions`, as MLX would hand back a lone slice instead of copying it.
fn room_for(positions: i32) -> i32 {
    const BLOCK: i32 = 64;
    ((positions + positions / 8) / BLOCK + 1) * BLOCK
}

fn lost() -> Exception {
    Exception::custom("a sequence has lost its attention state")
}
