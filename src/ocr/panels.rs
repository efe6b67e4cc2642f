//! The panels of a picture: large areas of one colour, such as a window's body, a sidebar or a tile.

use crate::picture::{Picture, Rect};

/// An area of one colour is a panel if it is this many times as high as its text.
const LEAST_LINES: u32 = 3;
/// Text on a strip of its own, such as a title or a menu, belongs to a panel this many lines below.
const HEADER_LINES: u32 = 5;

/// The bounds of the panel that each box of text belongs to, if any.
pub fn of(picture: &Picture, boxes: &[Rect]) -> Vec<Option<Rect>> {
    let mut regions =
        Regions { picture, labels: vec![0; picture.bounds().area() as usize], bounds: Vec::new() };
    let own = |&rect: &Rect| regions.behind(rect).filter(|region| region.height >= LEAST_LINES * rect.height);
    let own: Vec<_> = boxes.iter().map(own).collect();
    let around = |rect: Rect| {
        let reach = Rect { height: HEADER_LINES * rect.height, ..rect.center() };
        own.iter().flatten().filter(|panel| panel.touches(reach)).min_by_key(|panel| panel.area()).copied()
    };
    boxes.iter().zip(&own).map(|(&rect, own)| own.or_else(|| around(rect))).collect()
}

/// Connected areas of one colour, which are filled as they are needed.
struct Regions<'a> {
    picture: &'a Picture,
    /// For each pixel, 1 more than its region's index, or 0.
    labels: Vec<u16>,
    bounds: Vec<Rect>,
}

impl Regions<'_> {
    /// The bounds of the background that a box of text stands on.
    fn behind(&mut self, rect: Rect) -> Option<Rect> {
        let color = self.picture.background(rect)?;
        let (width, (pixels, _)) = (self.picture.width() as usize, self.picture.rgb().as_chunks());
        let has_color = |at: usize| Picture::is_background(pixels[at], color);
        let outline = [rect.y as usize, rect.bottom() as usize - 1].map(|y| y * width + rect.x as usize);
        let mut outline = outline.into_iter().flat_map(|start| start..start + rect.width as usize);
        let seed = outline.find(|&at| has_color(at))?;
        if let Some(index) = self.labels[seed].checked_sub(1) {
            return Some(self.bounds[usize::from(index)]);
        }

        let label = u16::try_from(self.bounds.len() + 1).ok()?;
        let (mut bounds, mut seeds) = (rect.center(), vec![seed]);
        while let Some(seed) = seeds.pop() {
            let is_open = |labels: &[u16], at: usize| labels[at] == 0 && has_color(at);
            if !is_open(&self.labels, seed) {
                continue;
            }
            let row = seed - seed % width;
            let start = (row..seed).rfind(|&at| !is_open(&self.labels, at)).map_or(row, |at| at + 1);
            let end = (seed..row + width).find(|&at| !is_open(&self.labels, at)).unwrap_or(row + width);
            self.labels[start..end].fill(label);
            let (x, y) = ((start - row) as i32, (row / width) as i32);
            bounds = bounds.hull(Rect { x, y, width: (end - start) as u32, height: 1 });
            let below = Some(start + width).filter(|&at| at < pixels.len());
            for first in start.checked_sub(width).into_iter().chain(below) {
                let mut was_open = false;
                seeds.extend((first..first + end - start).filter(|&at| {
                    let open = is_open(&self.labels, at);
                    !std::mem::replace(&mut was_open, open) && open
                }));
            }
        }
        self.bounds.push(bounds);
        Some(bounds)
    }
}
