//! Rects as X11 capture needs them: what to fetch, and what to leave out.

use x11rb::protocol::xproto::Rectangle;

use image::RgbImage;

use crate::picture::Rect;

/// One more request costs about as much as copying this many pixels.
const FETCH_OVERHEAD: u64 = 128 * 128;

/// Merges rects into a few fetches, such that each wanted rect lies wholly in one of them.
pub fn group(wanted: impl IntoIterator<Item = Rect>) -> Vec<Rect> {
    let cheaper_as_one = |a: Rect, b: Rect| a.hull(b).area() <= a.area() + b.area() + FETCH_OVERHEAD;
    let mut groups: Vec<Rect> = Vec::new();
    for mut rect in wanted {
        while let Some(near) = groups.iter().position(|&group| cheaper_as_one(group, rect)) {
            rect = rect.hull(groups.swap_remove(near));
        }
        groups.push(rect);
    }
    groups
}

/// Paints the holes black in an image that shows `shown`.
pub fn blank(image: &mut RgbImage, shown: Rect, holes: &[Rect]) {
    for hole in holes.iter().filter_map(|hole| hole.intersect(shown)) {
        let hole = hole.relative_to(shown);
        let rows = image.chunks_exact_mut(shown.width as usize * 3);
        for row in rows.skip(hole.y as usize).take(hole.height as usize) {
            row[hole.x as usize * 3..hole.right() as usize * 3].fill(0);
        }
    }
}

pub fn rect(x: impl Into<i32>, y: impl Into<i32>, width: u16, height: u16) -> Rect {
    Rect { x: x.into(), y: y.into(), width: width.into(), height: height.into() }
}

pub fn rects(rectangles: &[Rectangle]) -> Vec<Rect> {
    rectangles.iter().map(|r| rect(r.x, r.y, r.width, r.height)).collect()
}

#[cfg(test)]
mod tests {
    use image::Rgb;
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::capture::{
        area::{subtract, touches},
        testing::rect,
    };

    fn scatter(random: &mut StdRng, span: i32) -> Vec<Rect> {
        let count = random.random_range(0..12);
        let mut next = |from| random.random_range(from..span);
        (0..count).map(|_| rect([next(-5), next(-5), next(2) / 2, next(2) / 2])).collect()
    }

    #[test]
    fn neighbours_share_a_fetch_and_far_corners_do_not() {
        let groups = group([rect([0, 0, 100, 40]), rect([1800, 1000, 100, 40]), rect([110, 0, 100, 40])]);
        assert_eq!(groups, [rect([1800, 1000, 100, 40]), rect([0, 0, 210, 40])]);
    }

    #[test]
    fn every_rect_lies_in_a_group() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..200 {
            let wanted = scatter(&mut random, 2000);
            let groups = group(wanted.clone());
            assert!(groups.len() <= wanted.len());
            assert!(
                wanted.iter().all(|&rect| groups.iter().any(|group| group.intersect(rect) == Some(rect)))
            );
        }
    }

    #[test]
    fn subtracting_and_blanking_remove_exactly_the_holes() {
        let mut random = StdRng::seed_from_u64(2);
        let shown = rect([-2, 3, 16, 12]);
        for _ in 0..100 {
            let holes = scatter(&mut random, 16);
            let left = subtract(vec![shown], &holes);
            let mut image = RgbImage::from_pixel(shown.width, shown.height, Rgb([9; 3]));
            blank(&mut image, shown, &holes);
            for (x, y, pixel) in image.enumerate_pixels() {
                let point = rect([x as i32 + shown.x, y as i32 + shown.y, 1, 1]);
                assert_eq!(touches(point, &left), !touches(point, &holes));
                assert_eq!(pixel.0 == [0; 3], touches(point, &holes));
            }
        }
    }
}
