//! The geometry that every platform's capture shares.

use super::{State, Unavailable};
use crate::picture::Rect;

/// The part of a region that lies in `visible`, both in the source's coordinates.
pub fn clip(rect: Option<Rect>, visible: Rect) -> Result<Rect, Unavailable> {
    let rect = rect.unwrap_or(visible);
    rect.intersect(visible).ok_or_else(|| {
        State::Outside.because(format!(
            "the rect {rect} lies outside the source, which spans {visible}; \
             change `rect`, which counts from the source's top left corner"
        ))
    })
}

pub fn touches(rect: Rect, others: &[Rect]) -> bool {
    others.iter().any(|other| other.touches(rect))
}

/// What is left of `rects` outside all the holes.
pub fn subtract(mut rects: Vec<Rect>, holes: &[Rect]) -> Vec<Rect> {
    for &hole in holes {
        let mut left = Vec::with_capacity(rects.len());
        for rect in rects {
            let Some(cut) = rect.intersect(hole) else {
                left.push(rect);
                continue;
            };
            let (x, y, cut_x, cut_y) = (rect.x.into(), rect.y.into(), cut.x.into(), cut.y.into());
            let sides = [
                Rect::between((x, y), (rect.right(), cut_y)),
                Rect::between((x, cut.bottom()), (rect.right(), rect.bottom())),
                Rect::between((x, cut_y), (cut_x, cut.bottom())),
                Rect::between((cut.right(), cut_y), (rect.right(), cut.bottom())),
            ];
            left.extend(sides.into_iter().filter(|side| side.width > 0 && side.height > 0));
        }
        rects = left;
    }
    rects
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::testing::rect;

    #[test]
    fn a_rect_is_clipped_or_named_as_outside() {
        let screen = rect([0, 0, 100, 50]);
        assert_eq!(clip(None, screen), Ok(screen));
        assert_eq!(
            clip(Some(Rect { height: u32::MAX, ..rect([-10, 40, 30, 0]) }), screen),
            Ok(rect([0, 40, 20, 10]))
        );
        let outside = clip(Some(rect([100, 0, 5, 5])), screen).unwrap_err();
        assert_eq!(outside.state, State::Outside);
        assert!(outside.message.contains("[0, 0, 100, 50]"), "{outside}");
    }
}
