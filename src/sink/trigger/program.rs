//! Hands a reading to a program, within a time limit.

use std::{
    io,
    path::Path,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
    time::timeout,
};

use crate::os::child;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("cannot start it: {0}")]
    Start(#[from] io::Error),
    #[error("it ended with {0}")]
    Exit(ExitStatus),
    #[error("it took more than {}, and was stopped; `timeout` allows it longer", humantime::format_duration(*.0))]
    TimedOut(Duration),
}

/// A program that leads a process group. If it is dropped while it runs, all that it started ends.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        // There is an id only until the program is reaped, so it cannot be another's by now.
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

pub(super) async fn run(
    program: &Path,
    args: &[String],
    folder: &Path,
    line: &str,
    limit: Duration,
) -> Result<(), Failure> {
    let mut command = Command::from(child::command(program));
    command.args(args).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0);
    let mut group = Group(command.spawn()?);
    let work = async {
        if let Some(mut stdin) = group.0.stdin.take() {
            // A program need not read it.
            let _ = stdin.write_all(line.as_bytes()).await;
        }
        group.0.wait().await
    };
    let status = timeout(limit, work).await.map_err(|_| Failure::TimedOut(limit))??;
    if status.success() { Ok(()) } else { Err(Failure::Exit(status)) }
}
