//! The tower's square table of position embeddings, resized to a view's grid of patches.

use mlx_rs::{Array, Dtype, error::Result};

use crate::engine::{
    mlx::{arrays, tensors::Tensors},
    positions,
};

pub struct Positions {
    /// The table as `[side, side × width]`. It is in f32, because transformers resizes it in f32.
    table: Array,
    side: i32,
}

impl Positions {
    pub fn load(tensors: &mut Tensors, side: u32) -> Result<Self> {
        let all: Vec<_> = (0..side * side).collect();
        let table = tensors.matrix("tower.embeddings.position_embedding")?.rows(&all)?;
        let table = table.as_dtype(Dtype::Float32)?.reshape(&[side as i32, -1])?;
        table.eval()?;
        Ok(Self { table, side: side as i32 })
    }

    /// Returns the position embeddings for a grid of patches, as `[rows × columns, width]`.
    pub fn resized(&self, rows: i32, columns: i32) -> Result<Array> {
        let stretched_down = self.resizer(rows)?.matmul(&self.table)?.reshape(&[rows, self.side, -1])?;
        self.resizer(columns)?.matmul(stretched_down)?.flatten(0, 1)
    }

    /// Builds the matrix that resizes one axis, because MLX's own resize has no antialiasing.
    fn resizer(&self, outputs: i32) -> Result<Array> {
        let weights = positions::bilinear_weights(self.side as usize, outputs as usize);
        arrays::floats(&weights, &[outputs, self.side])
    }
}
