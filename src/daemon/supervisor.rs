//! Gets a daemon ready for work, and keeps it in step with its config file.

use std::{
    fmt::Display,
    future, mem,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use super::{Daemon, error::Error, status::Blocker};
use crate::{
    capture::{State, Unavailable},
    config::{Config, Save},
    infer::{Infer, InferError, InferSettings, ModelState},
};

/// How long a file that takes away an exclusion or a trigger must stay the same before it is believed.
const CONFIRM_REMOVAL: Duration = Duration::from_secs(5);
/// How often a file that is open for writing is looked at.
const WRITER_POLL: Duration = Duration::from_millis(250);

/// What a supervisor needs of the program that it runs in.
pub trait Host {
    /// Where the config file is, or would be.
    fn config_path(&self) -> Result<PathBuf>;

    /// Reads a config, and applies the flags that override it.
    fn load_config(&self, named: Option<&Path>) -> Result<Config>;

    /// Loads the model, and shows the progress to the user.
    async fn load_model(&self, infer: &Infer) -> Result<(), InferError>;

    /// Tells the user of an event.
    fn note(&self, message: impl Display);
}

pub struct Supervisor<'a, H> {
    daemon: &'a mut Daemon,
    host: H,
    config: Config,
    /// The last settings whose model loaded. They are restored after an edit whose model does not.
    proven: Option<InferSettings>,
    /// Whether to wait for a reload when the daemon cannot start its work.
    stay_up: bool,
}

impl<'a, H: Host> Supervisor<'a, H> {
    pub fn new(daemon: &'a mut Daemon, host: H, config: Config, stay_up: bool) -> Self {
        Self { daemon, host, config, proven: None, stay_up }
    }

    /// Runs until `reload_due` gives false, or the daemon cannot start its work and may not wait.
    pub async fn run(mut self, mut reload_due: impl AsyncFnMut() -> bool) -> Result<()> {
        let mut reloading = false;
        loop {
            let work = async {
                if reloading {
                    self.reload().await;
                }
                self.get_ready().await?;
                future::pending().await
            };
            // A save does not wait for the last one's model, which may take minutes to download.
            reloading = tokio::select! {
                failure = work => return failure,
                due = reload_due() => due,
            };
            if !reloading {
                return Ok(());
            }
        }
    }

    async fn reload(&mut self) {
        let read = self.read_complete().await;
        match async { self.apply(read?).await }.await {
            Ok(()) => self.host.note("reloaded the config"),
            Err(error) => self.reject(&error.to_string()),
        }
    }

    /// Reads the file once its save is complete. The first part of a config is often a valid one, under
    /// which excluded windows would be seen, and after which triggers would fire again.
    async fn read_complete(&self) -> Result<Config> {
        let path = self.host.config_path()?;
        let mut reported = None;
        loop {
            let save = Save::of(path.clone());
            // A file that has gone is an error, or the default config would show the model the whole display.
            let read = self.host.load_config(self.config.path.as_deref());
            let mut removes = false;
            if let Ok(new) = &read {
                // What the file adds to `exclude` need not wait.
                let both = self.config.exclude.union(&new.exclude);
                self.daemon.handle.screen.exclude(&both);
                removes =
                    both != new.exclude || new.triggers.len() < self.config.triggers.len() && !save.is_ours();
            }
            if let Some(process) = save.writer().await {
                if reported.replace(process) != Some(process) {
                    self.reject(&format!("process {process} has yet to finish writing {}", path.display()));
                }
                sleep(WRITER_POLL).await;
                continue;
            }
            if removes && !save.is_empty() {
                self.host.note(format_args!(
                    "the config drops an exclusion or a trigger; it applies if it stays so for {CONFIRM_REMOVAL:?}"
                ));
                sleep(CONFIRM_REMOVAL).await;
            }
            if save.is_current() {
                ensure!(
                    !(removes && save.is_empty()),
                    "{} is empty, as after a failed save; to drop every setting, put a comment in it",
                    path.display()
                );
                return read;
            }
        }
    }

    async fn apply(&mut self, config: Config) -> Result<()> {
        // The config is recorded first, because a newer save may cancel this future while it waits.
        let old = mem::replace(&mut self.config, config);
        Ok(self.daemon.apply(&self.config).await.inspect_err(|_| self.config = old)?)
    }

    fn reject(&self, why: &str) {
        self.host.note(format_args!("the config is not applied: {why}"));
        self.daemon.reject_config(why);
    }

    async fn get_ready(&mut self) -> Result<()> {
        if matches!(self.daemon.status.borrow().blocker, Some(Blocker::BadConfig(_))) {
            return Ok(());
        }
        let Err(mut blocker) = self.prepare().await else { return Ok(()) };
        if let Blocker::ModelFailed(why) = &blocker
            && let Some(infer) = self.proven.clone().filter(|proven| *proven != self.config.infer)
            // Pixels must not go on to a server that the user has taken out of the file.
            && (infer.remote.url.is_none() || infer.remote.url == self.config.infer.remote.url)
        {
            // All else of the edit stands, above all what it excludes.
            let config = Config { infer, ..self.config.clone() };
            if self.apply(config).await.is_ok() {
                self.reject(&format!("{why}; the last model goes on"));
                let Err(next) = self.load_model().await else { return Ok(()) };
                blocker = next;
            }
        }
        if !self.stay_up && self.proven.is_none() {
            return Err(blocker.into());
        }
        self.host.note(format_args!("waiting for a reload: {blocker}"));
        Ok(())
    }

    async fn prepare(&mut self) -> Result<(), Blocker> {
        let denied = self.missing_permission().await.map(Blocker::PermissionDenied);
        self.daemon.set_blocker(denied.clone());
        denied.map_or(Ok(()), Err)?;

        let reader = self.daemon.handle.reader.clone();
        if let Err(error) = reader.ocr.get().await {
            let blocker = Blocker::ModelFailed(error.to_string());
            self.daemon.set_blocker(Some(blocker.clone()));
            return Err(blocker);
        }

        // An edit that is not about the model does not load one that a client has unloaded.
        let failed = matches!(*self.daemon.handle.infer.state().borrow(), ModelState::Failed(_));
        let new = &self.config.infer;
        if !failed && new.remote.url.is_none() && reader.can_serve(&self.config.watches) {
            self.proven.get_or_insert_with(|| new.clone());
            self.host.note(
                "OCR is ready, and the model loads at its first doubt; `glanced watch` prints the readings",
            );
            return Ok(());
        }
        if failed || !self.proven.as_ref().is_some_and(|old| old.loads_like(new) && old.remote == new.remote)
        {
            return self.load_model().await;
        }
        self.proven = Some(new.clone());
        Ok(())
    }

    async fn load_model(&mut self) -> Result<(), Blocker> {
        let loaded = self.host.load_model(&self.daemon.handle.infer).await;
        loaded.map_err(|error| Blocker::ModelFailed(error.to_string()))?;
        let name = self.proven.insert(self.config.infer.clone()).model_name();
        match *self.daemon.handle.infer.state().borrow() {
            ModelState::Failed(_) => self.host.note("the server does not answer yet; each request tries it"),
            _ => self.host.note(format_args!("{name} is ready; `glanced watch` prints the readings")),
        }
        Ok(())
    }

    /// Why the screen may not be captured. A daemon that only answers questions needs no permission.
    async fn missing_permission(&self) -> Option<String> {
        if self.config.watches.iter().all(|watch| watch.paused || watch.target.is_video()) {
            return None;
        }
        match self.daemon.handle.sources().await {
            Err(Error::Capture(Unavailable { state: State::PermissionDenied, message })) => Some(message),
            _ => None,
        }
    }
}
