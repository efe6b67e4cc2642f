//! What downloads and imports share: the cache folder, progress reports, cancellation and file locks.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use super::{LoadProgress, ModelError};

pub struct LoadContext<'a> {
    pub cache: PathBuf,
    pub progress: &'a (dyn Fn(LoadProgress) + Sync),
    pub cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl LoadContext<'_> {
    /// How often a wait checks for cancellation.
    pub const POLL: Duration = Duration::from_millis(50);

    pub fn check_cancelled(&self) -> Result<(), ModelError> {
        if (self.cancelled)() { Err(ModelError::Unavailable("loading was cancelled".into())) } else { Ok(()) }
    }

    pub fn report(&self, step: &str, done_bytes: u64, total_bytes: u64) -> Result<(), ModelError> {
        (self.progress)(LoadProgress { step: step.to_owned(), done_bytes, total_bytes });
        self.check_cancelled()
    }

    pub fn sleep(&self, time: Duration) -> Result<(), ModelError> {
        let started = Instant::now();
        while started.elapsed() < time {
            self.check_cancelled()?;
            thread::sleep(Self::POLL);
        }
        Ok(())
    }

    /// Waits for an exclusive lock, which is released when the file is dropped or the process dies.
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
