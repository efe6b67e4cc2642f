use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{super::gate::Gate, *};
use crate::capture::Placement;

#[test]
fn one_level_in_one_pixel_opens_the_gate_unless_a_box_covers_it() {
    let mut rng = StdRng::seed_from_u64(1);
    for case in 0..2000 {
        let mut any_rect = |least| Rect {
            x: rng.random_range(-4..12),
            y: rng.random_range(-4..12),
            width: rng.random_range(least..10),
            height: rng.random_range(least..10),
        };
        let (rect, ignore) = (any_rect(5), [(); 3].map(|()| any_rect(1)).to_vec());
        let scale = 1 + case % 2;
        // The source's edges may clip the rect on any side.
        let (x, y) = (rect.x + rng.random_range(0..3), rect.y + rng.random_range(0..3));
        let seen = rect.intersect(Rect { x, y, width: 7, height: 7 }).unwrap();
        let placement = Placement { origin: (seen.x, seen.y), scale: scale.into() };
        let mut image = RgbImage::from_fn(seen.width * scale, seen.height * scale, |_, _| Rgb([9; 3]));
        let mut gate = Gate::new(&WatchSpec { rect: Some(rect), ignore: ignore.clone(), ..config("a") });
        let mut admits =
            |image: &RgbImage| gate.admit(&image.clone().into(), placement, Instant::now()).is_some();
        assert!(admits(&image) && !admits(&image));

        let (x, y) = (rng.random_range(0..image.width()), rng.random_range(0..image.height()));
        image[(x, y)].0[case as usize % 3] += 1;
        let (x, y) = ((x / scale) as i32 + seen.x - rect.x, (y / scale) as i32 + seen.y - rect.y);
        let covered =
            ignore.iter().any(|ignored| ignored.intersect(Rect { x, y, width: 1, height: 1 }).is_some());
        assert_eq!(admits(&image), !covered, "case {case}");
    }
}

#[test]
fn the_same_bytes_in_another_shape_or_place_open_the_gate() {
    let mut gate = Gate::new(&config("a"));
    for (width, height, x) in [(2, 3, 0), (3, 2, 0), (3, 2, 1)] {
        assert!(
            gate.admit(
                &RgbImage::new(width, height).into(),
                Placement { origin: (x, 0), scale: 1.0 },
                Instant::now()
            )
            .is_some()
        );
    }
}

#[test]
fn boxes_are_in_points_when_the_watch_has_no_rect() {
    let mut gate =
        Gate::new(&WatchSpec { ignore: vec![Rect { x: 2, y: 2, width: 2, height: 2 }], ..config("a") });
    let mut image = RgbImage::new(8, 8);
    for (at, opens) in [(0, true), (7, false), (3, true)] {
        image[(at, at)] = Rgb([1; 3]);
        assert_eq!(
            gate.admit(&image.clone().into(), Placement { origin: (0, 0), scale: 2.0 }, Instant::now())
                .is_some(),
            opens
        );
    }
}
