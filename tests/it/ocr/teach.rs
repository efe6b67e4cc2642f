//! `glanced teach`

use std::{fs, os::unix::fs::PermissionsExt};

use glanced::proto::{ServedBy, event::Kind};
use image::RgbImage;
use rustix::process::Signal;

use super::{NO_MODEL, SCORE, arcade, written};
use crate::support::Daemon;

/// A number in a font whose digits are Greek and Cyrillic letters.
fn foreign(number: &str) -> RgbImage {
    let glyphs: Vec<_> = "ΘΛΞΣΨΩБГЯЮ".chars().collect();
    written(&number.bytes().map(|digit| glyphs[usize::from(digit - b'0')]).collect::<String>(), 10, 30)
}

async fn await_value(daemon: &Daemon, text: &str) {
    let pick = |event| match event {
        Kind::Reading(reading) if reading.text == text && !reading.stale => Some(reading.served_by()),
        _ => None,
    };
    assert_eq!(daemon.subscribe(&[]).await.find(pick).await, ServedBy::Ocr);
}

#[tokio::test]
async fn a_taught_font_is_read_with_no_model_outlives_a_restart_and_can_be_forgotten() {
    let (_screen, window, home) = arcade(&foreign("01234"));
    let mut daemon = home.daemon(NO_MODEL, SCORE).await;
    home.run(&["teach", "score", "0123456789012"]).await.failed_naming("13 clear glyphs");
    home.run(&["teach", "scor", "1"]).await.failed_naming("did you mean");
    assert_eq!(home.run(&["teach", "score", "01234"]).await.succeeded().stdout, "score knows 01234\n");
    await_value(&daemon, "01234").await;
    window.show_image(&foreign("56789"));
    assert_eq!(
        home.run(&["teach", "--json", "score", "56789"]).await.last_json()["characters"],
        "0123456789"
    );

    daemon.process.stop(Signal::TERM).await;
    window.show_image(&foreign("9205"));
    daemon = home.daemon(NO_MODEL, SCORE).await;
    await_value(&daemon, "9205").await;
    let files = || fs::read_dir(home.path(".local/share/glanced/glyphs")).unwrap().flatten();
    assert_eq!(
        files().map(|file| file.metadata().unwrap().permissions().mode() & 0o777).collect::<Vec<_>>(),
        [0o600]
    );

    let mut events = daemon.subscribe(&[]).await;
    events.reading().await;
    home.run(&["teach", "score", "--forget"]).await.succeeded();
    let is_unread = |event| match event {
        Kind::Failed(_) => Some(true),
        Kind::Reading(reading) => Some(reading.value.is_none()),
        _ => None,
    };
    assert!(events.find(is_unread).await && files().count() == 0);
}
