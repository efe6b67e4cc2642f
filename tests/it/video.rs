//! Live video through the binary, from a real ffmpeg that sends on loopback.

use std::{fs, net::UdpSocket};

use glanced::proto::{self, capture::State};
use image::{ImageFormat, RgbImage};
use rustix::process::Signal;

use crate::support::{Daemon, Home, NO_MODEL, Process, draw, encode, eventually};

const PASSWORD: &str = "open-s3same-42";

/// Replaces the picture that a sender reads again for every frame.
fn show(home: &Home, number: i64) {
    let mut frame = RgbImage::from_pixel(320, 180, [20, 30, 60].into());
    draw::text(&mut frame, &number.to_string(), (40, 40), 64, [255; 3]);
    home.write("next.png", encode(&frame, ImageFormat::Png));
    fs::rename(home.path("next.png"), home.path("frame.png")).unwrap();
}

fn send(home: &Home, port: u16) -> Process {
    let recipe = "-v error -re -f image2 -loop 1 -framerate 10 -i frame.png -c:v libx264 -preset ultrafast \
                  -tune zerolatency -g 5 -pix_fmt yuv420p -f mpegts";
    let mut ffmpeg = home.program("ffmpeg");
    ffmpeg.args(recipe.split(' ')).arg(format!("srt://127.0.0.1:{port}?mode=listener&passphrase={PASSWORD}"));
    Process::spawn(ffmpeg)
}

fn config(video: &str) -> String {
    let watch = |name| {
        format!(
            "[[watch]]\nname = '{name}'\nvideo = '{video}'\nrect = [20, 20, 200, 110]\nevery = '100ms'\nask = 'Score?'\ntype = 'integer'\n"
        )
    };
    watch("score") + &watch("twin")
}

fn free_port() -> u16 {
    UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The id and the command line of each child of the daemon.
fn children(daemon: &Daemon) -> Vec<(String, String)> {
    let parent = format!("PPid:\t{}\n", daemon.process.id());
    let child = |entry: fs::DirEntry| {
        fs::read_to_string(entry.path().join("status")).ok().filter(|status| status.contains(&parent))?;
        Some((entry.file_name().into_string().ok()?, fs::read_to_string(entry.path().join("cmdline")).ok()?))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(child).collect()
}

async fn is_stale(daemon: &Daemon) -> bool {
    daemon.status().await.watches[0].reading.as_ref().is_none_or(|reading| reading.stale)
}

#[tokio::test]
async fn a_value_is_followed_through_a_freeze_and_a_restart_of_the_sender() {
    let (home, port) = (Home::with_ocr(), free_port());
    let daemon =
        home.daemon(NO_MODEL, &config(&format!("srt://127.0.0.1:{port}?passphrase={PASSWORD}"))).await;
    let mut events = daemon.subscribe(&["score"]).await;
    let absent = events.capture_state(State::Disconnected).await;
    assert!(absent.message.contains(&format!("srt://127.0.0.1:{port}?***")), "{}", absent.message);

    show(&home, 87);
    let sender = send(&home, port);
    events.integer(87).await;
    show(&home, 64);
    events.integer(64).await;
    let running = children(&daemon);
    assert_eq!(running.iter().filter(|(_, line)| line.starts_with("ffmpeg")).count(), 1, "{running:?}");

    sender.suspend();
    events.capture_state(State::Stalled).await;
    assert!(is_stale(&daemon).await);
    sender.stop(Signal::KILL).await;
    show(&home, 31);
    let sender = send(&home, port);
    events.integer(31).await;

    // A client that sends back the masked address keeps the password.
    home.run(&["change", "score", "--every", "200ms"]).await.succeeded();
    show(&home, 52);
    events.integer(52).await;
    let mut seen = format!("{running:?}");
    for command in [&["status"][..], &["status", "--json"], &["history", "--json"]] {
        seen += &home.run(command).await.succeeded().stdout;
    }
    drop(sender);
    seen += &daemon.process.stop(Signal::TERM).await.succeeded().stderr;
    assert!(seen.contains("srt://") && !seen.contains(PASSWORD), "{seen}");
}

#[tokio::test]
async fn no_child_outlives_a_daemon_that_is_killed() {
    let home = Home::with_ocr();
    let daemon =
        home.daemon(NO_MODEL, &config(&format!("srt://127.0.0.1:{}?mode=listener", free_port()))).await;
    let waiting = eventually("ffmpeg", async || Some(children(&daemon)).filter(|all| all.len() == 2)).await;
    daemon.process.stop(Signal::KILL).await;
    for (id, _) in waiting {
        let has_ended = || fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default().is_empty();
        eventually("a child's end", async || has_ended().then_some(())).await;
    }
}

#[tokio::test]
async fn a_file_plays_once_whatever_its_name() {
    let home = Home::with_ocr();
    show(&home, 87);
    let recipe = "-v error -loop 1 -framerate 10 -t 3 -i frame.png -pix_fmt yuv420p ./-i.mp4";
    assert!(home.program("ffmpeg").args(recipe.split(' ')).status().await.unwrap().success());
    let found = home.run(&["read", "--video=-i.mp4", "--model", NO_MODEL]).await;
    assert_eq!(found.succeeded().stdout, "87\n");

    let daemon = home.daemon(NO_MODEL, &config("-i.mp4")).await;
    let mut events = daemon.subscribe(&["score"]).await;
    events.integer(87).await;
    events.capture_state(State::Ended).await;
    assert!(is_stale(&daemon).await);
}

#[tokio::test]
async fn a_missing_ffmpeg_or_device_is_named() {
    let home = Home::with_ocr().with_env("PATH", "");
    let daemon = home.daemon(NO_MODEL, &config(&format!("srt://127.0.0.1:{}", free_port()))).await;
    let mut events = daemon.subscribe(&["score"]).await;
    assert!(events.capture_state(State::Unsupported).await.message.contains("install it"));
    home.run(&["change", "score", "--video", "/dev/video-none"]).await.succeeded();
    let proto::Capture { message, .. } = events.capture_state(State::Gone).await;
    assert!(message.contains("/dev/video-none"), "{message}");
    home.run(&["change", "score", "--video", "lavfi://color"]).await.failed_naming("rtsp://");
}
