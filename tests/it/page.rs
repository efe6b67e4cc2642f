//! The page and the overlay in Chromium. The scripts in `tests/browser` play the user, and leave
//! screenshots in `target/tmp/screenshots`.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use image::{Rgb, RgbImage};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    support::{
        Home, Process, REAL_MODEL, TINY_MODEL, draw, eventually,
        xvfb::{TestWindow, Xvfb},
    },
    web::{address, free_port},
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

const GAME: &str = r#"max_tokens = 4

# Bottom left
[[watch]]
name = "health"
window = "arcade"
rect = [20, 120, 140, 70] # measured twice
every = "500 ms"
ask = 'What number is shown?'
image_tokens = 64
settle = "1ms"

[[watch]]
name = "ammo"
window = "arcade"
ask = "How many?"
"#;

fn arcade(title: &str) -> (Xvfb, TestWindow, Home) {
    let screen = Xvfb::start_with("640x480x24", &[]);
    let window = screen.window(title, [40, 30, 400, 200]);
    show_health(&window, "87");
    let home = Home::new().with_env("DISPLAY", screen.display());
    (screen, window, home)
}

fn show_health(window: &TestWindow, health: &str) {
    let mut image = RgbImage::from_pixel(400, 200, Rgb([24, 26, 34]));
    for (name, value, left) in [("HEALTH", health, 50), ("AMMO", "30", 270)] {
        draw::text(&mut image, name, (left, 80), 20, [150, 156, 170]);
        draw::text(&mut image, value, (left, 125), 60, [255; 3]);
    }
    window.show_image(&image);
}

fn browse(script: &str, address: &str) -> Process {
    let mut node = Command::new("node");
    node.arg(format!("{ROOT}/tests/browser/{script}.js"))
        .args([address, concat!(env!("CARGO_TARGET_TMPDIR"), "/screenshots")])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    Process::spawn(node)
}

#[tokio::test]
async fn a_dragged_region_reaches_the_page_the_overlay_a_trigger_and_the_history() {
    let (_screen, window, home) = arcade("Arcade");
    let home = home.with_env("BROWSER", "./browser");
    home.write("browser", "#!/bin/sh\nprintf %s \"$1\" > opened.new && mv opened.new opened\n");
    fs::set_permissions(home.path("browser"), PermissionsExt::from_mode(0o700)).unwrap();
    home.write("hud.css", include_str!("../../examples/hud/hud.css"));
    let start = "# Mine\n[web]\noverlay_css = \"hud.css\"\n";
    let mut daemon = home.daemon(REAL_MODEL, start).await;
    daemon.process.await_stderr("is ready").await;
    home.run(&["open"]).await.succeeded();
    let opened = eventually("a browser", async || fs::read_to_string(home.path("opened")).ok()).await;
    let mut user = browse("first-watch", &opened);

    user.await_stdout("saw 87").await;
    let saved = fs::read_to_string(home.path("config.toml")).unwrap();
    let watch = "[[watch]]\nname = \"health\"\nwindow = \"Arcade\"\nrect = [20, 120, 140, 70]\n\
         every = \"100ms\"\nask = \"What number is shown?\"\ntype = \"integer\"\n";
    assert_eq!(saved, format!("{start}\n{watch}"));
    let trigger = "[[trigger]]\nwatch = \"health\"\nbelow = 25\nrun = [\"sh\", \"-c\", \"cat >> fired\"]\n";
    home.write("config.toml", saved + trigger);
    eventually("the trigger", async || daemon.status().await.triggers.pop()).await;
    for health in ["21", "15"] {
        show_health(&window, health);
        user.await_stdout(&format!("saw {health}")).await;
    }
    user.finish().await.succeeded();

    let values = |readings: Vec<Value>| Value::from_iter(readings.iter().map(|it| it["value"].clone()));
    assert_eq!(values(home.run(&["history", "--json"]).await.json()), json!([87, 21, 15]));
    // Triggers finish before the daemon does, so a second firing would be in the file by then.
    daemon.process.stop(Signal::TERM).await.succeeded();
    let fired = fs::read_to_string(home.path("fired")).unwrap();
    assert_eq!(values(fired.lines().map(|line| serde_json::from_str(line).unwrap()).collect()), json!([21]));
}

#[tokio::test]
async fn editing_by_pointer_and_keyboard_changes_nothing_else_in_the_file() {
    let (_screen, _window, home) = arcade("Arcade");
    let _daemon = home.daemon(TINY_MODEL, GAME).await;
    browse("editing", &address(&home, "url").await).finish().await.succeeded();
    let expected = r##"max_tokens = 4

# Bottom left
[[watch]]
name = "health"
window = "arcade"
rect = [10, 110, 160, 90] # measured twice
every = "2s"
ask = 'What number is shown?'
image_tokens = 64
settle = "1ms"
text_color = "#181a22"

[[watch]]
name = "keys"
rect = [250, 179, 160, 130]
every = "1s"
ask = "What is it?"
type = "text"
"##;
    assert_eq!(fs::read_to_string(home.path("config.toml")).unwrap(), expected);
}

#[tokio::test]
async fn overlays_share_a_connection_and_outlive_a_restart() {
    let (_screen, _window, home) = arcade("Arcade");
    let config = format!("{GAME}[web]\nport = {}\n", free_port());
    let daemon = home.daemon(TINY_MODEL, &config).await;
    let mut user = browse("overlays", &address(&home, "overlay_url").await);
    user.await_stdout("stop the daemon").await;
    daemon.process.stop(Signal::TERM).await.succeeded();
    user.await_stdout("start the daemon").await;
    let _daemon = home.daemon(TINY_MODEL, &config).await;
    user.finish().await.succeeded();
}

#[tokio::test]
async fn markup_from_the_screen_stays_text() {
    let markup = r#"<marquee>"x"</marquee>"#;
    let (_screen, _window, home) = arcade(markup);
    let config =
        format!("max_tokens = 4\n[[watch]]\nname = '{markup}'\nwindow = '{markup}'\nask = '{markup}'");
    let _daemon = home.daemon(TINY_MODEL, &config).await;
    browse("markup", &address(&home, "url").await).finish().await.succeeded();
}
