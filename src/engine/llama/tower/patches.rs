//! Converts a view to SigLIP's input: a row of pixels and a position embedding for each patch.
//!
//! Attention does not depend on the order of patches, so those of one image token are listed together.

use anyhow::{Context, Result, ensure};

use super::network::{Network, POSITION_TABLE};
use crate::{
    engine::positions,
    model::gguf::{self, GgmlType, GgufFile},
    picture::Picture,
};

/// The number of image tokens across and down.
pub type Grid = (u32, u32);

pub struct Patches {
    patch: usize,
    merge: usize,
    width: usize,
    /// For each colour channel, the scale and offset that normalise a pixel's value.
    channels: [(f32, f32); 3],
    /// The square table of position embeddings, each `width` long.
    table: Vec<f32>,
}

impl Patches {
    pub fn load(file: &GgufFile, network: &Network) -> Result<Self> {
        let triple = |key| {
            let values = file.header.get::<&[f32]>(key)?.first_chunk::<3>();
            values.with_context(|| format!("its key {key} needs three values"))
        };
        let (mean, deviation) = (triple("clip.vision.image_mean")?, triple("clip.vision.image_std")?);
        let table = file.header.tensor(POSITION_TABLE).context("it has no table of positions")?;
        let is_float = [GgmlType::F32, GgmlType::F16, GgmlType::BF16].contains(&table.kind);
        ensure!(is_float, "{POSITION_TABLE} is quantised");
        Ok(Self {
            patch: network.patch,
            merge: network.merge,
            width: network.width,
            channels: [0, 1, 2].map(|at| (1.0 / 255.0 / deviation[at], -mean[at] / deviation[at])),
            table: gguf::to_f32(table.kind, &file.bytes(table)?),
        })
    }

    /// Returns `None` unless the view's patches make whole tokens. A remainder of less than a patch is
    /// ignored, since SmolVLM 2B has patches of 14 pixels on a tile of 384.
    pub fn grid(&self, view: &Picture) -> Option<Grid> {
        let (patch, merge) = (self.patch as u32, self.merge as u32);
        let tokens = |pixels| {
            let patches: u32 = pixels / patch;
            (patches > 0 && patches.is_multiple_of(merge)).then_some(patches / merge)
        };
        tokens(view.width()).zip(tokens(view.height()))
    }

    /// Yields each patch's column and row, in input order.
    fn order(&self, (columns, rows): Grid) -> impl Iterator<Item = (usize, usize)> {
        let (columns, merge) = (columns as usize, self.merge);
        (0..columns * rows as usize * merge * merge).map(move |index| {
            let (token, within) = (index / (merge * merge), index % (merge * merge));
            (token % columns * merge + within % merge, token / columns * merge + within / merge)
        })
    }

    /// How many values the pixels of one image token take.
    pub fn token_pixels(&self) -> usize {
        3 * (self.merge * self.patch).pow(2)
    }

    /// Writes the normalised pixels of each patch, and fills the rest of `values` with zeros.
    pub fn pixels(&self, view: &Picture, grid: Grid, values: &mut [f32]) {
        let (side, stride) = (self.patch, view.width() as usize);
        let (pixels, _) = view.rgb().as_chunks::<3>();
        values[grid.0 as usize * grid.1 as usize * self.token_pixels()..].fill(0.0);
        for ((column, row), patch) in self.order(grid).zip(values.chunks_exact_mut(3 * side * side)) {
            for (channel, plane) in patch.chunks_exact_mut(side * side).enumerate() {
                let (scale, offset) = self.channels[channel];
                for (y, line) in (row * side..).zip(plane.chunks_exact_mut(side)) {
                    for (value, pixel) in line.iter_mut().zip(&pixels[y * stride + column * side..]) {
                        *value = f32::from(pixel[channel]) * scale + offset;
                    }
                }
            }
        }
    }

    /// Interpolates the position embeddings to the grid, and pads them with zeros to `tokens` image tokens.
    pub fn positions(&self, grid: Grid, tokens: usize) -> Vec<f32> {
        let side = (self.table.len() / self.width).isqrt();
        let [across, down] =
            [grid.0, grid.1].map(|tokens| positions::bilinear_weights(side, tokens as usize * self.merge));
        let sources = |weights: &[f32], at: usize| -> Vec<_> {
            (0..side).map(|x| (x, weights[at * side + x])).filter(|&(_, share)| share > 0.0).collect()
        };
        let mut values = vec![0.0; tokens * self.merge.pow(2) * self.width];
        for ((column, row), position) in self.order(grid).zip(values.chunks_exact_mut(self.width)) {
            for (y, height) in sources(&down, row) {
                for (x, breadth) in sources(&across, column) {
                    let source = &self.table[(y * side + x) * self.width..][..self.width];
                    position.iter_mut().zip(source).for_each(|(sum, value)| *sum += height * breadth * value);
                }
            }
        }
        values
    }
}
