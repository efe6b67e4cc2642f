//! Each daemon's list of its mirrors, on disk, so that they can be marked stale after it has died.
//!
//! A daemon holds a lock on its list. The system releases it however the process ends, so a list
//! with no lock has no daemon. The list needs no config, which may be broken or changed by then.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs::{self, DirBuilder, File},
    io::{self, BufReader, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use super::file;
use crate::{
    os::{atomic_file, paths},
    sink::MirrorConfig,
};

/// A mirror's file, whose name need not be UTF-8, and its `stale` text.
type Entry = (OsString, String);

/// Dropping it removes the list, so the mirrors must be stale, or in a newer list, by then.
pub struct List {
    path: PathBuf,
    _lock: File,
}

impl List {
    pub fn save(mirrors: &[MirrorConfig]) -> io::Result<Self> {
        let folder = paths::mirror_lists()?;
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let entries: Vec<Entry> =
            mirrors.iter().map(|it| (it.file.clone().into(), it.stale.clone())).collect();
        let mut new = atomic_file::create(&folder)?;
        new.write_all(&serde_json::to_vec(&entries)?)?;
        new.as_file().sync_all()?;
        let path = folder.join(format!("{:016x}.json", rand::random::<u64>()));
        Ok(Self { _lock: new.persist(&path)?, path })
    }
}

impl Drop for List {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Marks the mirrors of every daemon that has died, except those that a running daemon writes.
pub fn mark_abandoned() {
    let Ok(folder) = paths::mirror_lists() else { return };
    atomic_file::sweep(&folder);
    let (mut abandoned, mut in_use) = (Vec::new(), HashSet::new());
    let lists = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for path in lists.filter(|path| path.extension().is_some_and(|it| it == "json")) {
        let Ok(list) = File::open(&path) else { continue };
        let entries: Vec<Entry> = serde_json::from_reader(BufReader::new(&list)).unwrap_or_default();
        // A reload also releases a list, but removes it first.
        if list.try_lock_shared().is_ok() && list.metadata().is_ok_and(|list| list.nlink() > 0) {
            abandoned.push((path, entries));
        } else {
            in_use.extend(entries.into_iter().map(|(file, _)| file));
        }
    }
    for (path, entries) in abandoned {
        for (mirror, stale) in entries.iter().filter(|(mirror, _)| !in_use.contains(mirror)) {
            if let Err(error) = file::mark_stale(Path::new(mirror), stale) {
                tracing::warn!("cannot mark {} as stale: {error}", mirror.display());
            }
        }
        let _ = fs::remove_file(path);
    }
}
