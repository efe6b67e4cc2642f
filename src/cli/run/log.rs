//! Bounds a log file, which launchd would append to for ever.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

const MOST_BYTES: u64 = 4 << 20;
const LOOK_EVERY: Duration = Duration::from_secs(30);

pub async fn keep_short(log: PathBuf) {
    loop {
        if let Err(error) = trim(&log) {
            tracing::warn!("cannot trim {}: {error}", log.display());
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// Copies and empties, because the writer holds the file open and would follow a rename.
fn trim(log: &Path) -> io::Result<()> {
    if !fs::metadata(log).is_ok_and(|file| file.len() > MOST_BYTES) {
        return Ok(());
    }
    // On a full disk the copy fails, and emptying matters all the more.
    let copied = fs::copy(log, log.with_added_extension("old"));
    File::options().write(true).open(log)?.set_len(0)?;
    copied.map(drop)
}
