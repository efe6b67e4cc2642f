//! `glanced run`

mod log;

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{common::Common, flags::ConfigFlags, output, progress, serve};
use crate::{
    capture,
    config::{Config, FileWatcher},
    daemon::{Blocker, Host, Supervisor},
    infer::{Infer, InferError},
    os::{atomic_file, paths, signals},
    sink::Mirrors,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigFlags,
    /// Stay up through a bad config, a missing permission or a refused model, until a reload mends it
    #[arg(long)]
    service: bool,
    /// Keep this file, to which the daemon's output is appended, from growing without end
    #[arg(long, value_name = "FILE")]
    trim_log: Option<PathBuf>,
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    // This comes first, so that no failure to start leaves a crashed daemon's values looking fresh.
    Mirrors::mark_abandoned();
    let (path, socket) = (args.config.path()?, common.socket()?);
    paths::set_daemon(&socket, args.trim_log.as_deref());
    let (stop, mut hangups) = (signals::stop()?, signals::Hangups::catch()?);
    signals::survive_file_limit()?;
    atomic_file::sweep_beside(&path);
    let mut saves = FileWatcher::of(path.clone());
    if let Some(file) = args.trim_log {
        tokio::spawn(log::keep_short(file));
    }
    let (config, blocker) = match args.config.load() {
        Ok(config) => (config, None),
        Err(error) if args.service => {
            let mut idle = Config { path: Some(path), watches: Vec::new(), ..Config::default() };
            // The default limits could remove readings that the user's own would keep.
            idle.history.enabled = false;
            (idle, Some(Blocker::BadConfig(error.to_string())))
        }
        Err(error) => return Err(error),
    };
    let watches = match (&blocker, &config.path) {
        (Some(why), _) => format!("no watches until the config is mended: {why}"),
        (None, Some(path)) => format!("the watches of {}", path.display()),
        (None, None) => "no config file, so describing the main display".to_owned(),
    };
    let mut daemon = serve::start(&config, blocker, capture::system_screen(), &socket).await?;
    // A daemon that was killed a moment ago may not have gone until now.
    Mirrors::mark_abandoned();
    output::note(format_args!("listening on {}, with {watches}", socket.display()));

    let reload_due = async || {
        tokio::select! {
            () = saves.next() => true,
            terminal_is_open = hangups.next() => terminal_is_open,
        }
    };
    let supervisor = Supervisor::new(&mut daemon, args.config, config, args.service);
    let outcome = tokio::select! {
        outcome = supervisor.run(reload_due) => outcome,
        () = stop => Ok(()),
    };
    daemon.stop().await;
    outcome
}

impl Host for ConfigFlags {
    fn config_path(&self) -> Result<PathBuf> {
        Ok(self.path()?)
    }

    fn load_config(&self, named: Option<&Path>) -> Result<Config> {
        self.load_from(named)
    }

    async fn load_model(&self, infer: &Infer) -> Result<(), InferError> {
        progress::load(infer).await
    }

    fn note(&self, message: impl Display) {
        output::note(message);
    }
}
