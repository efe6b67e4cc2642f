//! Triggers and their programs. The tiny model's answers are arbitrary, so conditions are built on
//! what it is seen to say.

use std::{env, fs, os::unix::fs::symlink, path::Path};

use glanced::proto::TriggerStatus;
use image::{ImageFormat, Rgb, RgbImage};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{
    support::{Daemon, Home, TINY_MODEL, encode, eventually, pattern},
    watches::{SCORE, arcade},
};

pub fn config(rest: &str) -> String {
    format!("{}{rest}", SCORE.replace("integer", "text"))
}

pub fn trigger(keys: &str) -> String {
    format!("[[trigger]]\nwatch = \"score\"\n{keys}\n")
}

pub fn logged(home: &Home, file: &str) -> Vec<Value> {
    let text = fs::read_to_string(home.path(file)).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Waits until there are this many triggers, and each has fired and finished.
pub async fn all_fired(daemon: &Daemon, count: usize) -> Vec<TriggerStatus> {
    let done =
        |all: &Vec<TriggerStatus>| all.len() == count && all.iter().all(|it| it.fired > 0 && it.pending == 0);
    eventually("the triggers", async || Some(daemon.status().await.triggers).filter(done)).await
}

#[tokio::test]
async fn a_replay_fires_by_the_times_of_its_frames_and_waits_for_the_programs() {
    let home = Home::new();
    // Nothing can be read in a picture of one colour.
    let (shown, empty) = (pattern(90), RgbImage::from_pixel(96, 64, Rgb([200; 3])));
    for (frame, letter) in "##..#.####".chars().enumerate() {
        let picture = if letter == '#' { &shown } else { &empty };
        home.write(&format!("frames/{frame}.png"), encode(picture, ImageFormat::Png));
    }
    let logging = |name: &str, keys: &str| {
        trigger(&format!("matches = \".\"\n{keys}\nrun = [\"sh\", \"-c\", \"sleep 0.1; tee -a {name}\"]"))
    };
    let triggers =
        [logging("each", ""), logging("held", "hold = \"3h\""), logging("cool", "cooldown = \"7h\"")];
    home.write("etc/config.toml", config(&triggers.concat()));
    let args =
        ["replay", "frames", "--json", "--every", "1h", "--config", "etc/config.toml", "--model", TINY_MODEL];
    let readings = home.run(&args).await.readings();

    let frames = |file| logged(&home, file).iter().map(|it| it["frame"].clone()).collect::<Value>();
    assert_eq!(
        ["etc/each", "etc/held", "etc/cool"].map(frames),
        [json!([0, 4, 6]), json!([6]), json!([0, 6])]
    );
    let mut printed = readings[0].clone();
    assert_eq!(printed.as_object_mut().unwrap().remove("position_ms"), Some(json!(0)));
    assert_eq!(logged(&home, "etc/each")[0], printed);
    assert!(home.run(&["history", "--json"]).await.json().is_empty());
}

#[tokio::test]
async fn a_reload_keeps_the_state_of_unchanged_triggers_and_shows_new_ones_the_current_value() {
    let (_screen, _window, home) = arcade();
    let first = trigger("matches = \".\"\nhold = \"50ms\"\nrun = [\"tee\", \"-a\", \"a; $b\"]");
    let daemon = home.daemon(TINY_MODEL, &config(&first)).await;
    all_fired(&daemon, 1).await;
    home.write("config.toml", config(&(trigger("run = [\"tee\", \"-a\", \"second\"]") + &first)));
    assert_eq!(all_fired(&daemon, 2).await[1].fired, 1);
    assert_eq!(logged(&home, "second").len(), 1);
    assert_eq!(logged(&home, "a; $b"), logged(&home, "second"));
}

#[tokio::test]
async fn failures_show_in_the_status_and_a_hung_program_is_ended_with_its_children() {
    let (_screen, _window, home) = arcade();
    let hang = |file, timeout| {
        trigger(&format!(
            "run = [\"sh\", \"-c\", \"sleep 900 & echo $! > {file}; wait\"]\ntimeout = \"{timeout}\""
        ))
    };
    let failing =
        [trigger("run = [\"./missing\"]"), trigger("run = [\"false\"]"), hang("short", "3s")].concat();
    let daemon = home.daemon(TINY_MODEL, &config(&failing)).await;
    all_fired(&daemon, 3).await;
    let status = home.run(&["status"]).await.stdout;
    for cause in ["No such file", "exit status: 1", "more than 3s"] {
        assert!(status.contains(cause), "{status}");
    }
    home.write("config.toml", config(&hang("long", "1h")));
    eventually("the program", async || logged(&home, "long").pop()).await;
    daemon.process.stop(Signal::TERM).await.succeeded();
    for file in ["short", "long"] {
        // A zombie has no working folder.
        let folder = format!("/proc/{}/cwd", logged(&home, file)[0]);
        eventually("its child to end", async || (!Path::new(&folder).exists()).then_some(())).await;
    }
}

#[tokio::test]
async fn no_program_that_glanced_starts_gets_its_secrets() {
    let secrets = ["GLANCED_API_KEY", "GLANCED_TOKEN", "HF_TOKEN", "HOOK_TOKEN"];
    let (_screen, _window, home) = arcade();
    let path = format!("{}:{}", home.path("bin").display(), env::var("PATH").unwrap());
    let home = home.with_env("PATH", path).with_env("BROWSER", "browser").with_env("OTHER", "kept");
    let home = secrets.into_iter().fold(home, |home, name| home.with_env(name, "s3cret"));
    let programs = ["alarm", "browser", "ffmpeg"];
    // A link is used, because running a new script fails with ETXTBSY if another test forks meanwhile.
    fs::create_dir(home.path("bin")).unwrap();
    for program in programs {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/support/save-environment.sh");
        symlink(script, home.path("bin").join(program)).unwrap();
    }
    let alarm = trigger("run = ['alarm']");
    let hook = trigger("equals = 'never'\npost = 'http://hook.invalid'\nheaders = { A = '${HOOK_TOKEN}' }");
    let daemon = home.daemon(TINY_MODEL, &config(&(alarm + &hook))).await;
    home.run(&["open"]).await.succeeded();
    home.write("game.mp4", "");
    home.run(&["replay", "game.mp4", "--config", "config.toml", "--model", TINY_MODEL]).await;
    for program in programs {
        let file = home.path(&format!("bin/{program}.env"));
        let seen = eventually(program, async || fs::read_to_string(&file).ok()).await;
        assert!(seen.contains("OTHER=kept") && !seen.contains("s3cret"), "{program} got a secret");
    }
    daemon.process.stop(Signal::TERM).await.succeeded();
}
