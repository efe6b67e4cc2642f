//! Merges each square of patches into one image token of the decoder's width.

use mlx_rs::{Array, error::Result};

use super::{
    activation::{self, Activation},
    arrays,
    layers::{LayerNorm, Linear},
    tensors::Tensors,
};
use crate::model::CheckpointConfig;

/// The LayerNorm's epsilon. The config has no setting for it, so this is PyTorch's default.
const NORM_EPS: f32 = 1e-5;

pub struct Projector {
    merge: i32,
    norm: Option<LayerNorm>,
    first: Linear,
    gelu: Activation,
    second: Linear,
}

impl Projector {
    pub fn load(tensors: &mut Tensors, config: &CheckpointConfig) -> Result<Self> {
        let projector = &config.projector;
        Ok(Self {
            merge: projector.merge as i32,
            norm: projector.norm.then(|| tensors.layer_norm("projector.layer_norm", NORM_EPS)).transpose()?,
            first: tensors.linear("projector.linear_1")?,
            gelu: activation::exact_gelu(),
            second: tensors.linear("projector.linear_2")?,
        })
    }

    /// Turns patches into image tokens. Both have the shape `[views, rows, columns, width]`.
    pub fn run(&mut self, patches: &Array) -> Result<Array> {
        let [views, rows, columns, width] = arrays::shape(patches)?;
        let (rows, columns) = (rows / self.merge, columns / self.merge);
        let squares =
            patches.reshape(&[views, rows, self.merge, columns, self.merge, width])?.swap_axes(2, 3)?;
        let mut x = squares.reshape(&[views * rows * columns, -1])?;
        if let Some(norm) = &self.norm {
            x = norm.apply(&x)?;
        }
        self.second.apply(&(self.gelu)(&self.first.apply(&x)?)?)?.reshape(&[views, rows, columns, -1])
    }
}
