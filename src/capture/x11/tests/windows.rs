use x11rb::{
    connection::Connection,
    protocol::{
        Event,
        shape::{ConnectionExt as _, SK, SO},
        xproto::{
            AtomEnum, ClipOrdering, ConfigureWindowAux, ConnectionExt as _, CreateWindowAux, EventMask,
            PropMode, Rectangle,
        },
    },
    wrapper::ConnectionExt as _,
};

use super::*;

#[test]
fn a_window_is_followed_as_it_moves_hides_closes_and_reopens() {
    let server = Xvfb::start();
    let mut watcher = Watcher::of_window(&server, "ÜBER");
    assert_eq!(watcher.state(), State::Gone);
    for value in ["87", "12"] {
        let window = server.window("Spiel über 体力", [50, 50, 121, 60]);
        window.configure(ConfigureWindowAux::new().border_width(3));
        let shown = shot_of(&window.show(value));
        assert_eq!(watcher.shot(), shown);
        watcher.wait_for(&Shot::Unchanged);

        window.move_to(-60, 1050);
        assert_eq!(shot_of(watcher.picture().image()), shown);
        window.unmap();
        assert_eq!(watcher.state(), State::Hidden);
        window.map();
        assert_eq!(watcher.shot(), shown);
    }
    assert_eq!(watcher.state(), State::Gone);
}

#[test]
fn twenty_resizes_each_give_the_right_pixels() {
    let server = Xvfb::start();
    let window = server.window("hud", [0, 0, 50, 50]);
    let mut watcher = Watcher::of_window(&server, "hud");
    for step in 0..20 {
        window.resize(41 + step * 37 % 200, 30 + step * 53 % 90);
        let shown = window.show(&step.to_string());
        assert_eq!(watcher.shot(), shot_of(&shown));
    }
}

#[test]
fn a_covered_window_gives_its_own_pixels() {
    let server = Xvfb::start();
    let window = server.window("hud", [0, 0, 120, 60]);
    let shown = window.show("1");
    let cover = server.window("cover", [20, 10, 300, 300]);
    cover.fill([0, 0, 300, 300], RED);
    let mut watcher = Watcher::of_window(&server, "hud");
    assert_eq!(watcher.shot(), shot_of(&shown));
    cover.fill([0, 0, 300, 300], 0xff);
    assert_eq!(watcher.shot(), Shot::Unchanged);
    let shown = window.show("2");
    assert_eq!(watcher.shot(), shot_of(&shown));
}

#[test]
fn what_a_program_has_not_drawn_is_a_state_and_not_the_cover() {
    let server = Xvfb::start();
    let window = server.unmapped_window("hud", [0, 0, 100, 50], CreateWindowAux::new());
    window.map();
    window.fill([0, 0, 100, 50], RED);
    let _cover = server.window("cover", [50, 0, 100, 100]);
    let mut watcher = Watcher::of_window(&server, "hud");
    assert_eq!(watcher.state(), State::Hidden);
    window.fill([50, 0, 25, 50], RED);
    assert_eq!(watcher.state(), State::Hidden);
    window.fill([75, 0, 25, 50], RED);
    assert!(is_plain(&watcher.picture(), [255, 0, 0]));

    for change in [|w: &xvfb::TestWindow| w.resize(120, 50), |w: &xvfb::TestWindow| (w.unmap(), w.map()).1] {
        change(&window);
        assert_eq!(watcher.state(), State::Hidden);
        window.fill([0, 0, 120, 50], RED);
        assert!(is_plain(&watcher.picture(), [255, 0, 0]));
    }
}

#[test]
fn storage_that_was_filled_from_an_excluded_window_is_read_only_after_a_redraw() {
    let server = Xvfb::start_with("300x200x24", &[]);
    let screen = screen(&server);
    for border in [0, 1] {
        // It has no background, like the windows of SDL and OpenGL programs.
        let window = server.unmapped_window(
            "hud",
            [0, 0, 100, 50],
            CreateWindowAux::new().event_mask(EventMask::EXPOSURE),
        );
        window.configure(ConfigureWindowAux::new().border_width(border));
        window.map();
        let secret = server.window("Passwords - KeePassXC", [50, 0, 200, 200]);
        secret.set_class("keepassxc", "KeePassXC");
        // Two spellings of one target must both know what is unpainted.
        let mut watchers = ["hud", "HU"].map(|text| Watcher::new(&screen, Target::Window(text.into()), &[]));
        let was_exposed = || {
            window.x.sync().unwrap();
            let events = std::iter::from_fn(|| window.x.poll_for_event().unwrap());
            events.filter(|event| matches!(event, Event::Expose(_))).count() > 0
        };
        for width in [120, 140] {
            was_exposed();
            assert_eq!(watchers.each_mut().map(Watcher::state), [State::Hidden; 2]);
            assert!(was_exposed(), "the program was not asked to redraw");
            window.fill([0, 0, 200, 50], RED);
            assert!(watchers.iter_mut().all(|watcher| is_plain(&watcher.picture(), [255, 0, 0])));
            window.fill([0, 0, 200, 50], RED);
            window.resize(width, 50);
        }
    }
}

#[test]
fn a_window_under_an_excluded_one_gives_its_own_pixels() {
    let server = Xvfb::start_with("300x200x24", &[]);
    let window = server.window("hud", [0, 0, 120, 60]);
    let shown = window.show("1");
    let secret = server.window("Unlock", [20, 10, 200, 100]);
    secret.set_class("keepassxc", "KeePassXC");
    let mut watcher = Watcher::of_window(&server, "hud");
    assert_eq!(watcher.shot(), shot_of(&shown));
    window.resize(150, 70);
    let shown = window.show("2");
    assert_eq!(watcher.shot(), shot_of(&shown));

    // Some programs expose their own window each time that they want to draw.
    window.x.clear_area(true, window.id, 0, 0, 0, 0).unwrap().check().unwrap();
    window.fill([0, 0, 150, 70], RED);
    assert!(is_plain(&watcher.picture(), [255, 0, 0]));
}

#[test]
fn what_shows_through_a_shaped_window_is_blanked() {
    let server = Xvfb::start();
    let below = server.window("wall", [0, 0, 100, 100]);
    below.fill([0, 0, 100, 100], RED);
    let window = server.window("hud", [0, 0, 100, 50]);
    let left = [Rectangle { x: 0, y: 0, width: 50, height: 50 }];
    window
        .x
        .shape_rectangles(SO::SET, SK::BOUNDING, ClipOrdering::UNSORTED, window.id, 0, 0, &left)
        .unwrap()
        .check()
        .unwrap();
    let picture = Watcher::of_window(&server, "hud").picture();
    assert!(is_plain(&picture.crop(rect([0, 0, 50, 50])).unwrap(), [255; 3]));
    assert!(is_plain(&picture.crop(rect([50, 0, 50, 50])).unwrap(), [0; 3]));
}

#[test]
fn a_server_without_extensions_gives_right_pixels_or_a_state() {
    let off = ["MIT-SHM", "Composite", "DAMAGE", "RANDR"].map(|name| ["-extension", name]);
    let server = Xvfb::start_with("300x200x24", off.as_flattened());
    assert_eq!(screen(&server).list().unwrap().notes.len(), 3);
    let window = server.window("hud", [0, 0, 121, 60]);
    let mut watcher = Watcher::of_window(&server, "hud");
    for value in ["1", "2"] {
        let shown = window.show(value);
        assert_eq!(watcher.shot(), shot_of(&shown));
        let _cover = server.window("cover", [100, 50, 50, 50]);
        assert_eq!(watcher.state(), State::Hidden);
    }
    window.move_to(-21, 0);
    assert_eq!(watcher.picture().size(), (100, 60));
}

#[test]
fn names_come_from_old_titles_and_classes_and_popups_are_no_rivals() {
    let server = Xvfb::start();
    let window = server.window("", [0, 0, 80, 40]);
    window.set_text(AtomEnum::WM_NAME.into(), AtomEnum::STRING.into(), b"caf\xe9");
    window.set_class("navigator", "Browser");
    let shown = shot_of(&window.show("5"));
    let popup = CreateWindowAux::new().override_redirect(1).background_pixel(RED);
    let menu = server.unmapped_window("menu", [0, 0, 9, 9], popup);
    menu.set_class("navigator", "Browser");
    menu.map();
    let _leader = server.unmapped_window("browser", [0, 0, 9, 9], CreateWindowAux::new());
    let _speck = server.window("browser", [0, 0, 1, 1]);
    for text in ["CAFÉ", "browser", "navi"] {
        assert_eq!(Watcher::of_window(&server, text).shot(), shown, "{text}");
    }
    assert_eq!(Watcher::of_window(&server, "menu").picture().size(), (9, 9));

    let mut watcher = Watcher::of_window(&server, "caf");
    let rival = server.window("cafeteria", [200, 0, 10, 10]);
    assert_eq!(watcher.state(), State::Ambiguous);
    rival.retitle("canteen");
    assert_eq!(watcher.shot(), shown);
}

#[test]
fn a_managed_window_is_found_inside_its_frame() {
    let server = Xvfb::start();
    let frame = server.window("frame round hud", [100, 100, 130, 90]);
    let window = server.window("hud 1", [0, 0, 120, 60]);
    let set_state = |state| {
        let name = window.atom("WM_STATE");
        window
            .x
            .change_property32(PropMode::REPLACE, window.id, name, name, &[state, 0])
            .unwrap()
            .check()
            .unwrap();
    };
    window.x.reparent_window(window.id, frame.id, 5, 25).unwrap();
    set_state(1);
    let shown = shot_of(&window.show("64"));
    let listed = screen(&server).list().unwrap().windows;
    let bounds = rect([105, 125, 120, 60]);
    assert_eq!(
        listed,
        [Window { id: window.id, title: "hud 1".into(), app: "Test".into(), bounds, visible: true }]
    );

    let mut watcher = Watcher::of_window(&server, "hud");
    assert_eq!(watcher.shot(), shown);
    set_state(3);
    assert_eq!(watcher.state(), State::Hidden);
    set_state(1);
    assert_eq!(watcher.shot(), shown);
}
