//! `glanced replay`

use image::ImageFormat;
use serde_json::{Value, json};

use crate::support::{Home, TINY_MODEL, encode, pattern};

const CONFIG: &str = r#"
max_tokens = 4

[[watch]]
name = "left"
window = "ignored in a replay"
rect = [0, 0, 48, 64]
ask = "What is it?"
"#;

/// Its frames are numbered 8 to 12, which only a natural order keeps in sequence.
fn recording() -> Home {
    let home = Home::new();
    home.write("config.toml", CONFIG);
    for (number, seed) in (8..).zip([1, 1, 2, 1, 1]) {
        home.write(&format!("frames/{number}.png"), encode(&pattern(seed), ImageFormat::Png));
    }
    home
}

async fn replay(home: &Home, flags: &[&str]) -> Vec<Value> {
    let args = ["replay", "frames", "--json", "--config", "config.toml", "--model", TINY_MODEL];
    home.run(&[&args, flags].concat()).await.readings()
}

fn column(readings: &[Value], key: &str) -> Value {
    readings.iter().map(|reading| reading[key].clone()).collect()
}

#[tokio::test]
async fn each_change_is_read_once_and_a_returning_picture_comes_from_the_cache() {
    let home = recording();
    let cached = replay(&home, &[]).await;
    assert_eq!(column(&cached, "frame"), json!([0, 2, 3]));
    assert_eq!(column(&cached, "served_by"), json!(["model", "model", "cache"]));

    let uncached = replay(&home, &["--no-cache"]).await;
    assert_eq!(column(&uncached, "served_by"), json!(["model", "model", "model"]));
    assert_eq!(column(&uncached, "text"), column(&cached, "text"));
}

#[tokio::test]
async fn a_realtime_replay_may_skip_frames_but_ends_on_the_last_picture() {
    let home = recording();
    let last = replay(&home, &[]).await.pop().unwrap();
    let realtime = replay(&home, &["--realtime", "--every", "1ms"]).await.pop().unwrap();
    assert_eq!(realtime["text"], last["text"]);
}

#[tokio::test]
async fn a_bad_recording_is_named() {
    let home = recording();
    let args = |path| ["replay", path, "--config", "config.toml", "--model", TINY_MODEL];
    home.run(&args("nowhere")).await.failed_naming("nowhere");
    home.write("frames/10.png", "not a picture");
    let cut_short = home.run(&args("frames")).await;
    cut_short.failed_naming("10.png");
    assert!(cut_short.stdout.starts_with("frame 0"), "{}", cut_short.stdout);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_recording_becomes_a_table_with_no_config() {
    let home = Home::with_ocr();
    for (second, (left, right)) in [(87, 5), (87, 5), (64, 5), (64, 19)].into_iter().enumerate() {
        let mut frame = image::RgbImage::from_pixel(320, 96, [255; 3].into());
        crate::support::draw::text(&mut frame, &left.to_string(), (30, 20), 48, [0; 3]);
        crate::support::draw::text(&mut frame, &right.to_string(), (190, 20), 48, [0; 3]);
        home.write(&format!("{second}.png"), encode(&frame, ImageFormat::Png));
    }
    let recipe = "-v error -framerate 1 -i %d.png -r 10 -pix_fmt yuv420p clip.mp4";
    assert!(home.program("ffmpeg").args(recipe.split(' ')).status().await.unwrap().success());

    let line =
        "replay clip.mp4 --rect 0,0,160,96 --rect 160,0,160,96 --ask Score? --type integer --model ./none";
    let args = |last| line.split(' ').chain([last]).collect::<Vec<_>>();
    let table = home.run(&args("--csv")).await;
    let mut rows: Vec<_> =
        table.succeeded().stdout.lines().map(|row| row.split(',').take(4).collect::<Vec<_>>()).collect();
    assert_eq!(rows.remove(0), ["position_ms", "frame", "watch", "value"]);
    rows.sort_by_key(|row| row[2]);
    rows.dedup_by_key(|row| row[3]);
    let expected =
        [["0", "0", "1", "87"], ["2000", "20", "1", "64"], ["0", "0", "2", "5"], ["3000", "30", "2", "19"]];
    assert_eq!(rows, expected);
    let readings = home.run(&args("--json")).await.readings();
    assert_eq!(readings.iter().find(|reading| reading["value"] == 19).unwrap()["position_ms"], 3000);

    let bare = Home::new().with_env("PATH", "");
    bare.run(&["replay", home.path("clip.mp4").to_str().unwrap(), "--ask", "Why?"])
        .await
        .failed_naming("install it");
}
