//! The page and the overlay in Chromium. The scripts in `tests/browser` play the user, and leave
//! screenshots in `target/tmp/screenshots`.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use image::{Rgb, RgbImage};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    support::{
        Home, NO_MODEL, Process, REAL_MODEL, TINY_MODEL, draw, eventually,
        xvfb::{TestWindow, Xvfb},
    },
    web::{Visitor, address, free_port},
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

fn browse(home: &Home, script: &str, address: &str) -> Process {
    let mut node = Command::new("node");
    node.env("FOLDER", home.path(""))
        .arg(format!("{ROOT}/tests/browser/{script}.js"))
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
    let mut user = browse(&home, "first-watch", &opened);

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
    browse(&home, "editing", &address(&home, "url").await).finish().await.succeeded();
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
every = "250ms"
ask = "What is it?"
paused = true
"##;
    assert_eq!(fs::read_to_string(home.path("config.toml")).unwrap(), expected);
}

#[tokio::test]
async fn overlays_share_a_connection_and_outlive_a_restart() {
    let (_screen, _window, home) = arcade("Arcade");
    let config = format!("{GAME}[web]\nport = {}\n", free_port());
    let daemon = home.daemon(TINY_MODEL, &config).await;
    let mut user = browse(&home, "overlays", &address(&home, "overlay_url").await);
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
    browse(&home, "markup", &address(&home, "url").await).finish().await.succeeded();
}

#[tokio::test]
async fn a_question_or_a_click_makes_a_watch_and_the_page_does_the_rest() {
    let (_screen, window, home) = arcade("Arcade - 60 FPS");
    let home = home.with_env("GLANCED_OCR", "builtin");
    let _daemon = home.daemon(TINY_MODEL, "").await;
    let mut user = browse(&home, "question", &address(&home, "url").await);
    user.await_stdout("lower the health").await;
    window.retitle("Arcade - 59 FPS");
    show_health(&window, "21");
    user.finish().await.succeeded();

    let saved: toml::Table = fs::read_to_string(home.path("config.toml")).unwrap().parse().unwrap();
    let saved = json!(saved);
    assert_eq!(saved["trigger"], json!([{"watch": "life", "below": 25, "notify": true}]));
    let file = home.path(".local/share/glanced/mirrors/health.txt");
    assert_eq!(saved["mirror"], json!([{"watch": "life", "file": file}]));
    assert_eq!(
        (&saved["watch"][0]["rect"], &saved["watch"][1]["window"]),
        (&json!("auto"), &json!("Arcade"))
    );
}

#[tokio::test]
async fn every_kind_of_watch_is_made_with_its_keys() {
    let (screen, _window, home) = arcade("Arcade");
    let _others = [("Other", 0, 200), ("Twin", 400, 120), ("Twin", 250, 100)]
        .map(|(title, x, width)| screen.window(title, [x, 250, width, 200]));
    let recipe = "-v error -f lavfi -i testsrc=s=320x180:r=2:d=600 -preset ultrafast clip.mp4";
    assert!(home.program("ffmpeg").args(recipe.split(' ')).status().await.unwrap().success());
    let rules =
        "[[trigger]]\nwatch = 'ammo'\nrun = ['true']\n[[mirror]]\nwatch = 'ammo'\nfile = 'ammo.txt'\n";
    let _daemon = home.daemon(TINY_MODEL, &format!("{GAME}{rules}")).await;
    home.run(&["change", "health", "--window", "other"]).await.succeeded();
    browse(&home, "kinds", &address(&home, "url").await).finish().await.succeeded();

    let saved: toml::Table = fs::read_to_string(home.path("config.toml")).unwrap().parse().unwrap();
    let ask = "What is it?";
    let watches = json!([
        {
            "name": "health", "window": "other", "rect": [21, 120, 140, 70], "every": "500 ms", "ask": "What number is shown?",
            "image_tokens": 64, "settle": "1ms", "task": "read", "type": "number", "min": 5, "max": 99.5, "decimal": ",",
        },
        {"name": "bar", "ask": ask, "type": "bar", "direction": "up", "fill_color": "#00ff00"},
        {"name": "clock", "ask": ask, "type": "duration", "max": 600},
        {"name": "code", "ask": ask, "pattern": "[A-Z]+"},
        {"name": "fields", "ask": ask, "type": "json", "schema": r#"{"type":"object","properties":{"a":{"type":"integer"}}}"#},
        {"name": "mode", "ask": ask, "type": "choice", "choices": ["on", "off"]},
        {"name": "right", "window": "Twin [2 of 2]", "ask": "Why?"},
        {"name": "stream", "video": "clip.mp4", "ask": "Why?"},
    ]);
    assert_eq!(json!(saved), json!({"max_tokens": 4, "watch": watches}));
}

#[tokio::test]
async fn a_pause_an_address_a_form_and_the_gaps_of_a_plot_outlive_a_restart() {
    let (_screen, _window, home) = arcade("Arcade");
    let home = home.with_env("GLANCED_OCR", "builtin");
    let watch = |name, x| {
        format!(
            "[[watch]]\nname = '{name}'\nwindow = 'arcade'\nrect = [{x}, 120, 140, 70]\nask = 'Score?'\ntype = 'integer'\nevery = '100ms'\n"
        )
    };
    let daemon = home.daemon(NO_MODEL, &(watch("health", 20) + &watch("ammo", 240))).await;
    let mut user = browse(&home, "restart", &address(&home, "url").await);
    user.await_stdout("stop the daemon").await;
    daemon.process.stop(Signal::TERM).await.succeeded();
    user.await_stdout("start the daemon").await;
    let saved = || fs::read_to_string(home.path("config.toml")).unwrap();
    let _daemon = home.daemon(NO_MODEL, &saved()).await;
    user.await_stdout("open the page").await;
    let url = address(&home, "url").await;
    home.write("address", &url);
    user.finish().await.succeeded();
    assert!(saved().ends_with("every = \"3s\"\npaused = true\n"), "{}", saved());

    // A new watch of the same name and question starts with an empty plot.
    let page = Visitor::of(&url);
    let values = async || {
        let (_, plot) =
            page.post("/api/plot", json!({"watch": "ammo", "seconds": 3600, "width": 300, "seen": []})).await;
        serde_json::from_str::<Value>(&plot).unwrap()["points"]
            .as_array()
            .unwrap()
            .iter()
            .any(|point| point[1] == 30)
    };
    assert!(values().await);
    assert_eq!(page.post("/api/remove", json!({"watch": "ammo"})).await.0, 200);
    home.run(&["add", "ammo", "--window", "nowhere", "--ask", "Score?"]).await.succeeded();
    eventually("an empty plot", async || (!values().await).then_some(())).await;
}
