//! Keeps a watch's value in a text file.

mod config;
mod file;
mod list;

use std::{io, mem, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    task::{JoinHandle, spawn_blocking},
    time::sleep,
};

pub use self::config::MirrorConfig;
use self::list::List;
use super::report::report;
use crate::{events::Bus, os::atomic_file, value::plain};

const RETRY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct MirrorStatus {
    pub watch: String,
    pub file: String,
    /// Why the file could not be written, or else empty.
    pub error: String,
}

#[derive(Clone, Default)]
pub struct Mirrors(Arc<Mutex<Vec<MirrorStatus>>>);

/// The mirrors that are being kept. Fields drop in order, so all are stale before their list goes.
#[derive(Default)]
struct Active {
    mirrors: Vec<Mirror>,
    list: Option<List>,
}

/// Dropping it marks the file stale, which covers a reload, a stop and a panic alike.
struct Mirror {
    config: MirrorConfig,
    value: String,
    /// What the file is known to hold.
    written: Option<String>,
    error: String,
}

impl Mirrors {
    pub(super) fn start(
        bus: &Arc<Bus>,
        mut config: watch::Receiver<Vec<MirrorConfig>>,
    ) -> (Self, JoinHandle<()>) {
        let (handle, bus, queue) = (Self::default(), bus.clone(), bus.sink_queue());
        let status = handle.0.clone();
        let task = tokio::spawn(async move {
            let mut active = Active::default();
            // Only the newest value matters, so events are no more than a cue to look.
            while queue.drain().is_some() {
                let wanted = config.borrow_and_update().clone();
                if !(active.mirrors.is_empty() && wanted.is_empty()) {
                    let (old, bus) = (mem::take(&mut active), bus.clone());
                    active = spawn_blocking(move || old.refresh(wanted, &bus)).await.unwrap_or_default();
                    *status.lock() = active.mirrors.iter().map(Mirror::status).collect();
                }
                let failing = active.mirrors.iter().any(|mirror| mirror.written.is_none());
                tokio::select! {
                    () = queue.arrived() => {}
                    Ok(()) = config.changed() => {}
                    () = sleep(RETRY), if failing => {}
                }
            }
            let _ = spawn_blocking(move || drop(active)).await;
        });
        (handle, task)
    }

    pub fn status(&self) -> Vec<MirrorStatus> {
        self.0.lock().clone()
    }

    /// Marks stale the mirrors of daemons that died before they could, and none of a daemon that runs.
    pub fn mark_abandoned() {
        list::mark_abandoned();
    }
}

impl Active {
    /// Brings the wanted files up to date, and leaves the others stale.
    fn refresh(mut self, wanted: Vec<MirrorConfig>, bus: &Bus) -> Self {
        if !self.mirrors.iter().map(|mirror| &mirror.config).eq(&wanted) {
            self.reconfigure(wanted);
        }
        for mirror in &mut self.mirrors {
            let reading = bus.status_of(&mirror.config.watch).ok().and_then(|status| status.reading);
            let value = reading.as_ref().map(|reading| &reading.value).filter(|value| !value.is_null());
            mirror.value = value.map(plain).unwrap_or_default();
            mirror.show(reading.is_some_and(|reading| !reading.stale));
        }
        self
    }

    fn reconfigure(&mut self, wanted: Vec<MirrorConfig>) {
        self.mirrors.retain(|mirror| wanted.contains(&mirror.config));
        let list = (!wanted.is_empty()).then(|| List::save(&wanted)).transpose();
        self.list = list.unwrap_or_else(|error| {
            tracing::warn!(
                "cannot list the mirrors in the data folder, so a crash will not mark them: {error}"
            );
            None
        });
        let mut kept = mem::take(&mut self.mirrors);
        for config in wanted {
            self.mirrors.push(match kept.iter().position(|mirror| mirror.config == config) {
                Some(at) => kept.swap_remove(at),
                None => {
                    atomic_file::sweep_beside(&config.file);
                    Mirror { config, value: String::new(), written: None, error: String::new() }
                }
            });
        }
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        self.show(false);
    }
}

impl Mirror {
    fn show(&mut self, fresh: bool) {
        let text =
            if fresh { self.value.clone() } else { self.config.stale.replace(file::VALUE, &self.value) };
        if self.written.as_ref() != Some(&text) {
            let outcome = file::replace(&self.config.file, &text);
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

/// The error without the temporary file's name, which would make each failure look new.
fn cause(error: &io::Error) -> String {
    if error.kind() == io::ErrorKind::Other { error.to_string() } else { error.kind().to_string() }
}
