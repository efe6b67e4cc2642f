//! Files that take their real name once they are whole, and the removal of those that never did.
//!
//! A writer holds a lock on its file. The system releases it however the process ends, so a file
//! with no lock has no writer.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

const PREFIX: &str = ".glanced-unsaved-";
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A rename would replace a link, and not the file that it leads to, which need not exist yet.
pub fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.with_file_name(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS + 1).last().unwrap_or_default()
}

/// Only its owner can read it. Unless it is persisted, it goes when it is dropped.
pub fn create(folder: &Path) -> io::Result<NamedTempFile> {
    loop {
        let new = NamedTempFile::with_prefix_in(PREFIX, folder)?;
        // A file system with no locks has no sweeps either. Elsewhere, one may have come first.
        if new.as_file().lock().is_err() || new.as_file().metadata()?.nlink() > 0 {
            return Ok(new);
        }
    }
}

/// Replaces a small file that only its owner can read, in a folder that is made the same way if need be.
pub fn save_private(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = file.with_file_name("");
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    sweep(&folder);
    let mut new = create(&folder)?;
    new.write_all(bytes)?;
    new.as_file().sync_all()?;
    Ok(new.persist(file).map(drop)?)
}

/// Removes what killed writers left in a folder, as far as it can.
pub fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock_shared().is_ok()
        {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// Sweeps the folder in which `file` is saved, which for a link is its target's.
pub fn sweep_beside(file: &Path) {
    sweep(&follow_links(file).with_file_name(""));
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_sweep_takes_only_what_has_lost_its_writer() {
        let folder = tempfile::tempdir().unwrap();
        let (users, in_use) = (folder.path().join(".glancedrc"), create(folder.path()).unwrap());
        let abandoned = folder.path().join(format!("{PREFIX}a1b2c3"));
        [&users, &abandoned].iter().for_each(|path| fs::write(path, "text").unwrap());
        sweep_beside(&users);
        assert_eq!([&users, in_use.path(), &abandoned].map(Path::exists), [true, true, false]);
    }

    #[test]
    fn sweeps_spoil_no_save() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, file) = (folder.path(), folder.path().join("file"));
        thread::scope(|scope| {
            let save = || drop(create(folder).unwrap().persist(&file).unwrap());
            let saves = scope.spawn(move || (0..2000).for_each(|_| save()));
            while !saves.is_finished() {
                sweep(folder);
            }
        });
    }
}
