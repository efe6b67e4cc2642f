//! Starts other programs without the secrets in this process's environment.

use std::{collections::BTreeSet, env, ffi::OsStr, process::Command};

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
