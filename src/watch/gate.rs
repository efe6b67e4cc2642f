//! Decides whether a crop needs a new reading.

use crate::{
    config::WatchConfig,
    picture::{Picture, Rect},
};

pub(super) struct Gate {
    rect: Option<Rect>,
    /// From left to right.
    ignore: Vec<Rect>,
    /// The last crop let through, and not the last one seen, so that slow drift adds up.
    analysed: Option<Picture>,
}

impl Gate {
    pub fn new(config: &WatchConfig) -> Self {
        let mut ignore = config.ignore.clone();
        ignore.sort_by_key(|rect| rect.x);
        Self { rect: config.rect, ignore, analysed: None }
    }

    /// Whether the crop differs from the last one admitted.
    pub fn admits(&mut self, crop: &Picture) -> bool {
        let same = self.analysed.as_ref().is_some_and(|analysed| self.same(analysed, crop));
        if !same {
            self.analysed = Some(crop.clone());
        }
        !same
    }

    /// Lets the next crop through, whatever it shows.
    pub fn forget(&mut self) {
        self.analysed = None;
    }

    fn same(&self, a: &Picture, b: &Picture) -> bool {
        if a == b {
            return true;
        }
        if a.size() != b.size() {
            return false;
        }
        let Some(placement) = Placement::of(a, self.rect) else { return false };
        let boxes: Vec<_> =
            self.ignore.iter().filter_map(|&rect| placement.pixels(rect)?.intersect(a.bounds())).collect();
        let row_bytes = a.width() as usize * 3;
        let rows = a.rgb().chunks_exact(row_bytes).zip(b.rgb().chunks_exact(row_bytes));
        rows.zip(0..).all(|((a, b), y)| {
            let mut from = 0;
            for rect in boxes.iter().filter(|rect| (i64::from(rect.y)..rect.bottom()).contains(&y)) {
                let left = (rect.x as usize * 3).max(from);
                if a[from..left] != b[from..left] {
                    return false;
                }
                from = from.max(rect.right() as usize * 3);
            }
            a[from..] == b[from..]
        })
    }
}

/// Maps points within a watch's rect to the pixels of its crop.
#[derive(Clone, Copy)]
struct Placement {
    /// The points cut off the rect's left and top by the source's edges.
    cut: (i32, i32),
    scale: u32,
}

impl Placement {
    /// `None` for a crop that something else has clipped, on a side that cannot be told: a box in
    /// the wrong place could hide a real change.
    fn of(crop: &Picture, rect: Option<Rect>) -> Option<Self> {
        let Some(rect) = rect else { return Some(Self { cut: (0, 0), scale: 1 }) };
        let seen = rect.intersect(Rect { x: 0, y: 0, width: u32::MAX, height: u32::MAX })?;
        let scale = crop.width() / seen.width;
        let whole = crop.size() == (seen.width * scale, seen.height.saturating_mul(scale));
        whole.then_some(Self { cut: (seen.x - rect.x, seen.y - rect.y), scale })
    }

    fn pixels(self, points: Rect) -> Option<Rect> {
        let origin = |at: i32, cut| at.checked_sub(cut)?.checked_mul(self.scale.try_into().ok()?);
        Some(Rect {
            x: origin(points.x, self.cut.0)?,
            y: origin(points.y, self.cut.1)?,
            width: points.width.saturating_mul(self.scale),
            height: points.height.saturating_mul(self.scale),
        })
    }
}
