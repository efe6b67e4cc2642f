//! Writes a mirror's file.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

use regex::Regex;

use crate::{limits, os::atomic_file};

/// What stands for the last value in a mirror's `stale` text.
pub const VALUE: &str = "{value}";

/// Replaces the file atomically. Its links were followed, and checked, when the config was read.
pub fn replace(file: &Path, text: &str) -> io::Result<()> {
    // A rename would replace a device or a link, and not write to it.
    if fs::symlink_metadata(file).is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is not a plain file"));
    }
    let write = || -> io::Result<()> {
        let folder = file.with_file_name("");
        fs::create_dir_all(&folder)?;
        let mut new = atomic_file::create(&folder)?;
        new.write_all(text.as_bytes())?;
        new.persist(file)?;
        Ok(())
    };
    // Emptying works even on a full disk, and the old value must not stay.
    write().inspect_err(|_| drop(File::options().write(true).truncate(true).open(file)))
}

/// Marks the value that a file holds as stale, unless the file has gone or is marked already.
pub fn mark_stale(file: &Path, stale: &str) -> io::Result<()> {
    if !fs::symlink_metadata(file).is_ok_and(|found| found.is_file()) {
        return Ok(());
    }
    let mut value = Vec::new();
    File::open(file)?.take(limits::REMOTE_REPLY_BYTES.most as u64).read_to_end(&mut value)?;
    let value = String::from_utf8_lossy(&value);
    let marked = stale.split(VALUE).map(regex::escape).collect::<Vec<_>>().join(".*");
    if Regex::new(&format!("(?s)^{marked}$")).is_ok_and(|marked| marked.is_match(&value)) {
        return Ok(());
    }
    replace(file, &stale.replace(VALUE, &value))
}
