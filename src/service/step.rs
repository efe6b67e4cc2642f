//! One change to a file, or one call of a program.

use std::{
    ffi::{OsStr, OsString},
    fmt, fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Command, Output},
    thread,
    time::{Duration, Instant},
};

use super::ServiceError;
use crate::os::child;

/// How long a command may take. It is longer than a service manager gives the daemon to stop.
const STOP_PATIENCE: Duration = Duration::from_secs(30);
const ASK_AGAIN: Duration = Duration::from_millis(100);

/// A step that makes a file also makes the folders above it.
pub enum Step {
    Folder(PathBuf),
    Write(PathBuf, String),
    Copy {
        from: PathBuf,
        to: PathBuf,
    },
    Link {
        at: PathBuf,
        to: PathBuf,
    },
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    /// A file or a folder, if it exists.
    Remove(PathBuf),
    Run(Call),
    /// Fails harmlessly when there is nothing for it to do.
    Try(Call),
    RunUnless {
        call: Call,
        done: Call,
    },
    AwaitFailure(Call),
}

impl Step {
    pub fn take(&self) -> Result<(), ServiceError> {
        match self {
            Self::Folder(path) => make(path, || fs::create_dir_all(path)),
            Self::Write(path, text) => make(path, || fs::write(path, text)),
            Self::Copy { from, to } => make(to, || fs::copy(from, to).map(drop)),
            Self::Link { at, to } => make(at, || symlink(to, at)),
            Self::Move { from, to } => make(to, || fs::rename(from, to)),
            Self::Remove(path) => {
                remove(path).map_err(|cause| ServiceError::File { path: path.clone(), cause })
            }
            Self::Run(call) => call.run(),
            Self::Try(call) => call.output().map(drop),
            Self::RunUnless { done, .. } if done.output()?.status.success() => Ok(()),
            Self::RunUnless { call, .. } => call.run(),
            Self::AwaitFailure(call) => {
                let began = Instant::now();
                while call.output()?.status.success() {
                    if began.elapsed() > STOP_PATIENCE {
                        return Err(ServiceError::StillThere(call.clone()));
                    }
                    thread::sleep(ASK_AGAIN);
                }
                Ok(())
            }
        }
    }
}

fn make(path: &Path, make: impl FnOnce() -> io::Result<()>) -> Result<(), ServiceError> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| make());
    made.map_err(|cause| ServiceError::File { path: path.to_owned(), cause })
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(file) if file.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

/// The step as a shell command, without a written file's text.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => write!(f, "mkdir -p {}", quote(path)),
            Self::Write(path, _) => write!(f, "cat > {}", quote(path)),
            Self::Copy { from, to } => write!(f, "cp {} {}", quote(from), quote(to)),
            Self::Link { at, to } => write!(f, "ln -s {} {}", quote(to), quote(at)),
            Self::Move { from, to } => write!(f, "mv {} {}", quote(from), quote(to)),
            Self::Remove(path) => write!(f, "rm -rf {}", quote(path)),
            Self::Run(call) => write!(f, "{call}"),
            Self::Try(call) => write!(f, "{call} || true"),
            Self::RunUnless { call, done } => write!(f, "{done} || {call}"),
            Self::AwaitFailure(call) => write!(f, "while {call}; do sleep {}; done", ASK_AGAIN.as_secs_f32()),
        }
    }
}

/// A program on `PATH` and its arguments, which no shell reads.
#[derive(Clone, Debug)]
pub struct Call {
    program: &'static str,
    arguments: Vec<OsString>,
}

impl Call {
    pub(super) fn new(program: &'static str, arguments: &[&str]) -> Self {
        Self { program, arguments: arguments.iter().map(OsString::from).collect() }
    }

    pub(super) fn with(mut self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn command(&self) -> Command {
        let mut command = child::command(self.program);
        command.args(&self.arguments);
        command
    }

    pub fn output(&self) -> Result<Output, ServiceError> {
        self.command().output().map_err(|cause| ServiceError::Spawn { call: self.clone(), cause })
    }

    fn run(&self) -> Result<(), ServiceError> {
        let Output { status, stderr, .. } = self.output()?;
        let said = format!("{} ({status})", String::from_utf8_lossy(&stderr).trim());
        status.success().then_some(()).ok_or_else(|| ServiceError::Failed { call: self.clone(), said })
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.program)?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {}", quote(argument)))
    }
}

fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    match !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || "/.-_=".contains(letter))
    {
        true => word.into_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
