use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{super::gate::Gate, *};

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
        let seen = rect.intersect(Rect { x: 0, y: 0, width: 99, height: 99 }).unwrap();
        let mut image = RgbImage::from_fn(seen.width * scale, seen.height * scale, |_, _| Rgb([9; 3]));
        let mut gate = Gate::new(&WatchConfig { rect: Some(rect), ignore: ignore.clone(), ..config("a") });
        assert!(gate.admits(&image.clone().into()) && !gate.admits(&image.clone().into()));

        let (x, y) = (rng.random_range(0..image.width()), rng.random_range(0..image.height()));
        image[(x, y)].0[case as usize % 3] += 1;
        let (x, y) = ((x / scale) as i32 + seen.x - rect.x, (y / scale) as i32 + seen.y - rect.y);
        let covered =
            ignore.iter().any(|ignored| ignored.intersect(Rect { x, y, width: 1, height: 1 }).is_some());
        assert_eq!(gate.admits(&image.into()), !covered, "case {case}");
    }
}

#[test]
fn the_same_bytes_in_another_shape_open_the_gate() {
    let mut gate = Gate::new(&config("a"));
    assert!(gate.admits(&RgbImage::new(2, 3).into()) && gate.admits(&RgbImage::new(3, 2).into()));
}

#[test]
fn boxes_hide_nothing_while_a_screen_edge_clips_the_crop() {
    let corner = |side| Rect { x: 0, y: 0, width: side, height: side };
    let mut gate = Gate::new(&WatchConfig { rect: Some(corner(8)), ignore: vec![corner(2)], ..config("a") });
    let mut clipped = RgbImage::new(5, 8);
    assert!(gate.admits(&clipped.clone().into()));
    clipped[(0, 0)] = Rgb([1; 3]);
    assert!(gate.admits(&clipped.into()));
}
