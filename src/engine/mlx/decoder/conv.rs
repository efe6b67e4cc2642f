//! A causal convolution over the last few positions, channel by channel, between two gates.

use mlx_rs::{
    Array,
    error::{Exception, Result},
    ops,
};

use super::ActiveSequence;
use crate::{
    engine::mlx::{arrays, layers::Matrix, tensors::Tensors},
    model::CheckpointConfig,
};

pub struct Conv {
    into: Matrix,
    /// The kernel has the shape `[width, taps, 1]`.
    kernel: Array,
    out: Matrix,
    /// How many earlier positions it sees.
    pub history: i32,
    /// This layer's index among the conv layers.
    slot: usize,
}

impl Conv {
    pub fn load(tensors: &mut Tensors, config: &CheckpointConfig, module: &str, slot: usize) -> Result<Self> {
        let taps = config.decoder.conv_kernel as i32;
        Ok(Self {
            into: tensors.matrix(&format!("{module}.in_proj"))?,
            // transformers saves `[width, 1, taps]`, which has its numbers in the same order.
            kernel: tensors.take(&format!("{module}.conv"), "weight")?.reshape(&[-1, taps, 1])?,
            out: tensors.matrix(&format!("{module}.out_proj"))?,
            history: taps - 1,
            slot,
        })
    }

    pub fn apply(&self, x: &Array, batch: &mut [ActiveSequence]) -> Result<Array> {
        let [_, width] = arrays::shape(x)?;
        let thirds = self.into.apply(x)?.split_equal(3, 1)?;
        let [gate_in, gate_out, signal] = thirds.as_slice() else {
            return Err(Exception::custom("a conv layer's input does not split in three"));
        };
        let gated = gate_in.multiply(signal)?;

        let mut mixed = Vec::new();
        for active in batch {
            let earlier = active.recurrent.get_mut(self.slot);
            let earlier =
                earlier.ok_or_else(|| Exception::custom("a sequence lacks a conv layer's state"))?;
            let window = ops::concatenate(&[&*earlier, &arrays::rows(&gated, &active.rows)?], 0)?;
            let length = active.rows.end - active.rows.start;
            // The rows are copied, because a slice would keep all of a long window in memory.
            *earlier = arrays::rows(&window, &(length..length + self.history))?.contiguous()?;
            let convolved = ops::conv1d(window.expand_dims(0)?, &self.kernel, 1, 0, 1, width)?;
            mixed.push(convolved.reshape(&[length, width])?);
        }
        self.out.apply(&gate_out.multiply(arrays::join_rows(&mixed)?)?)
    }
}
