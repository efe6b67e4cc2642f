//! Notices that a file has been saved, and whether the save is complete.
//!
//! It looks at the path on a timer. A file system's notifications follow an inode or a folder, and
//! so miss a link that is pointed elsewhere, a folder that is made later, and most network mounts.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{task::spawn_blocking, time::sleep};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How long a file must stay the same. An editor may empty it first, and an empty config is valid.
const SETTLE: Duration = Duration::from_millis(200);

/// The last save that this process made.
static OURS: Mutex<Option<Version>> = Mutex::new(None);

pub struct FileWatcher {
    path: PathBuf,
    told: Option<Version>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Version {
    file: (u64, u64),
    bytes: u64,
    /// The time of the last status change, which unlike the time of modification cannot be set back.
    changed: (i64, i64),
}

impl FileWatcher {
    /// Call it before the file is first read, so that no save falls in between.
    pub fn of(path: PathBuf) -> Self {
        Self { told: version(&path), path }
    }

    /// Resolves once the file has changed, appeared or gone, and then come to rest.
    pub async fn next(&mut self) {
        let mut seen = self.told;
        loop {
            sleep(if seen == self.told { LOOK_EVERY } else { SETTLE }).await;
            let before = std::mem::replace(&mut seen, version(&self.path));
            if seen == before && seen != self.told {
                self.told = seen;
                return;
            }
        }
    }
}

/// A file as it was at one moment. Take it before reading the file.
pub struct Save {
    path: PathBuf,
    version: Option<Version>,
}

impl Save {
    pub fn of(path: PathBuf) -> Self {
        Self { version: version(&path), path }
    }

    pub(super) fn mark_as_ours(self) {
        *OURS.lock() = self.version;
    }

    /// Whether the page made this save, which is then known to be complete.
    pub fn is_ours(&self) -> bool {
        self.version.is_some() && self.version == *OURS.lock()
    }

    /// A pipe that has been read counts as empty.
    pub fn is_empty(&self) -> bool {
        self.version.is_none_or(|version| version.bytes == 0)
    }

    /// Whether the file has not changed since.
    pub fn is_current(&self) -> bool {
        version(&self.path) == self.version
    }

    /// The id of a process that has the file open for writing. Only Linux tells, and only of the user's
    /// own processes.
    pub async fn writer(&self) -> Option<u32> {
        let file = fs::canonicalize(&self.path).ok()?;
        spawn_blocking(move || writer(&file)).await.ok()?
    }
}

fn writer(file: &Path) -> Option<u32> {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    // The link of a descriptor has the permissions with which the file was opened.
    let writes = |descriptor: fs::DirEntry| {
        fs::read_link(descriptor.path()).is_ok_and(|target| target == file)
            && descriptor.metadata().is_ok_and(|link| !link.permissions().readonly())
    };
    let mut processes = entries("/proc".into()).filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    processes.find(|id| entries(format!("/proc/{id}/fd").into()).any(writes))
}

/// The file's version. A pipe has none, as it can be read only once.
fn version(path: &Path) -> Option<Version> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some(Version {
        file: (file.dev(), file.ino()),
        bytes: file.len(),
        changed: (file.ctime(), file.ctime_nsec()),
    })
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_file_that_is_still_being_written_is_told_once_at_the_end() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        let mut saves = FileWatcher::of(path.clone());
        let write = async {
            for length in 0..20 {
                fs::write(&path, "#".repeat(length)).unwrap();
                sleep(SETTLE / 2).await;
            }
        };
        let read = async {
            saves.next().await;
            fs::read(&path).unwrap().len()
        };
        assert_eq!(tokio::join!(write, read).1, 19);
        assert!(timeout(LOOK_EVERY * 10, saves.next()).await.is_err());
    }
}
