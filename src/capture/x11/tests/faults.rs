use std::{
    fs, io,
    net::{Shutdown, TcpListener},
    os::unix::net::UnixStream,
};

use super::*;

#[test]
fn capture_resumes_when_the_server_returns() {
    let mut server = Xvfb::start_restartable();
    let mut watcher = Watcher::of_window(&server, "hud");
    for value in ["1", "2"] {
        let window = server.window("hud", [0, 0, 80, 40]);
        let shown = window.show(value);
        assert_eq!(watcher.shot(), shot_of(&shown));
        server.kill();
        assert_eq!([watcher.state(), watcher.state()], [State::Disconnected; 2]);
        server.restart();
    }
}

#[test]
fn a_hung_server_is_stalled_and_never_unchanged() {
    let server = Xvfb::start();
    let window = server.window("hud", [0, 0, 80, 40]);
    let shown = shot_of(&window.show("1"));
    let address = Address { timeout: Duration::from_secs(2), ..address(&server) };
    let mut watcher = Watcher::new(&X11Screen::at(address, Duration::MAX), Target::Window("hud".into()), &[]);
    watcher.wait_for(&shown);
    server.freeze();
    assert_eq!([watcher.state(), watcher.state(), watcher.state()], [State::Stalled; 3]);
    server.thaw();
    watcher.wait_for(&shown);
}

#[test]
fn a_resting_source_lets_go_and_misses_nothing() {
    let server = Xvfb::start();
    let window = server.window("hud", [0, 0, 80, 40]);
    let mut watcher = Watcher::of_window(&server, "hud");
    watcher.picture();
    watcher.source.pace(None);
    assert!(watcher.source.link.lock().session.is_none());
    let shown = window.show("9");
    assert_eq!(watcher.shot(), shot_of(&shown));
}

#[test]
fn a_window_that_reopens_between_grabs_is_read_afresh() {
    let server = Xvfb::start();
    let mut watcher = Watcher::of_window(&server, "hud");
    for value in ["1", "2", "3", "4"] {
        let window = server.window("hud", [0, 0, 80, 40]);
        let shown = window.show(value);
        assert_eq!(watcher.shot(), shot_of(&shown));
        assert_eq!(watcher.shot(), Shot::Unchanged);
    }
}

#[test]
fn a_restless_excluded_window_never_shows() {
    let server = Xvfb::start_with("200x100x24", &[]);
    let screen = screen(&server);
    screen.exclude(&excluding("vault"));
    let mut watcher = Watcher::new(&screen, Target::MainDisplay, &[]);
    let secret = server.window("vault", [0, 0, 30, 30]);
    thread::scope(|scope| {
        let mover = scope.spawn(|| {
            for step in 0..300 {
                match step % 5 {
                    0 | 2 if step / 5 % 2 == 1 => secret.move_to(0, 0),
                    3 => secret.unmap(),
                    4 => secret.map(),
                    _ => secret.move_to(step * 37 % 170, step * 11 % 70),
                }
                thread::sleep(Duration::from_micros(step as u64 * 7 % 3000));
            }
        });
        while !mover.is_finished() {
            if let Shot::Picture(picture, _) = watcher.shot() {
                assert!(is_plain(&picture, [0; 3]));
            }
        }
    });
    assert!(is_plain(&watcher.picture(), [0; 3]));
}

#[test]
fn pixels_come_through_a_tunnel_that_passes_no_descriptor() {
    let server = Xvfb::start();
    let window = server.window("hud", [0, 0, 81, 40]);
    let shown = window.show("5");
    // As ssh does, this serves a display on a loopback port and copies bytes to the real one.
    let tunnel = TcpListener::bind("127.0.0.1:0").unwrap();
    let display = Some(format!("127.0.0.1:{}", tunnel.local_addr().unwrap().port() - 6000));
    let far = UnixStream::connect(format!("/tmp/.X11-unix/X{}", &server.display()[1..])).unwrap();
    thread::spawn(move || {
        let near = tunnel.accept().unwrap().0;
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &far, &mut &near));
            let _ = io::copy(&mut &near, &mut &far);
            let _ = far.shutdown(Shutdown::Both);
        });
    });
    let screen = X11Screen::at(Address { display, ..address(&server) }, Duration::MAX);
    let mut watcher = Watcher::new(&screen, Target::Window("hud".into()), &[]);
    assert_eq!(watcher.shot(), shot_of(&shown));
    assert!(!watcher.shares_memory());
}

#[test]
fn a_server_that_wants_a_cookie_is_permission_denied() {
    let file = tempfile::NamedTempFile::new().unwrap();
    // Any host, no address, no number, then the protocol and its data, each after its length.
    fs::write(&file, b"\xff\xff\0\0\0\0\0\x12MIT-MAGIC-COOKIE-1\0\x10sixteen bytes...").unwrap();
    let server = Xvfb::start_with("64x64x24", &["-auth", file.path().to_str().unwrap()]);
    let why = screen(&server).list().unwrap_err();
    assert_eq!((why.state, why.message.contains("XAUTHORITY")), (State::PermissionDenied, true), "{why}");
}

#[test]
fn a_full_server_is_disconnected_until_a_client_leaves() {
    let server = Xvfb::start_with("200x100x24", &["-maxclients", "64"]);
    let window = server.window("hud", [0, 0, 80, 40]);
    let shown = shot_of(&window.show("1"));
    let others: Vec<_> = (0..64).map_while(|_| x11rb::connect(Some(server.display())).ok()).collect();
    let why = screen(&server).list().unwrap_err();
    assert_eq!((why.state, why.message.contains("no room")), (State::Disconnected, true), "{why}");

    let mut watcher = Watcher::of_window(&server, "hud");
    assert_eq!(watcher.state(), State::Disconnected);
    drop(others);
    watcher.wait_for(&shown);
}
