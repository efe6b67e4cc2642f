//! Wayland through the binary and the real portal. `make test-wayland` installs GNOME and runs those that need it.

mod desktop;

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use glanced::proto::capture::State;
use rustix::process::Signal;
use tokio::time::sleep;

use self::desktop::Desktop;
use crate::support::{Daemon, Home, NO_MODEL, eventually};

/// A terminal that shows the file `value`, and draws only when that changes.
const METER: &str = r#"printf '\033[?25l'; while now=$(cat value); do [ "$now" = "$old" ] || printf '\033[H\033[2J\n  Score: %s' "$now"; old=$now; sleep 0.1; done"#;

fn config(top: &str, source: &str) -> String {
    format!(
        "{top}\n[[watch]]\nname = 'score'\n{source}\nrect = 'auto'\nevery = '200ms'\nask = 'What is the score?'\ntype = 'integer'\n"
    )
}

fn show(home: &Home, value: i64) {
    home.write("next", value.to_string());
    fs::rename(home.path("next"), home.path("value")).unwrap();
}

async fn with_meter(shell: &str) -> Desktop {
    let mut desktop = Desktop::start(shell).await;
    desktop.home.write("meter.sh", METER);
    show(&desktop.home, 87);
    desktop.launch("foot --title Meter --font monospace:size=24 sh meter.sh");
    desktop
}

async fn state(daemon: &Daemon) -> State {
    daemon.status().await.watches[0].capture.as_ref().unwrap().state()
}

/// Clicks until the dialog, which takes a while to open, has been answered.
async fn answer(desktop: &Desktop, daemon: &Daemon, places: &[(f64, f64)]) {
    daemon.subscribe(&[]).await.capture_state(State::AwaitingConsent).await;
    let attempt = async || {
        desktop.leave_overview().await;
        desktop.click(places).await;
        sleep(Duration::from_secs(1)).await;
        (state(daemon).await != State::AwaitingConsent).then_some(())
    };
    eventually("the dialog", attempt).await;
}

#[tokio::test]
async fn a_display_is_refused_and_a_desktop_with_no_portal_is_named() {
    let home = Home::with_ocr().with_env("WAYLAND_DISPLAY", "none");
    let bus = format!("unix:path={}", home.path("no-bus").display());
    let home = home.with_env("DBUS_SESSION_BUS_ADDRESS", bus);
    let daemon = home.daemon(NO_MODEL, &config("", "")).await;
    let refusal = daemon.subscribe(&[]).await.capture_state(State::Unsupported).await;
    assert!(refusal.message.contains("allow_unfiltered = true"), "{}", refusal.message);
    assert!(home.run(&["sources"]).await.succeeded().stderr.contains("asks you once"));
    home.run(&["read", "--window", "any"]).await.failed_naming("install");
}

#[tokio::test]
#[ignore = "needs GNOME: make test-wayland"]
async fn a_display_is_shared_once_and_followed_across_a_restart() {
    let desktop = with_meter("mutter").await;
    let (home, config) = (&desktop.home, config("allow_unfiltered = true", ""));
    let daemon = home.daemon(NO_MODEL, &config).await;
    answer(&desktop, &daemon, &[(428.0, 233.0)]).await;
    sleep(Duration::from_secs(3)).await;
    assert_eq!((state(&daemon).await, desktop.tokens().len()), (State::PermissionDenied, 0));

    home.run(&["pause", "score"]).await.succeeded();
    home.run(&["resume", "score"]).await.succeeded();
    answer(&desktop, &daemon, &[(640.0, 386.0), (852.0, 233.0)]).await;
    let mut events = daemon.subscribe(&[]).await;
    events.integer(87).await;
    show(home, 64);
    events.integer(64).await;
    assert_eq!(fs::metadata(&desktop.tokens()[0]).unwrap().permissions().mode() & 0o777, 0o600);
    daemon.process.stop(Signal::TERM).await.succeeded();

    // Nobody clicks from here on.
    show(home, 31);
    let daemon = home.daemon(NO_MODEL, &config).await;
    let mut events = daemon.subscribe(&[]).await;
    events.integer(31).await;
    let passes = async || daemon.status().await.watches[0].counters.unwrap().gate_passes;
    let before = passes().await;
    sleep(Duration::from_secs(3)).await;
    assert_eq!((state(&daemon).await, passes().await), (State::Live, before));

    home.write("config.toml", self::config("", ""));
    events.capture_state(State::Unsupported).await;
}

#[tokio::test]
#[ignore = "needs GNOME: make test-wayland"]
async fn a_picked_window_needs_no_setting_and_its_end_is_named() {
    let desktop = with_meter("gnome-shell").await;
    let daemon = desktop.home.daemon(NO_MODEL, &config("", "window = 'meter'")).await;
    answer(&desktop, &daemon, &[(640.0, 400.0), (852.0, 249.0)]).await;
    let mut events = daemon.subscribe(&[]).await;
    events.integer(87).await;
    show(&desktop.home, 64);
    events.integer(64).await;
    fs::remove_file(desktop.home.path("value")).unwrap();
    events.capture_state(State::Stopped).await;
}
