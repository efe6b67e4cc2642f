//! `glanced find` and `rect = "auto"`.

use glanced::proto::{capture::State, event::Kind};
use image::{ImageFormat, RgbImage};
use serde_json::{Value, json};

use super::{NO_MODEL, desktop, open, page};
use crate::{
    remote::mock::Mock,
    support::{Home, encode},
};

/// Tiles that flow into as many columns as fit, each with its label above its value.
fn dashboard(size: (u32, u32), tiles: &[(&str, &str)]) -> RgbImage {
    let columns = size.0 as i32 / 220;
    let phrases = tiles.iter().zip(0..).flat_map(|(&(label, value), at)| {
        let (x, y) = (20 + at % columns * 220, 16 + at / columns * 110);
        [(label, x, y), (value, x, y + 30)]
    });
    page(size, &phrases.collect::<Vec<_>>())
}

#[tokio::test]
async fn a_label_names_its_value_wherever_it_stands_and_no_other_number_is_given() {
    let home = Home::with_ocr();
    let phrases = [
        ("HI SCORE 9000", 20, 10),
        ("SCORE 1250", 300, 10),
        ("Tests: 3 failed, 41 passed", 20, 70),
        ("CPU load", 20, 130),
        ("45", 260, 130),
        ("GPU load", 20, 156),
        ("78", 260, 156),
        ("62", 440, 200),
        ("HEALTH", 420, 224),
        ("Status: Running", 20, 250),
        ("144FPS", 420, 70),
    ];
    home.write("hud.png", encode(&page((560, 290), &phrases), ImageFormat::Png));
    for (question, kind, value) in [
        ("What is the score?", "integer", json!(1250)),
        ("What is the best score?", "integer", json!(9000)),
        ("How many failed?", "integer", json!(3)),
        ("What is the GPU load?", "number", json!(78.0)),
        ("How much HP do I have left?", "integer", json!(62)),
        ("How many FPS?", "integer", json!(144)),
        ("What is the status?", "text", json!("Running")),
        ("What is the CPU temperature?", "integer", Value::Null),
        ("How much ammo do I have?", "integer", Value::Null),
    ] {
        let found = home
            .run(&["find", "--json", "--image", "hud.png", "--model", NO_MODEL, "--type", kind, question])
            .await;
        let found = found.succeeded().last_json();
        assert_eq!((&found["value"], found["rect"].is_null()), (&value, value.is_null()), "{question}");
    }
}

#[tokio::test]
async fn a_word_after_a_value_does_not_name_it_if_another_stands_before_it() {
    let (home, mut server) = (Home::with_ocr(), Mock::start().await);
    home.write("hud.png", encode(&page((400, 200), &[("LEVEL 9 HEALTH", 20, 10)]), ImageFormat::Png));
    let args = ["find", "--json", "--image", "hud.png", "--type", "integer", "--model", "mock", "--remote"];
    let finding = home.spawn(&[&args[..], &[&server.url, "What is my health?"]].concat());
    server.call().await.answer("{\"value\": null}");
    assert_eq!(finding.finish().await.succeeded().last_json()["value"], Value::Null);
}

#[tokio::test]
async fn the_model_chooses_among_bare_numbers_unless_it_gives_one_for_any_question() {
    let (home, mut server) = (Home::with_ocr(), Mock::start().await);
    home.write("hud.png", encode(&page((400, 200), &[("340", 20, 10), ("75", 320, 160)]), ImageFormat::Png));
    let args = ["find", "--json", "--image", "hud.png", "--type", "integer", "--model", "mock", "--remote"];
    for (replies, value) in
        [(&["75", "null"][..], json!(75)), (&["75", "75"], Value::Null), (&["76"], Value::Null)]
    {
        let finding = home.spawn(&[&args[..], &[&server.url, "How much fuel is left?"]].concat());
        for reply in replies {
            server.call().await.answer(&format!("{{\"value\": {reply}}}"));
        }
        assert_eq!(finding.finish().await.succeeded().last_json()["value"], value, "{replies:?}");
    }
}

#[tokio::test]
async fn a_value_is_followed_as_it_grows_and_as_its_dashboard_is_resized_and_rearranged() {
    let (screen, home) = desktop();
    let tiles = |orders| [("Visitors", "311"), ("Returns", "52"), ("Orders", orders), ("Refunds", "64")];
    let window = open(&screen, "Shop", (0, 0), &dashboard((900, 240), &tiles("7")));
    let config = "[[watch]]\nname = 'orders'\nwindow = 'Shop'\nevery = '20ms'\nrect = 'auto'\n\
                  ask = 'How many orders are there?'\ntype = 'integer'\n";
    let daemon = home.daemon(NO_MODEL, config).await;
    let mut events = daemon.subscribe(&[]).await;
    let mut shown = vec![];
    let mut expect = async |value: &'static str| {
        shown.push(value);
        let mut searches = 0;
        let pick = |event| match event {
            Kind::Reading(reading) if reading.value.is_some() => {
                assert!(shown.contains(&reading.text.as_str()), "{} was never the value", reading.text);
                (reading.text == value).then_some(reading.rect?)
            }
            Kind::Capture(change) if change.capture.as_ref()?.state() == State::Searching => {
                searches += 1;
                None
            }
            _ => None,
        };
        (events.find(pick).await, searches)
    };
    let (first, _) = expect("7").await;
    window.show_image(&dashboard((900, 240), &tiles("128")));
    assert_eq!(expect("128").await, (first, 0));
    window.show_image(&dashboard((900, 240), &tiles("1234567890")));
    assert!(expect("1234567890").await.0.width > first.width);

    for (size, value) in [((460, 240), "19"), ((240, 460), "20"), ((680, 240), "21")] {
        window.resize(size.0, size.1);
        window.show_image(&dashboard(size, &tiles(value)));
        assert!(expect(value).await.1 > 0);
    }
    let mut reversed = tiles("22");
    reversed.reverse();
    window.show_image(&dashboard((680, 240), &reversed));
    assert!(expect("22").await.0.x < first.x);

    window.show_image(&dashboard((680, 240), &tiles("")[..2]));
    events.capture_state(State::Searching).await;
    assert_eq!(daemon.status().await.watches[0].reading, None);
}

#[tokio::test]
async fn a_replay_finds_the_value_in_its_first_frame() {
    let home = Home::with_ocr();
    for (frame, line) in ["Lap 3   Fuel 80", "Lap 4   Fuel 75"].into_iter().enumerate() {
        home.write(
            &format!("frames/{frame}.png"),
            encode(&page((400, 200), &[(line, 20, 90)]), ImageFormat::Png),
        );
    }
    home.write(
        "config.toml",
        "[[watch]]\nname = 'fuel'\nrect = 'Auto'\nask = 'How much fuel?'\ntype = 'integer'",
    );
    let readings = home
        .run(&["replay", "frames", "--json", "--config", "config.toml", "--model", NO_MODEL])
        .await
        .readings();
    let values: Vec<_> = readings.iter().map(|it| [&it["frame"], &it["value"]]).collect();
    assert_eq!(json!(values), json!([[0, 80], [1, 75]]));
}
