//! Written values read by OCR, and bars measured in pixels, through the binary.

mod models;
mod teach;
mod values;

use glanced::proto::{ServedBy, event::Kind, model};
use image::{Rgb, RgbImage};
use serde_json::json;

use crate::{
    remote::mock::Mock,
    support::{
        Daemon, Home, draw, eventually,
        xvfb::{TestWindow, Xvfb},
    },
};

/// Any request for this model fails, so a reading proves that it was not asked.
const NO_MODEL: &str = "./no-such-model";
const SCORE: &str = "[[watch]]\nname = 'score'\nwindow = 'arcade'\nevery = '20ms'\nask = 'What number is shown?'\ntype = 'integer'\n";

fn written(text: &str, left: i32, ground: u8) -> RgbImage {
    let mut image = RgbImage::from_pixel(200, 40, Rgb([ground; 3]));
    draw::text(&mut image, text, (left, 6), 28, [255; 3]);
    image
}

fn arcade(first: &RgbImage) -> (Xvfb, TestWindow, Home) {
    let screen = Xvfb::start();
    let window = screen.window("starting", [40, 30, first.width() as i32, first.height() as i32]);
    window.show_image(first);
    window.retitle("Arcade");
    let home = Home::with_ocr().with_env("DISPLAY", screen.display());
    (screen, window, home)
}

async fn ocr_readings(daemon: &Daemon) -> u64 {
    daemon.status().await.watches[0].counters.unwrap().ocr_readings
}

#[tokio::test]
async fn a_number_is_followed_stored_and_counted_with_no_model() {
    let (_screen, window, home) = arcade(&written("87", 20, 30));
    let daemon = home.daemon(NO_MODEL, SCORE).await;
    let mut events = daemon.subscribe(&[]).await;
    for (shown, next) in [("87", "9"), ("9", "1250"), ("1250", "1250")] {
        let reading = events.reading().await;
        assert_eq!((reading.text.as_str(), reading.served_by()), (shown, ServedBy::Ocr));
        window.show_image(&written(next, 20, 30));
    }
    let status = daemon.status().await;
    assert_eq!(status.model.unwrap().state(), model::State::Unloaded);
    assert!(status.ocr.is_some_and(|ocr| ocr.ready && ocr.name == "builtin"));
    assert_eq!(ocr_readings(&daemon).await, 3);
    let stored = home.run(&["history", "--json"]).await.readings();
    assert_eq!((&stored[2]["value"], &stored[2]["served_by"]), (&json!(1250), &json!("ocr")));

    let asked =
        home.run(&["ask", "--json", "--watch", "score", "--type", "number", "What number is shown?"]).await;
    assert_eq!(
        (&asked.last_json()["value"], &asked.last_json()["answered_by"]),
        (&json!(1250.0), &json!("ocr"))
    );
}

#[tokio::test]
async fn other_pixels_with_the_same_value_leave_the_reading_fresh() {
    let (_screen, window, home) = arcade(&written("87", 20, 30));
    let daemon = home.daemon(NO_MODEL, SCORE).await;
    let mut events = daemon.subscribe(&[]).await;
    let first = events.reading().await;
    // On a busy machine OCR may take so long that a change is announced, so one quiet move is enough.
    let mut left = 20;
    eventually("a move that publishes nothing", async || {
        let before = daemon.status().await.watches.remove(0);
        left = 51 - left;
        window.show_image(&written("87", left, 30));
        eventually("a reading", async || {
            (ocr_readings(&daemon).await > before.counters?.ocr_readings).then_some(())
        })
        .await;
        let now = daemon.status().await.watches.remove(0).reading?;
        assert_eq!((&now.value, now.stale), (&first.value, false));
        (now.id == before.reading?.id).then_some(())
    })
    .await;
}

#[tokio::test]
async fn ocr_goes_on_while_the_model_is_busy_and_its_late_answer_replaces_nothing() {
    let (_screen, window, home) = arcade(&written("HP 87 MP 30", 4, 30));
    let mut server = Mock::start().await;
    let config = SCORE.replace("What number is shown?", "How much mana is left?");
    let daemon = home.daemon("mock", &format!("{config}[remote]\nurl = '{}'", server.url)).await;
    let mut events = daemon.subscribe(&[]).await;
    let mut slow = server.call().await.stream();
    slow = slow.token("{\"value\":", 1.0);

    window.show_image(&written("55", 20, 30));
    assert_eq!(events.reading().await.text, "55");
    slow.token("30", 0.9).token("}", 1.0).finish();
    let late = events.find(|event| if let Kind::Overtaken(late) = event { Some(late) } else { None }).await;
    assert_eq!((late.text.as_str(), late.stale), ("30", true));
    assert_eq!(daemon.status().await.watches[0].reading.as_ref().unwrap().text, "55");

    // That one answer has said which of the two numbers is meant.
    window.show_image(&written("HP 62 MP 45", 4, 30));
    let followed = events.reading().await;
    assert_eq!((followed.text.as_str(), followed.served_by()), ("45", ServedBy::Ocr));
    assert!(server.is_idle());
}

#[tokio::test]
async fn a_value_that_the_edge_cuts_is_null_and_status_says_why() {
    let (_screen, window, home) = arcade(&written("1013", 60, 30));
    let daemon = home.daemon(NO_MODEL, SCORE).await;
    let mut events = daemon.subscribe(&[]).await;
    assert_eq!(events.reading().await.text, "1013");
    // The edge falls in the third digit, and then just after it.
    for left in [157, 149] {
        window.show_image(&written("1013", left, 30));
        assert_eq!(events.reading().await.value, None, "{left}");
        assert!(home.run(&["status"]).await.stdout.contains("cuts through the value"));
    }
}
