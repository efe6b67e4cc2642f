//! Faults of the X server, the window and the clock.

use std::{fs, os::unix::fs::FileExt, path::Path, time::SystemTime};

use glanced::proto::{AskRequest, Image, Reading, ServedBy, WatchStatus, capture::State, event::Kind};
use image::RgbImage;

use crate::{
    support::{Daemon, Events, Home, TINY_MODEL, eventually, question, xvfb::Xvfb},
    watches::{SCORE, arcade},
};

async fn current(daemon: &Daemon) -> Option<Reading> {
    daemon.status().await.watches.remove(0).reading
}

/// Waits for a fresh reading that is newer than `last`, from a watch that sees `shown`.
async fn assert_reads(daemon: &Daemon, shown: RgbImage, last: &mut u64) {
    let fresh = async || current(daemon).await.filter(|reading| !reading.stale && reading.id > *last);
    *last = eventually("a fresh reading", fresh).await.id;
    let about = |image| -> AskRequest { question(&format!("{last}?"), vec![image]) };
    daemon.ask(about(Image::from_rgb(shown.width(), shown.height(), shown.into_raw()))).await.unwrap();
    assert_eq!(daemon.ask(about(Image::from_watch("score"))).await.unwrap().served_by(), ServedBy::Cache);
}

async fn assert_loses_sight(daemon: &Daemon, events: &mut Events, state: State) {
    assert!(!events.capture_state(state).await.message.is_empty());
    assert!(current(daemon).await.unwrap().stale);
}

#[tokio::test]
async fn the_x_server_dies_and_returns() {
    let mut screen = Xvfb::start_restartable();
    let home = Home::new().with_env("DISPLAY", screen.display());
    let daemon = home.daemon(TINY_MODEL, SCORE).await;
    let (mut events, mut last) = (daemon.subscribe(&[]).await, 0);
    for _ in 0..3 {
        let window = screen.window("starting", [0, 0, 160, 80]);
        let shown = window.show("87");
        window.retitle("Arcade");
        events.reading().await;
        assert_reads(&daemon, shown, &mut last).await;
        screen.kill();
        assert_loses_sight(&daemon, &mut events, State::Disconnected).await;
        screen.restart();
    }
}

#[tokio::test]
async fn a_window_is_minimised_covered_resized_closed_and_reopened() {
    let (screen, window, home) = arcade();
    let daemon = home.daemon(TINY_MODEL, SCORE).await;
    let (mut events, mut last) = (daemon.subscribe(&[]).await, 0);
    assert_reads(&daemon, window.show("87"), &mut last).await;

    window.unmap();
    assert_loses_sight(&daemon, &mut events, State::Hidden).await;
    window.map();
    assert_reads(&daemon, window.show("87"), &mut last).await;

    let _cover = screen.window("cover", [0, 0, 400, 300]);
    assert_reads(&daemon, window.show("42"), &mut last).await;

    for step in 1..=20 {
        window.resize(160 + step * 7, 80 + step % 3 * 11);
        assert_reads(&daemon, window.show("42"), &mut last).await;
    }

    drop(window);
    assert_loses_sight(&daemon, &mut events, State::Gone).await;
    assert_reads(&daemon, screen.window("Arcade", [500, 0, 120, 60]).show("5"), &mut last).await;
}

#[tokio::test]
async fn many_window_targets_leave_room_for_other_programs() {
    let screen = Xvfb::start_with("64x64x24", &["-maxclients", "64"]);
    let home = Home::new().with_env("DISPLAY", screen.display());
    let watch = |n| format!("[[watch]]\nname = 'w{n}'\nask = 'What?'\nwindow = 'title {n}'\n");
    let daemon = home.daemon(TINY_MODEL, &(0..100).map(watch).collect::<String>()).await;
    let is_gone = |watch: &WatchStatus| watch.capture.as_ref().is_some_and(|it| it.state() == State::Gone);
    eventually("every search", async || daemon.status().await.watches.iter().all(is_gone).then_some(()))
        .await;
    let others: Vec<_> = (0..64).map_while(|_| x11rb::connect(Some(screen.display())).ok()).collect();
    assert!(others.len() > 60, "only {} could connect", others.len());
}

#[tokio::test]
async fn a_change_that_the_x_server_does_not_report_is_found() {
    let home = Home::new();
    let screen = Xvfb::start_with("64x64x24", &["-fbdir", home.path("").to_str().unwrap()]);
    let window = screen.window("wall", [0, 0, 64, 64]);
    window.show("1");
    let home = home.with_env("DISPLAY", screen.display());
    let daemon =
        home.daemon(TINY_MODEL, "max_tokens = 4\n[[watch]]\nname = 'a'\nask = 'What?'\nevery = '50ms'").await;
    let first = eventually("a reading", async || current(&daemon).await).await;

    // Writing to the framebuffer file bypasses the X server, as a driver can. Its pixels come last.
    let framebuffer = fs::File::options().write(true).open(home.path("Xvfb_screen0")).unwrap();
    let rows = [0x40; 64 * 4 * 16];
    framebuffer.write_all_at(&rows, framebuffer.metadata().unwrap().len() - rows.len() as u64).unwrap();
    eventually("another", async || current(&daemon).await.filter(|reading| reading.id > first.id)).await;
}

fn faketime() -> String {
    let library = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    assert!(Path::new(&library).exists(), "the tests need libfaketime");
    library
}

#[tokio::test]
async fn the_clock_jumps_an_hour_either_way() {
    let (_screen, window, home) = arcade();
    let clock = home.path("clock");
    fs::write(&clock, "+0").unwrap();
    let home = home
        .with_env("LD_PRELOAD", faketime())
        .with_env("FAKETIME_TIMESTAMP_FILE", clock.display().to_string())
        .with_env("FAKETIME_NO_CACHE", "1")
        .with_env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    let daemon = home.daemon(TINY_MODEL, SCORE).await;
    let mut events = daemon.subscribe(&[]).await;
    let mut ids = vec![events.reading().await.id];
    for hours in [1, -1] {
        home.write("next", format!("{hours:+}h"));
        fs::rename(home.path("next"), &clock).unwrap();
        // A jump looks like a suspend, so the region is read again, perhaps more than once.
        window.show(&hours.to_string());
        loop {
            let reading = events.reading().await;
            let now = prost_types::Timestamp::from(SystemTime::now());
            let ahead = (reading.captured_at.unwrap().seconds - now.seconds) as f64 / 3600.0;
            assert!((0.0..1_800_000.0).contains(&reading.latency_ms), "{reading:?}");
            ids.push(reading.id);
            if (ahead.round() as i32, reading.stale) == (hours, false) {
                break;
            }
        }
    }
    events.find(|event| matches!(event, Kind::Heartbeat(beat) if beat.watches[0].fresh).then_some(())).await;
    let stored = home.run(&["history", "--json"]).await.readings();
    let stored: Vec<_> = stored.iter().map(|reading| reading["id"].as_u64().unwrap()).collect();
    assert!(ids.iter().all(|id| stored.contains(id)) && stored.is_sorted(), "{stored:?} {ids:?}");
}
