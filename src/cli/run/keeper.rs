//! Gets a daemon to work, and keeps it in step with its config file.

use std::{future, mem, sync::Arc};

use anyhow::Result;
use tokio::task;

use crate::{
    capture::{Screen, State},
    cli::{explain, flags::ConfigFlags, output, progress},
    config::Config,
    infer::{InferSettings, ModelState},
    serve::{Daemon, Obstacle},
};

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
        // A file that has gone is an error, or the default config would show the model the whole
        // display with nothing excluded.
        let read = self.flags.load_from(self.config.path.as_deref());
        match async { self.apply(read?).await }.await {
            Ok(()) => output::note("reloaded the config"),
            Err(error) => self.reject(&explain(&error)),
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
        if failed || self.proven.as_ref() != Some(&self.config.infer) {
            self.load_model().await?;
        }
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
