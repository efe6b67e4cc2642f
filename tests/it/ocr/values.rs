//! What OCR and the pixels make of each kind of value, in a replay.

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::{Value, json};

use super::{NO_MODEL, written};
use crate::support::{Finished, Home, draw, encode};

async fn replay(keys: &str, frames: impl IntoIterator<Item = RgbImage>) -> Finished {
    let home = Home::with_ocr();
    home.write("config.toml", format!("[[watch]]\nname = 'a'\n{keys}"));
    for (number, frame) in frames.into_iter().enumerate() {
        home.write(&format!("frames/{number}.png"), encode(&frame, ImageFormat::Png));
    }
    home.run(&["replay", "frames", "--json", "--config", "config.toml", "--model", NO_MODEL]).await
}

fn values(replayed: &Finished) -> Value {
    replayed.readings().iter().map(|reading| reading["value"].clone()).collect()
}

#[tokio::test]
async fn numbers_are_read_as_screens_write_them() {
    let cases = [
        (
            "type = 'integer'",
            &["9870", "12.5K", "3M", "94 km/h", "512 MB", "MAX", "88%", "A02150"][..],
            json!([9870, 12500, 3000000, 94, 512, null, 88, null]),
        ),
        ("type = 'number'", &["-318.42", "−7.5", "- 4"], json!([-318.42, -7.5, -4.0])),
        ("type = 'number'", &["1,739", "2371,5", "1,840"], json!([1739.0, 2371.5, 1.84])),
        ("type = 'number'\ndecimal = ','", &["1,739"], json!([1.739])),
    ];
    for (keys, texts, expected) in cases {
        let frames = texts.iter().map(|text| written(text, 20, 30));
        assert_eq!(
            values(&replay(&format!("ask = 'What number is shown?'\n{keys}"), frames).await),
            expected
        );
    }
}

#[tokio::test]
async fn a_line_that_appears_elsewhere_in_the_crop_is_seen() {
    let lines = |texts: &[&str]| {
        let mut image = RgbImage::from_pixel(120, 130, Rgb([30; 3]));
        (0..)
            .zip(texts)
            .for_each(|(row, text)| draw::text(&mut image, text, (10, 6 + 40 * row), 28, [255; 3]));
        image
    };
    let frames = [lines(&["150", "270"]), lines(&["150", "270", "390"])];
    assert_eq!(
        values(&replay("ask = 'What is the last number?'\ntype = 'integer'", frames).await),
        json!([270, 390])
    );
}

#[tokio::test]
async fn a_word_may_follow_padded_numbers_in_a_text() {
    let frames = ["05", "04", "03", "Start"].map(|text| written(text, 20, 30));
    assert_eq!(
        values(&replay("ask = 'What does it say?'", frames).await),
        json!(["05", "04", "03", "Start"])
    );
}

#[tokio::test]
async fn text_that_only_touches_the_edge_is_read() {
    let frames = [written("240", -1, 30), written("2408", -1, 30)];
    assert_eq!(values(&replay("ask = 'Score?'\ntype = 'integer'", frames).await), json!([240, 2408]));
}

#[tokio::test]
async fn a_duration_is_in_seconds_and_fires_a_trigger_below_a_minute() {
    let keys = "ask = 'Time left?'\ntype = 'duration'\n[[trigger]]\nwatch = 'a'\nbelow = 60\nrun = ['sh', '-c', 'echo fired >&2']";
    let replayed = replay(keys, ["1:02:03", "1:00", "59.9"].map(|text| written(text, 20, 30))).await;
    assert_eq!(values(&replayed), json!([3723.0, 60.0, 59.9]));
    assert_eq!(replayed.stderr.matches("fired").count(), 1, "{}", replayed.stderr);
}

#[tokio::test]
async fn a_bar_is_measured_and_is_null_once_it_has_gone() {
    let bar = |percent: u32| {
        RgbImage::from_fn(212, 30, |x, y| {
            Rgb(match x.min(211 - x).min(y.min(29 - y)) {
                0..4 => [20; 3],
                4..6 => [240; 3],
                _ if x - 6 < 2 * percent => [220, 40, 40],
                _ => [60; 3],
            })
        })
    };
    let frames = [100, 37, 0].map(bar).into_iter().chain([RgbImage::from_pixel(212, 30, Rgb([60; 3]))]);
    let replayed = replay("ask = 'Health?'\ntype = 'bar'", frames).await;
    assert_eq!(values(&replayed), json!([100, 37, 0, null]));
    assert!(replayed.readings().iter().all(|reading| reading["served_by"] == "pixels"));
}

#[tokio::test]
async fn the_build_log_example_is_null_until_a_build_ends_and_then_gives_the_last_result() {
    let log = [
        "$ gradle build",
        "> Task :compileJava",
        "BUILD SUCCESSFUL in 4s",
        "$ gradle test",
        "3 tests completed",
        "BUILD FAILED in 9s",
        "$",
    ];
    let terminal = |shown: usize| {
        let mut image = RgbImage::from_pixel(480, 240, Rgb([20; 3]));
        (0..)
            .zip(&log[..shown])
            .for_each(|(row, line)| draw::text(&mut image, line, (4, 4 + 20 * row), 16, [230; 3]));
        image
    };
    let example = include_str!("../../../examples/configs/build-log.toml");
    let keys = example.split_once("name = \"build\"").unwrap().1.split_once("[[trigger]]").unwrap().0;
    let replayed = replay(keys, [2, 4, 7].map(terminal)).await;
    assert_eq!(values(&replayed), json!([null, "BUILD SUCCESSFUL", "BUILD FAILED"]));
}
