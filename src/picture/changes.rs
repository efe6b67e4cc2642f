//! Where two pictures differ.

use super::{Picture, Rect};

/// Changes in neighbouring squares of this side count as one.
const CELL: usize = 16;
/// More separate changes than this are reported as one.
const MOST_CHANGES: usize = 256;
/// The greatest width and height of a caret, in points.
const CARET: (u32, u32) = (20, 40);

/// A group of changed pixels that lie close together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    pub rect: Rect,
    pub pixels: u64,
}

impl Change {
    /// Whether it is a solid bar or block no larger than a character, at `scale` pixels to a point.
    pub fn is_caret(&self, scale: f64) -> bool {
        let Rect { width, height, .. } = self.rect.scaled(scale.recip());
        width <= CARET.0 && height <= CARET.1 && 10 * self.pixels >= 7 * self.rect.area()
    }

    fn join(self, other: Self) -> Self {
        Self { rect: self.rect.hull(other.rect), pixels: self.pixels + other.pixels }
    }
}

impl Picture {
    /// The places where a channel differs from `old` by more than `tolerance`, largest first. No two
    /// overlap. A picture of another size has changed as a whole.
    pub fn changes_since(&self, old: &Picture, tolerance: u8) -> Vec<Change> {
        if self.size() != old.size() {
            return vec![Change { rect: self.bounds(), pixels: self.bounds().area() }];
        }
        let columns = (self.width() as usize).div_ceil(CELL);
        let mut cells: Vec<Option<Change>> = vec![None; columns * (self.height() as usize).div_ceil(CELL)];
        let rows = self.rows(self.bounds()).zip(old.rows(self.bounds())).enumerate();
        for (y, (new, old)) in rows.filter(|(_, (new, old))| new != old) {
            let parts = new.chunks(CELL * 3).zip(old.chunks(CELL * 3)).enumerate();
            for (column, (new, old)) in parts.filter(|(_, (new, old))| new != old) {
                let Some(change) = change_in_row(new, old, tolerance) else { continue };
                let change = Change { rect: change.rect.shift(((column * CELL) as i32, y as i32)), ..change };
                let cell = &mut cells[y / CELL * columns + column];
                *cell = Some(cell.map_or(change, |earlier| earlier.join(change)));
            }
        }
        let groups = connected(cells, columns);
        if groups.len() > MOST_CHANGES {
            return groups.into_iter().reduce(Change::join).into_iter().collect();
        }
        let inside = |rect: Rect| groups.iter().filter(move |group| rect.contains(group.rect));
        let mut changes: Vec<_> = (Rect::merged(groups.iter().map(|group| group.rect)).into_iter())
            .map(|rect| Change { rect, pixels: inside(rect).map(|group| group.pixels).sum() })
            .collect();
        changes.sort_by_key(|change| std::cmp::Reverse(change.rect.area()));
        changes
    }

    /// Whether a picture of the same size is equal outside some boxes, which lie in it, from left to right.
    pub fn equals_outside(&self, other: &Picture, boxes: &[Rect]) -> bool {
        if boxes.is_empty() {
            return self == other;
        }
        self.rows(self.bounds()).zip(other.rows(self.bounds())).zip(0..).all(|((a, b), y)| {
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

    /// Whether this picture shows, `down` pixels lower, what `old` shows in `rect`.
    pub fn shows_moved(&self, old: &Picture, rect: Rect, down: i32) -> bool {
        let moved = rect.shift((0, down));
        let equal = |old_part: Rect| old.rows(old_part).eq(self.rows(old_part.shift((0, down))));
        // The top rows of a line of text are blank and match anywhere, so its middle is tried first.
        old.bounds().contains(rect)
            && self.bounds().contains(moved)
            && equal(Rect { y: rect.center().y, height: 1, ..rect })
            && equal(rect)
    }
}

fn change_in_row(new: &[u8], old: &[u8], tolerance: u8) -> Option<Change> {
    let differs = |(new, old): (&[u8; 3], &[u8; 3])| (0..3).any(|at| new[at].abs_diff(old[at]) > tolerance);
    let pixels = new.as_chunks().0.iter().zip(old.as_chunks().0).enumerate();
    let changed = pixels.fold(0_u32, |bits, (x, pair)| bits | u32::from(differs(pair)) << x);
    let (first, last) = (changed.trailing_zeros(), changed.checked_ilog2()?);
    let rect = Rect { x: first as i32, y: 0, width: last + 1 - first, height: 1 };
    Some(Change { rect, pixels: changed.count_ones().into() })
}

/// Joins the cells of a grid that touch at a side or a corner.
fn connected(mut cells: Vec<Option<Change>>, columns: usize) -> Vec<Change> {
    let mut groups = Vec::new();
    for start in 0..cells.len() {
        let Some(mut group) = cells[start].take() else { continue };
        let mut open = vec![start];
        while let Some(at) = open.pop() {
            let (x, y) = (at % columns, at / columns);
            for row in y.saturating_sub(1)..=y + 1 {
                for next in (x.saturating_sub(1)..columns.min(x + 2)).map(|column| row * columns + column) {
                    if let Some(cell) = cells.get_mut(next).and_then(Option::take) {
                        group = group.join(cell);
                        open.push(next);
                    }
                }
            }
        }
        groups.push(group);
    }
    groups
}

#[cfg(test)]
mod tests {
    use image::{Rgb, RgbImage};
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn every_changed_pixel_lies_in_exactly_one_tight_rect() {
        let mut random = StdRng::seed_from_u64(19);
        for _ in 0..100 {
            let old = RgbImage::new(random.random_range(1..200), random.random_range(1..200));
            let mut new = old.clone();
            for _ in 0..random.random_range(0..30) {
                let (x, y) = (random.random_range(0..old.width()), random.random_range(0..old.height()));
                new.put_pixel(x, y, Rgb([0, random.random_range(1..20), 0]));
            }
            let dots: Vec<_> = (new.enumerate_pixels().filter(|(.., pixel)| pixel[1] > 4))
                .map(|(x, y, _)| Rect { x: x as i32, y: y as i32, width: 1, height: 1 })
                .collect();
            let changes = Picture::from(new).changes_since(&old.into(), 4);
            assert_eq!(changes.iter().map(|change| change.pixels).sum::<u64>(), dots.len() as u64);
            for change in changes {
                let inside = dots.iter().copied().filter(|&dot| change.rect.contains(dot));
                assert_eq!(inside.clone().count() as u64, change.pixels);
                assert_eq!(inside.reduce(Rect::hull), Some(change.rect));
            }
        }
    }
}
