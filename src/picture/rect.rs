use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

impl Rect {
    pub fn right(self) -> i64 {
        i64::from(self.x) + i64::from(self.width)
    }

    pub fn bottom(self) -> i64 {
        i64::from(self.y) + i64::from(self.height)
    }

    /// The area common to both, unless it is empty.
    pub fn intersect(self, other: Rect) -> Option<Rect> {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let width = u32::try_from(self.right().min(other.right()) - i64::from(x)).ok()?;
        let height = u32::try_from(self.bottom().min(other.bottom()) - i64::from(y)).ok()?;
        (width > 0 && height > 0).then_some(Rect { x, y, width, height })
    }

    /// The smallest rect round both.
    pub fn hull(self, other: Rect) -> Rect {
        Self::between(
            (self.x.min(other.x).into(), self.y.min(other.y).into()),
            (self.right().max(other.right()), self.bottom().max(other.bottom())),
        )
    }

    /// The rect between a top left and a bottom right corner.
    pub fn between((left, top): (i64, i64), (right, bottom): (i64, i64)) -> Rect {
        Rect { x: left as i32, y: top as i32, width: (right - left) as u32, height: (bottom - top) as u32 }
    }

    pub fn shift(self, (right, down): (i32, i32)) -> Rect {
        Rect { x: self.x.saturating_add(right), y: self.y.saturating_add(down), ..self }
    }

    /// The same area, counted from the corner of `outer`.
    pub fn relative_to(self, outer: Rect) -> Rect {
        self.shift((-outer.x, -outer.y))
    }

    /// Adds a margin on the left and right, and one at the top and bottom.
    pub fn grow(self, across: u32, down: u32) -> Rect {
        let (across, down) = (i64::from(across), i64::from(down));
        Self::between(
            (i64::from(self.x) - across, i64::from(self.y) - down),
            (self.right() + across, self.bottom() + down),
        )
    }

    /// Multiplies every coordinate, and rounds outwards.
    pub fn scaled(self, factor: f64) -> Rect {
        /// Keeps a product that should be whole from being rounded outwards.
        const SLACK: f64 = 1e-6;
        let limited = |edge: f64| i64::from(edge as i32);
        let start = |edge: i32| limited((f64::from(edge) * factor + SLACK).floor());
        let end = |edge: i64| limited((edge as f64 * factor - SLACK).ceil());
        Self::between((start(self.x), start(self.y)), (end(self.right()), end(self.bottom())))
    }

    pub fn touches(self, other: Rect) -> bool {
        self.intersect(other).is_some()
    }

    pub fn contains(self, other: Rect) -> bool {
        self.intersect(other) == Some(other)
    }

    /// The pixel in the middle.
    pub fn center(self) -> Rect {
        Rect { width: 1, height: 1, ..self }.shift(((self.width / 2) as i32, (self.height / 2) as i32))
    }

    pub fn area(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    /// x, y, width and height, as the config file and JSON write them.
    pub fn numbers(self) -> [i64; 4] {
        [self.x.into(), self.y.into(), self.width.into(), self.height.into()]
    }

    /// Joins the rects that overlap, until none do.
    pub fn merged(rects: impl IntoIterator<Item = Rect>) -> Vec<Rect> {
        let mut apart: Vec<Rect> = Vec::new();
        for mut rect in rects {
            while let Some(at) = apart.iter().position(|other| other.touches(rect)) {
                rect = rect.hull(apart.swap_remove(at));
            }
            apart.push(rect);
        }
        apart
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {}, {}, {}]", self.x, self.y, self.width, self.height)
    }
}
