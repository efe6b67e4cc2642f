//! `glanced run`

mod keeper;
mod log;

use std::path::PathBuf;

use anyhow::Result;

use self::keeper::Keeper;
use super::{Common, flags::ConfigFlags, output, signals};
use crate::{
    capture,
    config::{Config, Saves},
    paths,
    serve::{Daemon, Obstacle},
    sink::Mirrors,
    unsaved,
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
    unsaved::sweep_beside(&path);
    let mut saves = Saves::of(path.clone());
    if let Some(file) = args.trim_log {
        tokio::spawn(log::keep_short(file));
    }
    let (config, obstacle) = match args.config.load() {
        Ok(config) => (config, None),
        Err(error) if args.service => {
            let mut idle = Config { path: Some(path), watches: Vec::new(), ..Config::default() };
            // The default limits could remove readings that the user's own would keep.
            idle.history.enabled = false;
            (idle, Some(Obstacle::BadConfig(error.to_string())))
        }
        Err(error) => return Err(error),
    };
    let watches = match (&obstacle, &config.path) {
        (Some(why), _) => format!("no watches until the config is mended: {why}"),
        (None, Some(path)) => format!("the watches of {}", path.display()),
        (None, None) => "no config file, so describing the main display".to_owned(),
    };
    let screen = capture::system_screen();
    let mut daemon = Daemon::start_with(obstacle, config.clone(), screen.clone(), &socket).await?;
    // A daemon that was killed a moment ago may not have gone until now.
    Mirrors::mark_abandoned();
    output::note(format_args!("listening on {}, with {watches}", socket.display()));

    let reload_due = async || {
        tokio::select! {
            () = saves.next() => true,
            terminal_is_open = hangups.next() => terminal_is_open,
        }
    };
    let keeper = Keeper::new(&mut daemon, screen, &args.config, config, args.service);
    let outcome = tokio::select! {
        outcome = keeper.run(reload_due) => outcome,
        () = stop => Ok(()),
    };
    daemon.stop().await;
    outcome
}
