//! The tower's square table of positions, stretched over a view's patches.

use mlx_rs::{Array, Dtype, error::Result};

use crate::engine::mlx::{arrays, tensors::Tensors};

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

    /// `[outputs, side]`: bilinear weights, whose reach widens when shrinking. MLX's own resize has
    /// no such antialiasing.
    fn blend(&self, outputs: i32) -> Result<Array> {
        let step = f64::from(self.side) / f64::from(outputs);
        let weights = (0..outputs).flat_map(|output| {
            let centre = (f64::from(output) + 0.5) * step - 0.5;
            let nearness = move |source| (1.0 - (f64::from(source) - centre).abs() / step.max(1.0)).max(0.0);
            let total: f64 = (0..self.side).map(nearness).sum();
            (0..self.side).map(move |source| (nearness(source) / total) as f32)
        });
        arrays::floats(&weights.collect::<Vec<_>>(), &[outputs, self.side])
    }
}
