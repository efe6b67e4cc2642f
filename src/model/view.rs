//! What the tower sees in one run.

use crate::picture::{Filter, Picture};

/// A recipe rather than pixels: a view whose features are cached is never drawn.
#[derive(Clone, Debug, Hash)]
pub struct View {
    pub source: Picture,
    pub size: (u32, u32),
    pub framing: Framing,
    pub filter: Filter,
    /// Soft tokens that it takes in the prompt.
    pub tokens: usize,
}

#[derive(Clone, Copy, Debug, Hash)]
pub enum Framing {
    Stretched,
    /// Keeps its shape, in the middle of more background.
    Padded,
}

impl View {
    pub fn draw(&self) -> Picture {
        match self.framing {
            Framing::Stretched => self.source.resize(self.size, self.filter),
            Framing::Padded => {
                let fitted = self.source.fit(self.size, self.filter);
                let corner = ((self.size.0 - fitted.width()) / 2, (self.size.1 - fitted.height()) / 2);
                fitted.pad(self.size, corner, self.source.border_color())
            }
        }
    }
}
