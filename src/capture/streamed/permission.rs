//! Which program macOS holds responsible for a capture.

use std::path::Path;

use crate::capture::{State, Unavailable};

const WHERE: &str = "System Settings > Privacy & Security > Screen & System Audio Recording";

/// `terminal` is `TERM_PROGRAM`. A process that a terminal started has the terminal's permission, even
/// if it lies in an app of its own.
pub fn denied(executable: &Path, terminal: Option<&str>) -> Unavailable {
    let app = executable.ancestors().find(|folder| folder.extension().is_some_and(|it| it == "app"));
    let (program, then) = match (terminal, app) {
        (None, Some(app)) => (app.display().to_string(), "run `glanced service restart`"),
        (None, None) => ("the app that started glanced".to_owned(), "quit and reopen it"),
        (Some(terminal), _) => {
            let name = match terminal {
                "Apple_Terminal" => "Terminal",
                "vscode" => "the editor whose terminal this is",
                "tmux" => "the terminal that started tmux",
                other => other.trim_end_matches(".app"),
            };
            (name.to_owned(), "quit and reopen it")
        }
    };
    State::PermissionDenied.because(format!(
        "macOS does not let glanced record the screen: allow {program} in {WHERE}, then {then}"
    ))
}
