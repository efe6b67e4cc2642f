//! The pieces that tower, projector and decoder are made of.

use mlx_rs::{Array, error::Result, fast, ops};

use super::arrays;

/// A weight matrix of the shape `[outputs, inputs]`, or an embedding table of `[tokens, width]`.
pub enum Matrix {
    Plain(Array),
    Quantised { packed: Array, scales: Array, offsets: Array, bits: i32, group: i32 },
}

impl Matrix {
    pub fn apply(&self, x: &Array) -> Result<Array> {
        match self {
            Self::Plain(weight) => x.matmul(weight.transpose()?),
            Self::Quantised { packed, scales, offsets, bits, group } => {
                ops::quantized_matmul(x, packed, scales, offsets, true, *group, *bits)
            }
        }
    }

    /// Looks up rows by index. A quantised matrix dequantises only those rows.
    pub fn rows(&self, numbers: &[u32]) -> Result<Array> {
        let (Self::Plain(stored) | Self::Quantised { packed: stored, .. }) = self;
        let [rows, _] = arrays::shape(stored)?;
        let indices = arrays::indices(numbers, rows)?;
        let pick = |array: &Array| array.take_axis(&indices, 0);
        match self {
            Self::Plain(weight) => pick(weight),
            Self::Quantised { packed, scales, offsets, bits, group } => {
                ops::dequantize(pick(packed)?, pick(scales)?, &pick(offsets)?, *group, *bits)
            }
        }
    }
}

pub struct Linear {
    pub matrix: Matrix,
    pub bias: Array,
}

impl Linear {
    pub fn apply(&self, x: &Array) -> Result<Array> {
        match &self.matrix {
            Matrix::Plain(weight) => ops::addmm(&self.bias, x, weight.transpose()?, None, None),
            quantised => quantised.apply(x)?.add(&self.bias),
        }
    }
}

pub struct LayerNorm {
    pub weight: Array,
    pub bias: Array,
    pub eps: f32,
}

impl LayerNorm {
    pub fn apply(&self, x: &Array) -> Result<Array> {
        fast::layer_norm(x, &self.weight, &self.bias, self.eps)
    }
}

pub struct RmsNorm {
    pub weight: Array,
    pub eps: f32,
}

impl RmsNorm {
    pub fn apply(&self, x: &Array) -> Result<Array> {
        fast::rms_norm(x, Some(&self.weight), self.eps)
    }
}
