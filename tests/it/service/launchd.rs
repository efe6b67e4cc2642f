use serde_json::{Value, json};

use super::*;

const AGENT: &str = "Library/LaunchAgents/local.glanced.plist";
const APP: &str = "Applications/glanced.app/Contents";
const PRINT: &str = "launchctl print gui/UID/local.glanced";

/// Parses the plist with Python, which is independent of the code that wrote it.
fn plist(path: &Path) -> Value {
    let script = "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))";
    let read = std::process::Command::new("python3").args(["-c", script]).arg(path).output().unwrap();
    assert!(read.status.success(), "{}", String::from_utf8_lossy(&read.stderr));
    serde_json::from_slice(&read.stdout).unwrap()
}

#[test]
fn the_plists_parse_as_they_stand() {
    let (agent, info) = (plist(&source("launchd/agent.plist")), plist(&source("launchd/Info.plist")));
    for id in [&agent["Label"], &agent["AssociatedBundleIdentifiers"], &info["CFBundleIdentifier"]] {
        assert_eq!(id, "local.glanced");
    }
    assert!(agent["KeepAlive"] == true && agent["RunAtLoad"] == true && info["LSUIElement"] == true);
    assert!(agent["ThrottleInterval"].as_u64() >= Some(10));
    assert_eq!(agent["LimitLoadToSessionType"], "Aqua");
    assert_eq!(info["CFBundleExecutable"], "glanced");
    assert!(info["NSScreenCaptureUsageDescription"].is_string());
}

#[tokio::test]
async fn the_agent_runs_a_bundle_that_carries_the_metal_library() {
    let user = User::new("launchd");
    user.service(&["install", "--config", "\"my\" 'own'.toml", "--socket", "s"]).await.succeeded();
    let (agent, log) = (plist(&user.path(AGENT)), user.text("Library/Logs/glanced/glanced.log"));
    let (program, config) = (user.text(&format!("{APP}/MacOS/glanced")), user.text("\"my\" 'own'.toml"));
    assert_eq!(
        agent["ProgramArguments"],
        json!([
            program,
            "run",
            "--service",
            "--config",
            config,
            "--socket",
            user.text("s"),
            "--trim-log",
            log
        ])
    );
    assert_eq!(agent["StandardErrorPath"], log);
    assert!(Path::new(&log).parent().unwrap().is_dir());
    assert_eq!(agent["EnvironmentVariables"], json!({ "PATH": user.text("bin") }));

    let version = Command::new(program).arg("--version").output().await.unwrap().stdout;
    let info = plist(&user.path(APP).join("Info.plist"));
    assert_eq!(
        String::from_utf8(version).unwrap(),
        format!("glanced {}\n", info["CFBundleVersion"].as_str().unwrap())
    );
    assert_eq!(fs::read_to_string(user.path(APP).join("MacOS/mlx.metallib")).unwrap(), "kernels");

    user.service(&["uninstall"]).await.succeeded();
    assert_eq!(fs::read_dir(user.path("Applications")).unwrap().count(), 0);
}

#[tokio::test]
async fn an_upgrade_signs_as_before_and_waits_for_the_old_agent_to_go() {
    let user = User::new("launchd");
    user.service(&["install", "--identity", "My Name"]).await.succeeded();
    assert_eq!(
        user.calls(&["install"]).await,
        [
            "codesign --force --sign My Name --identifier local.glanced ~/Applications/.glanced-new.app",
            "codesign --verify --strict ~/Applications/.glanced-new.app",
            "launchctl bootout gui/UID/local.glanced",
            PRINT,
            PRINT,
            "launchctl enable gui/UID/local.glanced",
            PRINT,
            &format!("launchctl bootstrap gui/UID ~/{AGENT}"),
        ]
    );
}

#[tokio::test]
async fn a_failure_to_sign_leaves_the_running_agent_alone() {
    let user = User::new("launchd");
    user.service(&["install"]).await.succeeded();
    user.service(&["install", "--identity", "Expired"]).await.failed_naming("no identity found");
    assert_eq!(user.status().await, (true, Some(4242)));
    assert!(user.calls(&["install"]).await[0].starts_with("codesign --force --sign - "));
}
