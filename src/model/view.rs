//! A view is one input image of the vision tower: a whole picture, a tile of it or its thumbnail.

use crate::picture::{Filter, Picture, Rect};

/// Describes how to draw a view, so that one whose features are cached never has to be drawn.
#[derive(Clone, Debug, Hash)]
pub struct View {
    pub source: Picture,
    pub size: (u32, u32),
    pub framing: Framing,
    pub filter: Filter,
    /// The number of image tokens that the view takes in the prompt.
    pub tokens: usize,
}

#[derive(Clone, Copy, Debug, Hash)]
pub enum Framing {
    Stretched,
    /// The source keeps its aspect ratio, and is centred on its border colour.
    Padded,
    /// Only `[left, top, width, height]` of the source is stretched. The unit is `1 / SUBPIXELS` pixel.
    Window([u64; 4]),
}

/// A power of two, so that a window's edges add up exactly as floats.
const SUBPIXELS: u64 = 1 << 20;
/// The radius of the widest filter, in pixels of the source or the result, whichever has larger ones.
const FILTER_REACH: u64 = 3;

impl View {
    /// Returns one tile of a grid, as if the whole source were resized and then cut. The tile keeps only the
    /// pixels that it depends on, so a change elsewhere does not change its cache key.
    pub fn cell(self, (column, row): (u32, u32), (columns, rows): (u32, u32)) -> View {
        let span = |index: u32, count: u32, length: u32, scaled: u32| {
            let [index, count, length, scaled] = [index, count, length, scaled].map(u64::from);
            let [start, end] = [index, index + 1].map(|edge| edge * length * SUBPIXELS / count);
            let margin = (FILTER_REACH * length).div_ceil(count * scaled).max(FILTER_REACH);
            let first = (start / SUBPIXELS).saturating_sub(margin);
            let last = (end.div_ceil(SUBPIXELS) + margin).min(length);
            (first as i32, (last - first) as u32, start - first * SUBPIXELS, end - start)
        };
        let (x, width, left, across) = span(column, columns, self.source.width(), self.size.0);
        let (y, height, top, down) = span(row, rows, self.source.height(), self.size.1);
        let source = self.source.crop(Rect { x, y, width, height }).unwrap_or(self.source);
        View { source, framing: Framing::Window([left, top, across, down]), ..self }
    }

    pub fn draw(&self) -> Picture {
        match self.framing {
            Framing::Stretched => self.source.resize(self.size, self.filter),
            Framing::Window(window) => self.source.resize_window(
                window.map(|edge| edge as f64 / SUBPIXELS as f64),
                self.size,
                self.filter,
            ),
            Framing::Padded => {
                self.source.fit(self.size, self.filter).centered(self.size, self.source.border_color())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::formula;

    #[test]
    fn a_cell_equals_its_part_of_the_whole_resized() {
        for (size, filter) in
            [((301, 97), Filter::Bilinear), ((50, 333), Filter::Bicubic), ((96, 7), Filter::Lanczos)]
        {
            let source = formula(size, 1);
            let whole = source.resize((3 * 32, 2 * 32), filter);
            let view = View { source, size: (32, 32), framing: Framing::Stretched, filter, tokens: 1 };
            for (column, row) in [(0, 0), (1, 0), (2, 0), (0, 1), (1, 1), (2, 1)] {
                let part = whole.crop(Rect { x: 32 * column, y: 32 * row, width: 32, height: 32 }).unwrap();
                let cell = view.clone().cell((column as u32, row as u32), (3, 2)).draw();
                assert!(cell.rgb().iter().zip(part.rgb()).all(|(a, b)| a.abs_diff(*b) <= 1), "{size:?}");
            }
        }
    }
}
