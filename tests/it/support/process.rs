//! A running command and what it has printed.

use std::process::ExitStatus;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader},
    process::{Child, Command},
    sync::watch,
};

use super::patiently;

/// A child process, which is killed when this is dropped.
pub struct Process {
    child: Child,
    stdout: watch::Receiver<String>,
    stderr: watch::Receiver<String>,
    /// How many bytes of `stdout` a test has waited for.
    #[cfg(target_os = "linux")]
    awaited: usize,
}

impl Process {
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        Self {
            stdout: collect(child.stdout.take()),
            stderr: collect(child.stderr.take()),
            #[cfg(target_os = "linux")]
            awaited: 0,
            child,
        }
    }

    #[cfg(target_os = "linux")]
    pub fn id(&self) -> u32 {
        self.child.id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Returns once every thread has stopped. After the signal alone, some go on working for a moment.
    #[cfg(target_os = "linux")]
    pub fn suspend(&self) {
        use rustix::process::{WaitOptions, waitpid};

        self.signal(Signal::STOP);
        let (_, status) = waitpid(Some(self.pid()), WaitOptions::UNTRACED).unwrap().unwrap();
        assert!(status.stopped(), "it ended instead: {status:?}");
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap() as i32).unwrap()
    }

    /// Searches only the output that follows the previous match.
    #[cfg(target_os = "linux")]
    pub async fn await_stdout(&mut self, text: &str) {
        let from = self.awaited;
        let printed = patiently(text, self.stdout.wait_for(|all| all[from..].contains(text))).await.is_ok();
        assert!(printed, "it ended without {text:?}:\n{}{}", *self.stdout.borrow(), *self.stderr.borrow());
        self.awaited += self.stdout.borrow()[from..].find(text).unwrap() + text.len();
    }

    pub async fn await_stderr(&mut self, text: &str) {
        let printed = patiently(text, self.stderr.wait_for(|all| all.contains(text))).await.is_ok();
        assert!(printed, "it ended without {text:?}:\n{}", *self.stderr.borrow());
    }

    pub async fn stop(self, signal: Signal) -> Finished {
        self.signal(signal);
        self.finish().await
    }

    pub async fn finish(mut self) -> Finished {
        let status = patiently("the command to end", self.child.wait()).await.unwrap();
        Finished { status, stdout: everything(self.stdout).await, stderr: everything(self.stderr).await }
    }
}

fn collect(pipe: Option<impl AsyncRead + Send + Unpin + 'static>) -> watch::Receiver<String> {
    let (sender, receiver) = watch::channel(String::new());
    tokio::spawn(async move {
        let Some(mut pipe) = pipe.map(BufReader::new) else { return };
        let mut line = String::new();
        while pipe.read_line(&mut line).await.unwrap() > 0 {
            sender.send_modify(|all| all.push_str(&line));
            line.clear();
        }
    });
    receiver
}

async fn everything(mut printed: watch::Receiver<String>) -> String {
    while printed.changed().await.is_ok() {}
    printed.borrow().clone()
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn succeeded(&self) -> &Self {
        assert!(self.status.success(), "{}:\n{}", self.status, self.stderr);
        self
    }

    #[track_caller]
    pub fn failed_naming(&self, cause: &str) {
        assert!(matches!(self.status.code(), Some(1 | 2)), "{}:\n{}", self.status, self.stderr);
        assert!(self.stderr.contains(cause), "{cause:?} is not in:\n{}", self.stderr);
    }

    /// Every line of a successful command's output.
    #[track_caller]
    pub fn json(&self) -> Vec<Value> {
        self.succeeded().stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    #[track_caller]
    pub fn last_json(&self) -> Value {
        self.json().pop().expect("it printed nothing")
    }

    #[track_caller]
    pub fn readings(&self) -> Vec<Value> {
        self.json().into_iter().filter(|line| line.get("served_by").is_some()).collect()
    }
}
