use image::RgbImage;
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{desk::pixel_at, *};
use crate::capture::Placement;

impl Watcher {
    fn draw_as(&self, [width, height]: [f64; 2], content_scale: f64, scale_factor: f64) {
        let (plan, _, feed) = self.desk.live().unwrap();
        let shape = Shape { content: Area([0.0, 0.0, width, height]), content_scale, scale_factor };
        desk::send(&feed, &plan, &[], shape);
    }
}

#[test]
fn a_rect_in_points_gives_exactly_its_native_pixels() {
    let mut random = StdRng::seed_from_u64(1);
    for (number, scale, bounds) in [(1, 2, [0, 0, 101, 60]), (2, 1, [0, 0, 90, 70])] {
        for _ in 0..40 {
            let place = [-20..110, -20..70, 1..60, 1..60].map(|range| random.random_range(range));
            let mut watcher = Watcher::new(Target::DisplayNumber(number), Some(place));
            let Some(seen) = rect(place).intersect(rect(bounds)) else {
                assert_eq!(watcher.state(), State::Outside);
                continue;
            };
            let (left, top) = (seen.x as u32 * scale, seen.y as u32 * scale);
            let image = RgbImage::from_fn(seen.width * scale, seen.height * scale, |x, y| {
                pixel_at(left + x, top + y)
            });
            assert_eq!(
                watcher.shot(),
                Shot::Picture(image.into(), Placement { origin: (seen.x, seen.y), scale: scale.into() })
            );
        }
    }
}

#[test]
fn a_crop_never_reads_past_its_bytes() {
    for outside in [[-1, 0, 1, 1], [0, -1, 1, 1], [3, 0, 2, 1], [0, 1, 1, 2]] {
        assert_eq!(crop_bgra(&[0; 32], 16, rect(outside)), None);
    }
}

#[test]
fn a_window_has_the_scale_of_the_display_that_holds_most_of_it() {
    let mut watcher = Watcher::of_window("doom");
    assert_eq!(watcher.size(), (82, 60));
    let moved = |x| move |survey: &mut Survey| survey.panes[0].bounds = Area([x, -0.4, 41.2, 30.0]).rounded();
    assert_eq!(watcher.after(moved(-15.5)).shot(), Shot::Unchanged);
    assert_eq!(watcher.after(moved(-30.0)).size(), (41, 30));
}

#[test]
fn a_resized_window_is_noticed_at_its_first_frame() {
    let mut watcher = Watcher::of_window("doom");
    watcher.shot();
    watcher.desk.0.lock().survey.panes[0].bounds.width = 50;
    watcher.draw_as([41.0, 24.6], 0.82, 2.0);
    assert_eq!(watcher.size(), (100, 60));
}

#[test]
fn a_rect_is_not_cut_from_a_window_that_does_not_fill_its_frame() {
    let mut watcher = Watcher::new(Target::Window("doom".to_owned()), Some([0, 0, 10, 10]));
    watcher.size();
    // Shrunk by a panel beside it, shrunk by one at its corner, and drawn at a lower scale.
    for (size, content_scale, scale_factor) in
        [([41.0, 20.0], 0.67, 2.0), ([41.0, 30.0], 0.8, 2.0), ([41.0, 30.0], 1.0, 1.0)]
    {
        watcher.draw_as(size, content_scale, scale_factor);
        assert_eq!(watcher.state(), State::Hidden);
    }
    // Rounded, and enlarged from a lower scale.
    for (size, content_scale, scale_factor) in [([41.0, 29.5], 0.99, 2.0), ([82.0, 60.0], 2.0, 1.0)] {
        watcher.draw_as(size, content_scale, scale_factor);
        assert_eq!(watcher.size(), (20, 20));
    }
}

#[test]
fn only_a_dirty_rect_that_touches_the_region_costs_a_picture() {
    let mut watcher = Watcher::new(Target::MainDisplay, Some([10, 10, 5, 5]));
    watcher.size();
    watcher.desk.draw(&[[0.0, 0.0, 20.0, 100.0], [30.0, 20.0, 9.0, 9.0]]);
    assert_eq!(watcher.shot(), Shot::Unchanged);

    // The change is two frames back by the time of the grab.
    watcher.desk.draw(&[[29.5, 29.5, 0.2, 0.2]]);
    watcher.desk.draw(&[[0.0, 0.0, 1.0, 1.0]]);
    watcher.size();
    watcher.desk.draw(&[]);
    watcher.size();
}

#[test]
fn an_unplugged_display_is_reported_and_found_again_under_another_id() {
    let mut watcher = Watcher::new(Target::DisplayNumber(2), None);
    assert_eq!(watcher.size(), (90, 70));
    assert_eq!(watcher.after(|survey| survey.monitors[0].name = "Another".to_owned()).state(), State::Gone);
    assert!(watcher.desk.live().is_none());
    watcher.after(|survey| (survey.monitors[0].name, survey.monitors[0].id) = ("Side".to_owned(), 8)).size();
    assert!(matches!(watcher.desk.live().unwrap().0.content, Content::DisplayWith(8, _)));
    assert_eq!(watcher.after(|survey| survey.monitors[0].scale = 2).size(), (180, 140));
}

#[test]
fn an_apps_helper_windows_do_not_rival_its_window() {
    let mut watcher = Watcher::of_window("crispy");
    let helpers = [
        Pane { on_screen: false, ..pane(11, "", "crispy", [0, 0, 9, 9]) },
        Pane { layer: 25, ..pane(12, "Item-0", "crispy", [0, 0, 9, 9]) },
    ];
    assert_eq!(watcher.after(|survey| survey.panes.extend(helpers)).size(), (82, 60));
    assert_eq!(watcher.screen.list().unwrap().windows.len(), 1);
    assert_eq!(watcher.after(|survey| survey.panes[0].on_screen = false).state(), State::Hidden);
    assert_eq!(watcher.after(|survey| survey.panes.clear()).state(), State::Gone);
}
