use rand::{Rng, SeedableRng, rngs::StdRng};
use x11rb::protocol::{
    randr::{ConnectionExt as _, MonitorInfo},
    xproto::{ConfigureWindowAux, ConnectionExt as _},
};

use super::*;

fn plug(server: &Xvfb, name: &str, x: i16, width: u16) {
    let (connection, root) = server.connect();
    let name = connection.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
    let monitor = MonitorInfo { name, x, width, height: 100, ..Default::default() };
    connection.randr_set_monitor(root, monitor).unwrap().check().unwrap();
}

#[test]
fn a_still_screen_costs_no_fetch_and_a_change_fetches_only_its_rect() {
    let server = Xvfb::start();
    let window = server.window("hud", [0, 0, 1920, 1080]);
    let rects: Vec<_> = (0..8).map(|n| [n % 4 * 104, n / 4 * 1000, 100, 40]).collect();
    let mut eight = Watcher::new(&screen(&server), Target::MainDisplay, &rects);
    let mut whole = Watcher::new(&screen(&server), Target::MainDisplay, &[]);
    assert!(eight.shots().iter().all(|shot| matches!(shot, Shot::Picture(p, _) if is_plain(p, [255; 3]))));
    assert_eq!(eight.fetched(), [rect([0, 0, 412, 40]), rect([0, 1000, 412, 40])]);
    assert!(eight.shares_memory());
    assert_eq!(whole.picture().size(), (1920, 1080));
    for _ in 0..20 {
        assert_eq!(eight.shots(), vec![Shot::Unchanged; 8]);
        assert_eq!(whole.shot(), Shot::Unchanged);
    }
    assert_eq!(whole.fetched().len(), 1);

    window.fill([900, 500, 50, 50], RED);
    window.fill([203, 39, 1, 1], RED);
    let Shot::Picture(changed, _) = &eight.shots()[1] else { panic!("a change of one pixel was missed") };
    assert_eq!(changed.image().get_pixel(99, 39).0, [255, 0, 0]);
    assert_eq!(eight.fetched(), [rect(rects[1])]);
}

#[test]
fn a_fetch_that_confirms_a_still_rect_is_unchanged() {
    let server = Xvfb::start_with("64x64x24", &[]);
    let mut watcher =
        Watcher::new(&X11Screen::at(address(&server), Duration::ZERO), Target::MainDisplay, &[]);
    watcher.picture();
    assert_eq!([watcher.shot(), watcher.shot()], [Shot::Unchanged, Shot::Unchanged]);
    assert_eq!(watcher.fetched().len(), 3);
}

#[test]
fn no_change_is_missed_whenever_a_region_is_due() {
    let server = Xvfb::start_with("200x200x24", &[]);
    let window = server.window("hud", [10, 10, 150, 150]);
    window.configure(ConfigureWindowAux::new().border_width(7));
    let cover = server.window("cover", [0, 0, 40, 40]);
    let mut random = StdRng::seed_from_u64(3);
    let rects: Vec<_> = (0..6).map(|n| Some(rect([n * 25, n * 20, 30, 30]))).collect();
    for target in [Target::MainDisplay, Target::Window("hud".into())] {
        let (mut source, mut truth) = (screen(&server).open(&target), screen(&server).open(&target));
        let mut held: Vec<_> =
            rects.iter().map(|&rect| (Region { rect, since: None }, Shot::Unchanged)).collect();
        let mut skipped = 0;
        for _ in 0..300 {
            let (x, y) = (random.random_range(0..150), random.random_range(0..150));
            match random.random_range(0..20) {
                0 => window.move_to(x / 4, y / 4),
                1..4 => cover.move_to(x, y),
                _ => window.fill([x, y, 5, 5], random.random()),
            }
            let (region, last) = &mut held[random.random_range(0..rects.len())];
            let mut grab = source.grab(&[*region]);
            region.since = Some(grab.stamp);
            match grab.shots.remove(0) {
                Shot::Unchanged => skipped += 1,
                Shot::Unavailable(why) => panic!("{why}"),
                picture => *last = picture,
            }
            assert_eq!(*last, truth.grab(&[Region { since: None, ..*region }]).shots[0], "{target}");
        }
        assert!(skipped > 50, "{target}: {skipped}");
    }
}

#[test]
fn a_rect_is_clipped_to_its_display_which_may_be_unplugged() {
    let server = Xvfb::start_with("300x100x24", &[]);
    plug(&server, "DP-1", 200, 100);
    let window = server.window("hud", [200, 0, 100, 100]);
    let shown = Picture::from(window.show("42"));
    let listing = screen(&server).list().unwrap();
    assert!(listing.displays.iter().any(|d| d.name == "DP-1" && d.bounds == rect([200, 0, 100, 100])));

    let rects = [[-20, 30, 71, 500], [100, 0, 5, 5]];
    let mut watcher = Watcher::new(&screen(&server), Target::DisplayName("dp-1".into()), &rects);
    let shots = watcher.shots();
    assert_eq!(
        shots[0],
        Shot::Picture(shown.crop(rect([0, 30, 51, 70])).unwrap(), Placement { origin: (0, 30), scale: 1.0 })
    );
    assert!(matches!(&shots[1], Shot::Unavailable(why) if why.state == State::Outside));

    let (x, root) = server.connect();
    x.randr_delete_monitor(root, window.atom("DP-1")).unwrap().check().unwrap();
    assert_eq!(watcher.state(), State::Gone);
    plug(&server, "DP-1", 200, 100);
    assert_eq!(watcher.shot(), shots[0]);
}

#[test]
fn other_depths_and_padded_rows_give_the_same_colours() {
    for (depth, red) in [(15, 0x7c00), (16, 0xf800), (24, RED), (30, 0x3ff0_0000)] {
        let server = Xvfb::start_with(&format!("64x64x{depth}"), &[]);
        let window = server.window("hud", [3, 3, 7, 5]);
        window.fill([0, 0, 7, 5], red);
        let mut watcher = Watcher::new(&screen(&server), Target::MainDisplay, &[[3, 3, 7, 5]]);
        assert!(is_plain(&watcher.picture(), [255, 0, 0]), "depth {depth}");
    }
    let palette = Xvfb::start_with("64x64x8", &[]);
    assert_eq!(Watcher::new(&screen(&palette), Target::MainDisplay, &[]).state(), State::Unsupported);
}

#[test]
fn an_excluded_window_is_blanked_as_it_comes_moves_and_goes() {
    let server = Xvfb::start_with("200x100x24", &[]);
    let _wall = server.window("wall", [0, 0, 200, 100]);
    let screen = screen(&server);
    let mut watcher = Watcher::new(&screen, Target::MainDisplay, &[]);
    let empty = watcher.shot();
    let blank_at = |picture: Picture, x| is_plain(&picture.crop(rect([x, 10, 50, 50])).unwrap(), [0; 3]);

    screen.exclude(&excluding("VAULT"));
    let secret = server.window("my vault", [10, 10, 50, 50]);
    secret.show("pin");
    assert!(blank_at(watcher.picture(), 10));
    assert_eq!(Watcher::new(&screen, Target::Window("my".into()), &[]).state(), State::Excluded);
    assert_eq!(screen.list().unwrap().windows.len(), 1);

    secret.move_to(120, 10);
    assert!(blank_at(watcher.picture(), 120));
    drop(secret);
    watcher.wait_for(&empty);

    let late = server.window("mail", [60, 10, 50, 50]);
    assert!(!blank_at(watcher.picture(), 60));
    late.retitle("Vault");
    assert!(matches!(watcher.shot(), Shot::Picture(picture, _) if blank_at(picture.clone(), 60)));
}

#[test]
fn a_rect_is_excluded_by_one_pixel_and_a_display_only_by_all() {
    let server = Xvfb::start_with("200x100x24", &[]);
    let screen = screen(&server);
    screen.exclude(&excluding("vault"));
    let secret = server.window("vault", [49, 49, 50, 50]);
    let of = |rects| Watcher::new(&screen, Target::MainDisplay, rects);
    let (mut touched, mut beside, mut whole) = (of(&[[0, 0, 50, 50]]), of(&[[0, 0, 49, 50]]), of(&[]));
    assert_eq!(touched.state(), State::Excluded);
    assert_eq!((beside.picture().size(), whole.picture().size()), ((49, 50), (200, 100)));
    secret.configure(ConfigureWindowAux::new().x(0).y(0).width(200).height(100));
    assert_eq!([beside.state(), whole.state()], [State::Excluded; 2]);
    drop(secret);
    touched.wait_for(&shot_of(&RgbImage::new(50, 50)));
}

#[test]
fn xwaylands_root_is_never_a_picture_but_its_windows_are() {
    let server = Xvfb::start_with("200x100x24", &[]);
    plug(&server, "XWAYLAND0", 0, 200);
    let window = server.window("hud", [0, 0, 100, 50]);
    let shown = window.show("7");
    let xwayland = screen(&server);
    assert_eq!((xwayland.list().unwrap().displays, xwayland.is_under_wayland()), (vec![], true));
    assert_eq!(Watcher::new(&screen(&server), Target::MainDisplay, &[]).state(), State::Unsupported);
    assert_eq!(Watcher::of_window(&server, "hud").shot(), shot_of(&shown));
}

#[test]
fn a_missing_display_variable_is_explained() {
    for (wayland, state) in [(true, State::Unsupported), (false, State::Disconnected)] {
        let why = X11Screen::at(Address { display: None, wayland, timeout: GENEROUS }, Duration::MAX)
            .list()
            .unwrap_err();
        assert_eq!((why.state, why.message.contains("Wayland")), (state, wayland));
    }
}
