//! Keeps a watch's value in a text file.

use std::{
    fs::{self, File},
    io::{self, Write},
    mem,
    path::Path,
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    task::{JoinHandle, spawn_blocking},
    time::sleep,
};

use super::report;
use crate::{
    config::{Config, MirrorConfig},
    json,
    proto::MirrorStatus,
    unsaved,
    watch::Watches,
};

const RETRY: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub struct Mirrors(Arc<Mutex<Vec<MirrorStatus>>>);

struct Mirror {
    config: MirrorConfig,
    value: String,
    /// What the file is known to hold.
    written: Option<String>,
    error: String,
}

impl Mirrors {
    pub(super) fn start(watches: &Watches, mut config: watch::Receiver<Config>) -> (Self, JoinHandle<()>) {
        let (handle, watches, tap) = (Self::default(), watches.clone(), watches.tap());
        let status = handle.0.clone();
        let task = tokio::spawn(async move {
            let mut mirrors: Vec<Mirror> = Vec::new();
            // Only the newest value matters, so events are no more than a cue to look.
            while tap.drain().is_some() {
                let wanted = config.borrow_and_update().mirrors.clone();
                if !(mirrors.is_empty() && wanted.is_empty()) {
                    let (old, watches) = (mem::take(&mut mirrors), watches.clone());
                    let refreshed = spawn_blocking(move || refresh(old, wanted, &watches)).await;
                    mirrors = refreshed.unwrap_or_default();
                    *status.lock() = mirrors.iter().map(Mirror::status).collect();
                }
                let failing = mirrors.iter().any(|mirror| mirror.written.is_none());
                tokio::select! {
                    () = tap.arrived() => {}
                    Ok(()) = config.changed() => {}
                    () = sleep(RETRY), if failing => {}
                }
            }
            let _ = spawn_blocking(move || refresh(mirrors, Vec::new(), &watches)).await;
        });
        (handle, task)
    }

    pub fn status(&self) -> Vec<MirrorStatus> {
        self.0.lock().clone()
    }
}

/// Brings the wanted files up to date, and leaves the others stale.
fn refresh(mut mirrors: Vec<Mirror>, wanted: Vec<MirrorConfig>, watches: &Watches) -> Vec<Mirror> {
    if !mirrors.iter().map(|mirror| &mirror.config).eq(&wanted) {
        let dropped = mirrors.iter_mut().filter(|mirror| !wanted.contains(&mirror.config));
        dropped.for_each(|mirror| mirror.show(false));
        wanted.iter().for_each(|config| unsaved::sweep_beside(&config.file));
        let new = |config| Mirror { config, value: String::new(), written: None, error: String::new() };
        mirrors = wanted.into_iter().map(new).collect();
    }
    for mirror in &mut mirrors {
        let reading = watches.status_of(&mirror.config.watch).ok().and_then(|status| status.reading);
        let value = reading.as_ref().map(|reading| &reading.value).filter(|value| !value.is_null());
        mirror.value = value.map(json::plain).unwrap_or_default();
        mirror.show(reading.is_some_and(|reading| !reading.stale));
    }
    mirrors
}

impl Mirror {
    fn show(&mut self, fresh: bool) {
        let text = if fresh { self.value.clone() } else { self.config.stale.replace("{value}", &self.value) };
        if self.written.as_ref() != Some(&text) {
            let outcome = replace(&self.config.file, &text);
            self.written = outcome.is_ok().then_some(text);
            let about = format_args!("cannot write {}", self.config.file.display());
            report(&mut self.error, about, outcome.err().map(|error| cause(&error)));
        }
    }

    fn status(&self) -> MirrorStatus {
        MirrorStatus {
            watch: self.config.watch.clone(),
            file: self.config.file.display().to_string(),
            error: self.error.clone(),
        }
    }
}

fn replace(file: &Path, text: &str) -> io::Result<()> {
    let file = unsaved::follow_links(file);
    // A rename would replace a device, and not write to it.
    if fs::metadata(&file).is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is not a plain file"));
    }
    let write = || -> io::Result<()> {
        let folder = file.with_file_name("");
        fs::create_dir_all(&folder)?;
        let mut new = unsaved::create(&folder)?;
        new.write_all(text.as_bytes())?;
        new.persist(&file)?;
        Ok(())
    };
    // Emptying works even on a full disk, and the old value must not stay.
    write().inspect_err(|_| drop(File::options().write(true).truncate(true).open(&file)))
}

/// Without the temporary file's name, which would make each failure look new.
fn cause(error: &io::Error) -> String {
    if error.kind() == io::ErrorKind::Other { error.to_string() } else { error.kind().to_string() }
}
