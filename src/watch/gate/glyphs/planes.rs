//! Pixels with each channel apart, so that loops over them compile to vector code.

/// A pixel that moves less than this many levels has held still.
pub(super) const STILL: u8 = 2;

pub struct Planes {
    pub(super) width: usize,
    pub(super) channels: [Vec<u8>; 3],
}

impl Planes {
    /// The picture must not be empty.
    pub fn new(rgb: &[u8], width: usize, hidden: Option<&[bool]>) -> Self {
        let pixels = rgb.as_chunks::<3>().0;
        let mut channels = [(); 3].map(|()| vec![0; pixels.len()]);
        let [red, green, blue] = &mut channels;
        for (((pixel, red), green), blue) in pixels.iter().zip(red).zip(green).zip(blue) {
            [*red, *green, *blue] = *pixel;
        }
        let mut planes = Self { width, channels };
        if let Some(hidden) = hidden {
            planes.hide(hidden);
        }
        planes
    }

    /// Paints each hidden pixel like the last one that is not, which makes no glyph and keeps a tint.
    fn hide(&mut self, hidden: &[bool]) {
        let first = hidden.iter().position(|hidden| !hidden);
        for channel in &mut self.channels {
            let mut last = first.map_or(0, |first| channel[first]);
            for (level, &hidden) in channel.iter_mut().zip(hidden) {
                last = if hidden { last } else { *level };
                *level = last;
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.channels[0].len()
    }

    pub(super) fn height(&self) -> usize {
        self.len() / self.width
    }

    pub(super) fn pixel(&self, at: usize) -> [u8; 3] {
        [self.channels[0][at], self.channels[1][at], self.channels[2][at]]
    }

    /// For each pixel, the most that any channel differs.
    pub(super) fn differences(&self, other: &Self) -> Vec<u8> {
        let mut most = vec![0; self.len()];
        for (ours, theirs) in self.channels.iter().zip(&other.channels) {
            for ((most, a), b) in most.iter_mut().zip(ours).zip(theirs) {
                *most = a.abs_diff(*b).max(*most);
            }
        }
        most
    }
}

pub(super) fn span(levels: &[u8]) -> u8 {
    let (least, most) = levels.iter().fold((u8::MAX, 0), |(least, most), &l| (least.min(l), most.max(l)));
    most.saturating_sub(least)
}

/// The levels round the picture's edge.
pub(super) fn border(levels: &[u8], width: usize) -> impl Iterator<Item = u8> {
    let sides = levels.chunks_exact(width).flat_map(move |row| [row[0], row[width - 1]]);
    levels[..width].iter().chain(&levels[levels.len() - width..]).copied().chain(sides)
}

/// The highest level within two pixels of each. A row's end counts as next to the next one's start.
pub(super) fn highest_nearby(levels: &[u8], width: usize) -> Vec<u8> {
    let spread = |levels: &[u8], stride: usize| {
        let mut highest = levels.to_vec();
        for shift in [stride, 2 * stride].map(|shift| shift.min(levels.len())) {
            highest.iter_mut().zip(&levels[shift..]).for_each(|(high, &level)| *high = level.max(*high));
            highest[shift..].iter_mut().zip(levels).for_each(|(high, &level)| *high = level.max(*high));
        }
        highest
    };
    spread(&spread(levels, 1), width)
}

/// How many pairs of levels pass the test.
pub(super) fn count(a: &[u8], b: &[u8], test: impl Fn(u8, u8) -> bool) -> usize {
    // A sum that fits a byte takes the widest vectors.
    let part = |(a, b): (&[u8], &[u8])| {
        a.iter().zip(b).fold(0u8, |sum, (&a, &b)| sum.wrapping_add(u8::from(test(a, b))))
    };
    a.chunks(224).zip(b.chunks(224)).map(part).map(usize::from).sum()
}

/// The places of the levels that are not zero, quickly if they are few.
pub(super) fn marked(levels: &[u8]) -> impl Iterator<Item = usize> {
    let (words, rest) = levels.as_chunks::<8>();
    let busy = words
        .iter()
        .zip((0..).step_by(8))
        .filter(|(word, _)| **word != [0; 8])
        .flat_map(|(_, at)| at..at + 8);
    busy.chain(levels.len() - rest.len()..levels.len()).filter(|&at| levels[at] > 0)
}

/// How far a level lies above both its neighbours, or below both.
pub(super) fn stands_out(level: u8, before: u8, after: u8) -> u8 {
    level.saturating_sub(before.max(after)) | before.min(after).saturating_sub(level)
}
