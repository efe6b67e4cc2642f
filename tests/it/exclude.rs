//! Tests `exclude` by inspecting the pictures that reach a remote server.

use std::{fs::File, io::Write};

use glanced::{
    client,
    proto::{self, capture::State},
};
use image::RgbImage;
use rustix::process::Signal;

use crate::{
    remote::mock::Mock,
    support::{
        Daemon, Home, eventually,
        xvfb::{TestWindow, Xvfb},
    },
};

/// The colour of what must not be seen.
const SECRET: u32 = 0x00_aa00;
const WHOLE: &str = "[[watch]]\nname = 'all'\nask = 'Describe it.'\nevery = '20ms'\n";

struct Desktop {
    home: Home,
    mock: Mock,
    /// A window beside the secret ones, which the test changes to cause a request.
    wall: TestWindow,
    screen: Xvfb,
}

impl Desktop {
    async fn new() -> Self {
        let screen = Xvfb::start_with("300x100x24", &[]);
        let wall = screen.window("wall", [0, 0, 100, 100]);
        wall.show("1");
        Self {
            home: Home::new().with_env("DISPLAY", screen.display()),
            mock: Mock::start().await,
            wall,
            screen,
        }
    }

    fn secret(&self, title: &str, app: &str, x: i32) -> TestWindow {
        let window = self.screen.window(title, [x, 0, 20, 20]);
        window.set_class(app, app);
        window.fill([0, 0, 20, 20], SECRET);
        window
    }

    async fn start(&self, config: Option<&str>) -> Daemon {
        let mut args = vec!["run", "--remote", &self.mock.url, "--model", "mock"];
        if let Some(config) = config {
            self.home.write("config.toml", config);
            args.extend(["--config", "config.toml"]);
        }
        let mut process = self.home.spawn(&args);
        process.await_stderr("listening on").await;
        Daemon { client: client::connect(&self.home.socket()).await.unwrap(), process }
    }

    async fn next_picture(&mut self) -> RgbImage {
        let call = self.mock.call().await;
        let picture = call.picture();
        call.answer("A desktop.");
        picture
    }

    /// Changes the wall, and checks each picture up to the one that shows the change.
    async fn assert_nothing_leaks(&mut self, shade: u8) {
        self.wall.fill([0, 0, 100, 100], shade.into());
        loop {
            let picture = self.next_picture().await;
            assert_eq!(secrets_in(&picture), 0);
            if picture.get_pixel(0, 0).0 == [0, 0, shade] {
                return;
            }
        }
    }
}

/// How many secret windows a picture shows.
fn secrets_in(picture: &RgbImage) -> usize {
    picture.pixels().filter(|pixel| pixel.0 == SECRET.to_be_bytes()[1..]).count().div_ceil(400)
}

async fn until(
    daemon: &Daemon,
    what: &str,
    holds: impl Fn(&proto::DaemonStatus) -> bool,
) -> proto::DaemonStatus {
    eventually(what, async || Some(daemon.status().await).filter(&holds)).await
}

#[tokio::test]
async fn the_default_list_holds_with_no_config_is_added_to_and_can_be_turned_off() {
    for (keys, shown) in [
        (None, 1),
        (Some(""), 1),
        (Some("exclude = ['diary']"), 0),
        (Some("exclude = ['diary']\ndefault_exclude = false"), 2),
    ] {
        let mut desktop = Desktop::new().await;
        let _windows = [
            desktop.secret("Passwords", "KeePassXC", 100),
            desktop.secret("News — Mozilla Firefox Private Browsing", "firefox", 140),
            desktop.secret("Diary: trying KeePassXC", "editor", 180),
        ];
        let _daemon = desktop.start(keys.map(|keys| format!("{keys}\n{WHOLE}")).as_deref()).await;
        assert_eq!(secrets_in(&desktop.next_picture().await), shown, "{keys:?}");
    }
}

#[tokio::test]
async fn an_entry_matches_a_title_that_only_looks_like_it() {
    let mut desktop = Desktop::new().await;
    let titles = ["Ma\u{a0}vie privée", "İŞ BANKASI", "Bob’s \u{200e}b\u{430}nk"];
    let _windows: Vec<_> =
        titles.iter().zip([100, 140, 180]).map(|(title, x)| desktop.secret(title, "app", x)).collect();
    let config = format!("exclude = ['ma vie prive\u{301}e', 'iş bankası', \"bob's bank\"]\n{WHOLE}");
    let _daemon = desktop.start(Some(&config)).await;
    assert_eq!(secrets_in(&desktop.next_picture().await), 0);
}

#[tokio::test]
async fn a_rect_that_an_excluded_window_touches_is_a_state_and_is_not_read() {
    let mut desktop = Desktop::new().await;
    let daemon = desktop.start(Some(&format!("{WHOLE}rect = [0, 0, 100, 100]"))).await;
    let mut events = daemon.subscribe(&[]).await;
    desktop.next_picture().await;
    events.reading().await;

    let secret = desktop.secret("Passwords", "KeePassXC", 200);
    secret.move_to(99, 0);
    events.capture_state(State::Excluded).await;
    assert!(daemon.status().await.watches.remove(0).reading.unwrap().stale);

    let shown = desktop.wall.show("2");
    drop(secret);
    assert_eq!(desktop.next_picture().await, shown);
}

#[tokio::test]
async fn a_window_that_was_filled_from_an_excluded_one_is_not_read_until_it_redraws() {
    let mut desktop = Desktop::new().await;
    // A window with no background keeps whatever the X server fills it with.
    let game = desktop.screen.unmapped_window("game", [100, 0, 50, 50], Default::default());
    game.configure(x11rb::protocol::xproto::ConfigureWindowAux::new().border_width(1));
    game.map();
    let _secret = desktop.secret("Passwords", "KeePassXC", 120);
    let daemon = desktop.start(Some(&format!("{WHOLE}window = 'game'"))).await;
    let is_hidden = |status: &proto::DaemonStatus| {
        status.watches[0].capture.as_ref().is_some_and(|capture| capture.state() == State::Hidden)
    };
    until(&daemon, "the state", is_hidden).await;
    // The daemon may ask for one more redraw, which a real program would give it.
    let redraw = eventually::<()>("a picture", async || {
        game.fill([0, 0, 50, 50], 0xff);
        // A picture of one colour is blank, and would not be sent.
        game.fill([0, 0, 9, 9], 0xff_00ff);
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        None
    });
    tokio::select! {
        picture = desktop.next_picture() => assert!(picture.pixels().all(|pixel| pixel.0[1..] == [0, 255])),
        () = redraw => {}
    }
}

#[tokio::test]
async fn a_slow_or_failed_save_lifts_no_exclusion_and_restarts_no_trigger() {
    let mut desktop = Desktop::new().await;
    let _secret = desktop.secret("Diary", "editor", 200);
    let start =
        "exclude = ['diary']\n[[watch]]\nname = 'wall'\nask = 'What?'\nrect = [0, 0, 9, 9]\npaused = true\n";
    let rest = "[[trigger]]\nwatch = 'wall'\nrun = ['true']\n";
    let mut daemon = desktop.start(Some(&format!("{start}{rest}"))).await;
    desktop.home.run(&["add", "all", "--ask", "Describe it.", "--every", "20ms"]).await.succeeded();
    let assert_whole =
        |status: proto::DaemonStatus| assert_eq!((status.watches.len(), status.triggers.len()), (2, 1));

    // A program that generates the config prints nothing at first, then a part, and then fails.
    let mut file = File::create(desktop.home.path("config.toml")).unwrap();
    assert_whole(until(&daemon, "the writer", |status| status.config_error.contains("writing")).await);
    desktop.assert_nothing_leaks(1).await;
    file.write_all(b"# generated\n").unwrap();
    daemon.process.signal(Signal::HUP);
    desktop.assert_nothing_leaks(2).await;
    file.set_len(0).unwrap();
    drop(file);
    assert_whole(until(&daemon, "the refusal", |status| status.config_error.contains("is empty")).await);
    desktop.assert_nothing_leaks(3).await;

    // A script that closes the file between its parts.
    desktop.home.write("config.toml", start);
    daemon.process.await_stderr("drops an exclusion or a trigger").await;
    desktop.home.write("config.toml", format!("{start}{rest}"));
    daemon.process.await_stderr("reloaded the config").await;
    assert_whole(daemon.status().await);

    // An exclusion and a trigger that the user really removes do go away.
    desktop.home.write("config.toml", "# nothing\n");
    while secrets_in(&desktop.next_picture().await) == 0 {}
    until(&daemon, "the trigger to go", |status| status.triggers.is_empty()).await;
}
