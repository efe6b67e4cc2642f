//! Starts other programs, without the secrets in this process's environment.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsStr,
    io,
    process::{Child, Command, ExitStatus, Stdio},
};

use parking_lot::Mutex;

/// The remote server's key, the token for `--connect` and the model hub's token.
const SECRETS: [&str; 3] = ["GLANCED_API_KEY", "GLANCED_TOKEN", "HF_TOKEN"];

/// The secrets that a config has named. They stay secret after a reload that no longer names them.
static WITHHELD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Keeps a variable from every program that is started from now on.
pub fn withhold(variable: &str) {
    if env::var_os(variable).is_some() {
        WITHHELD.lock().insert(variable.to_owned());
    }
}

/// Use this in place of [`Command::new`].
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for variable in WITHHELD.lock().iter().map(String::as_str).chain(SECRETS) {
        command.env_remove(variable);
    }
    command
}

/// A child that ends when this is dropped, and also if this process is killed outright.
pub struct Supervised {
    pub child: Child,
    /// A shell that kills the child when its input closes, as that does however this process ends.
    watchdog: Option<Child>,
}

impl Supervised {
    pub fn spawn(program: &mut Command) -> io::Result<Self> {
        let mut supervised = Self { child: program.spawn()?, watchdog: None };
        let mut shell = command("/bin/sh");
        shell
            .args(["-c", "trap '' INT TERM HUP; read -r _; kill -9 $0"])
            .arg(supervised.child.id().to_string());
        supervised.watchdog =
            Some(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        Ok(supervised)
    }

    /// Waits for a child that is ending. The watchdog goes first, because the child's id is then free for reuse.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        if let Some(mut watchdog) = self.watchdog.take() {
            watchdog.kill().and_then(|()| watchdog.wait())?;
        }
        self.child.wait()
    }

    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.wait();
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        self.kill();
    }
}
