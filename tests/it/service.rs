//! `glanced service`, with stand-ins for the system's programs: no real service manager is touched.

mod launchd;
#[cfg(target_os = "linux")]
mod systemd;

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Stdio,
};

use tempfile::TempDir;
use tokio::process::Command;

use crate::support::{Finished, Process};

/// The characters that are special to XML, systemd, a shell or the templates.
const AWKWARD: &str = "R&D <é> 100%h $HOME @LOG@";

struct User {
    home: TempDir,
    manager: &'static str,
}

impl User {
    fn new(manager: &'static str) -> Self {
        // The folder is on the same volume as the binary, so that it can be hard-linked.
        let home = tempfile::Builder::new().prefix(AWKWARD).tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let user = Self { home, manager };
        fs::create_dir(user.path("bin")).unwrap();
        for program in ["launchctl", "codesign", "systemctl", "tail", "journalctl"] {
            symlink(source("tests/it/support/stand-in.sh"), user.path("bin").join(program)).unwrap();
        }
        fs::hard_link(env!("CARGO_BIN_EXE_glanced"), user.path("bin/glanced")).unwrap();
        fs::write(user.path("bin/mlx.metallib"), "kernels").unwrap();
        user
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().canonicalize().unwrap().join(name).components().collect()
    }

    fn text(&self, name: &str) -> String {
        self.path(name).into_os_string().into_string().unwrap()
    }

    async fn service(&self, args: &[&str]) -> Finished {
        let mut command = Command::new(self.path("bin/glanced"));
        command
            .args(["service", "--manager", self.manager])
            .args(args)
            .current_dir(self.path(""))
            .env_clear()
            .envs([("HOME", self.path("")), ("PATH", self.path("bin"))])
            .envs([("DISPLAY", ":7"), ("HF_TOKEN", "a secret")])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Process::spawn(command).finish().await
    }

    /// The calls that an action makes, with `~` for the home folder.
    async fn calls(&self, args: &[&str]) -> Vec<String> {
        fs::write(self.path("calls"), "").unwrap();
        self.service(args).await.succeeded();
        let calls = fs::read_to_string(self.path("calls")).unwrap().replace(&self.text(""), "~");
        let domain = format!("gui/{}", rustix::process::getuid().as_raw());
        calls.lines().map(|call| call.replace(&domain, "gui/UID")).collect()
    }

    async fn status(&self) -> (bool, Option<u64>) {
        let status = self.service(&["status", "--json"]).await.last_json();
        (status["installed"].as_bool().unwrap(), status["pid"].as_u64())
    }
}

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[tokio::test]
async fn every_action_is_safe_to_repeat() {
    for user in ["launchd", "systemd"].map(User::new) {
        user.service(&["start"]).await.failed_naming("glanced service install");
        let (running, stopped, absent) = ((true, Some(4242)), (true, None), (false, None));
        for (action, outcome) in [
            ("stop", absent),
            ("install", running),
            ("stop", stopped),
            ("start", running),
            ("restart", running),
            ("uninstall", absent),
        ] {
            for _ in 0..2 {
                user.service(&[action]).await.succeeded();
                assert_eq!(user.status().await, outcome, "after {action} under {}", user.manager);
            }
        }
    }
}

#[tokio::test]
async fn a_dry_run_prints_the_files_and_commands_and_changes_nothing() {
    for (manager, parts) in [
        ("launchd", ["KeepAlive", "launchctl bootstrap"]),
        ("systemd", ["ExecStart", "systemctl --user enable"]),
    ] {
        let user = User::new(manager);
        let shown = user.service(&["install", "--dry-run"]).await;
        assert!(parts.iter().all(|part| shown.succeeded().stdout.contains(part)), "{}", shown.stdout);
        assert!(!shown.stdout.contains("a secret"), "{}", shown.stdout);
        assert_eq!(fs::read_dir(user.path("")).unwrap().count(), 1);

        let steps = user.service(&["install", "--dry-run", "--json"]).await.json();
        user.service(&["install"]).await.succeeded();
        let definition = steps.iter().rfind(|step| step["file"].is_string()).unwrap();
        assert_eq!(definition["text"], fs::read_to_string(definition["file"].as_str().unwrap()).unwrap());
    }
}

#[tokio::test]
async fn a_path_that_could_add_a_line_is_refused_and_the_log_stays_text() {
    for user in ["launchd", "systemd"].map(User::new) {
        user.service(&["install", "--config", "a\nExecStartPre=b"]).await.failed_naming("control characters");
        assert_eq!(fs::read_dir(user.path("")).unwrap().count(), 1);
        assert_eq!(user.service(&["logs"]).await.succeeded().stdout, "listening\\u{1b}[2J\n");
    }
}
