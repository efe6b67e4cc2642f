//! Gets a daemon to work, and keeps it in step with its config file.

use std::{future, mem, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use tokio::{task, time::sleep};

use crate::{
    capture::{Screen, State},
    cli::{explain, flags::ConfigFlags, output, progress},
    config::{Config, Save},
    infer::{InferSettings, ModelState},
    serve::{Daemon, Obstacle},
};

/// How long a file that takes away an exclusion or a trigger must stay the same before it is believed.
const CONFIRM_REMOVAL: Duration = Duration::from_secs(5);
/// How often a file that is open for writing is looked at.
const WRITER_POLL: Duration = Duration::from_millis(250);

pub struct Keeper<'a> {
    daemon: &'a mut Daemon,
    screen: Arc<dyn Screen>,
    flags: &'a ConfigFlags,
    config: Config,
    /// The last settings that loaded: where to go back to after an edit whose model does not.
    proven: Option<InferSettings>,
    stay_up: bool,
}

impl<'a> Keeper<'a> {
    pub fn new(
        daemon: &'a mut Daemon,
        screen: Arc<dyn Screen>,
        flags: &'a ConfigFlags,
        config: Config,
        stay_up: bool,
    ) -> Self {
        Self { daemon, screen, flags, config, proven: None, stay_up }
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
            Ok(()) => output::note("reloaded the config"),
            Err(error) => self.reject(&explain(&error)),
        }
    }

    /// Reads the file once its save is complete. The first part of a config is often a valid one, under
    /// which excluded windows would be seen, and after which triggers would fire again.
    async fn read_complete(&self) -> Result<Config> {
        let path = self.flags.path()?;
        let mut reported = None;
        loop {
            let save = Save::of(path.clone());
            // A file that has gone is an error, or the default config would show the model the whole display.
            let read = self.flags.load_from(self.config.path.as_deref());
            let mut removes = false;
            if let Ok(new) = &read {
                // What the file adds to `exclude` need not wait.
                let both = self.config.exclude.union(&new.exclude);
                self.screen.exclude(&both);
                removes = both != new.exclude || new.triggers.len() < self.config.triggers.len();
            }
            if let Some(process) = save.writer().await {
                if reported.replace(process) != Some(process) {
                    self.reject(&format!("process {process} has yet to finish writing {}", path.display()));
                }
                sleep(WRITER_POLL).await;
                continue;
            }
            if removes && !save.is_empty() {
                output::note(format_args!(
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
        // Noted first, as a newer save may cut short the wait for the model.
        let old = mem::replace(&mut self.config, config);
        Ok(self.daemon.apply(&self.config).await.inspect_err(|_| self.config = old)?)
    }

    fn reject(&self, why: &str) {
        output::note(format_args!("the config is not applied: {why}"));
        self.daemon.reject_config(why);
    }

    async fn get_ready(&mut self) -> Result<()> {
        if matches!(self.daemon.obstacle(), Some(Obstacle::BadConfig(_))) {
            return Ok(());
        }
        let Err(mut obstacle) = self.prepare().await else { return Ok(()) };
        if let Obstacle::ModelFailed(why) = &obstacle
            && let Some(infer) = self.proven.clone().filter(|proven| *proven != self.config.infer)
            // Pixels must not go on to a server that the user has taken out of the file.
            && (infer.remote.url.is_none() || infer.remote.url == self.config.infer.remote.url)
        {
            // All else of the edit stands, above all what it excludes.
            let config = Config { infer, ..self.config.clone() };
            if self.apply(config).await.is_ok() {
                self.reject(&format!("{why}; the last model goes on"));
                let Err(next) = self.load_model().await else { return Ok(()) };
                obstacle = next;
            }
        }
        if !self.stay_up && self.proven.is_none() {
            return Err(obstacle.into());
        }
        output::note(format_args!("waiting for a reload: {obstacle}"));
        Ok(())
    }

    async fn prepare(&mut self) -> Result<(), Obstacle> {
        let denied = self.missing_permission().await.map(Obstacle::PermissionDenied);
        self.daemon.set_obstacle(denied.clone());
        denied.map_or(Ok(()), Err)?;

        // An edit that is not about the model does not load one that a client has unloaded.
        let failed = matches!(*self.daemon.infer().state().borrow(), ModelState::Failed(_));
        let new = &self.config.infer;
        if failed || !self.proven.as_ref().is_some_and(|old| old.loads_like(new) && old.remote == new.remote)
        {
            return self.load_model().await;
        }
        self.proven = Some(new.clone());
        Ok(())
    }

    async fn load_model(&mut self) -> Result<(), Obstacle> {
        let loaded = progress::load(self.daemon.infer()).await;
        loaded.map_err(|error| Obstacle::ModelFailed(error.to_string()))?;
        let name = self.proven.insert(self.config.infer.clone()).model_name();
        match *self.daemon.infer().state().borrow() {
            ModelState::Failed(_) => output::note("the server does not answer yet; each request tries it"),
            _ => output::note(format_args!("{name} is ready; `glanced watch` prints the readings")),
        }
        Ok(())
    }

    /// A daemon that only answers questions needs none.
    async fn missing_permission(&self) -> Option<String> {
        if self.config.watches.iter().all(|watch| watch.paused) {
            return None;
        }
        let screen = self.screen.clone();
        let why = task::spawn_blocking(move || screen.list()).await.ok()?.err()?;
        (why.state == State::PermissionDenied).then_some(why.message)
    }
}
