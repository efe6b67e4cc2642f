//! The tower's square table of positions, stretched over a view's patches.

use mlx_rs::{Array, Dtype, error::Result};

use crate::engine::{
    mlx::{arrays, tensors::Tensors},
    positions,
};

pub struct Positions {
    /// `[side, side × width]`, in f32 as the reference resizes it.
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

    /// `[rows × columns, width]`.
    pub fn resized(&self, rows: i32, columns: i32) -> Result<Array> {
        let stretched_down = self.blend(rows)?.matmul(&self.table)?.reshape(&[rows, self.side, -1])?;
        self.blend(columns)?.matmul(stretched_down)?.flatten(0, 1)
    }

    /// MLX's own resize has no antialiasing.
    fn blend(&self, outputs: i32) -> Result<Array> {
        arrays::floats(&positions::blend(self.side as usize, outputs as usize), &[outputs, self.side])
    }
}
