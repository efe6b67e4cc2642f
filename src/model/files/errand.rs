//! What downloads and imports share: progress, cancelling, locks and the wording of failures.

use std::{
    fmt::Display,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use crate::model::{LoadProgress, ModelError};

pub struct Errand<'a> {
    pub cache: PathBuf,
    pub progress: &'a (dyn Fn(LoadProgress) + Sync),
    pub cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl Errand<'_> {
    /// The longest that a wait goes without noticing that it was cancelled.
    pub const POLL: Duration = Duration::from_millis(50);

    pub fn check(&self) -> Result<(), ModelError> {
        if (self.cancelled)() { Err(ModelError::Unavailable("loading was cancelled".into())) } else { Ok(()) }
    }

    pub fn report(&self, step: &str, done_bytes: u64, total_bytes: u64) -> Result<(), ModelError> {
        (self.progress)(LoadProgress { step: step.to_owned(), done_bytes, total_bytes });
        self.check()
    }

    pub fn sleep(&self, time: Duration) -> Result<(), ModelError> {
        let started = Instant::now();
        while started.elapsed() < time {
            self.check()?;
            thread::sleep(Self::POLL);
        }
        Ok(())
    }

    /// The lock ends with the file, or with the process however it dies.
    pub fn lock(&self, path: &Path) -> Result<File, ModelError> {
        let created = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path));
        let file = created.map_err(ModelError::disk(path))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(ModelError::disk(path)(error)),
                Err(TryLockError::WouldBlock) => {
                    self.report("waiting for another process to fetch it", 0, 0)?
                }
            }
            thread::sleep(Self::POLL);
        }
    }
}

impl ModelError {
    pub(in crate::model) fn unusable<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |problem| Self::Unusable(format!("cannot use {}: {problem:#}", path.display()))
    }

    pub(in crate::model) fn disk(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Unavailable(format!("{}: {error}", path.display()))
    }
}
