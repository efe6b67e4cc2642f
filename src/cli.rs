//! The command line: one module for each command, and what they share.

mod add;
mod ask;
mod change;
mod chat;
mod completions;
mod demo;
mod doctor;
mod find;
mod history;
mod man;
mod mcp;
mod open;
mod pause;
mod read;
mod remove;
mod replay;
mod resume;
mod run;
mod service;
mod sources;
mod status;
mod teach;
mod unload;
mod watch;

mod address;
mod common;
mod events;
mod explain;
mod files;
mod flags;
mod output;
mod past;
mod progress;
mod serve;
mod subject;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use self::{common::Common, explain::explain};

/// The async runtime's threads. They are few, as capture and the model have their own.
const ASYNC_THREADS: usize = 2;

/// Watches regions of a screen, asks a local vision-language model about the ones that changed, and
/// streams the answers.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a HUD that glanced draws itself; needs no display or config
    Demo(demo::Args),
    /// Run the daemon
    Run(run::Args),
    /// Print readings as they come, starting with the current ones
    Watch(watch::Args),
    /// Ask one question, about image files, a window, a display, a watch's region or nothing
    Ask(ask::Args),
    /// Print all the text of an image file, a window or a display
    Read(subject::Subject),
    /// Find where the answer to a question is written
    Find(find::Args),
    /// Hold a conversation, with pictures from files or watches
    Chat(chat::Args),
    /// Run the watches over a folder of images or a video, without a daemon
    Replay(replay::Args),
    /// Show the daemon's model, watches and counters
    Status,
    /// Show past readings, with or without a daemon
    History(history::Args),
    /// Serve the watches to an agent, by the Model Context Protocol on standard input and output
    Mcp(mcp::Args),
    /// List the displays and windows that can be watched
    Sources,
    /// Check that this machine can capture, load the model and read a number
    Doctor(doctor::Args),
    /// Run the daemon at each login, under launchd or systemd
    Service(service::Args),
    /// Open the web page, where watches are drawn, edited and shown as overlays
    Open(open::Args),
    /// Add a watch, until the daemon restarts
    Add(add::Args),
    /// Change some of a watch's settings, without editing the config file
    Change(change::Args),
    /// Stop a watch from looking
    Pause(flags::WatchName),
    /// Let a paused watch look again
    Resume(flags::WatchName),
    /// Remove a watch, without editing the config file
    Remove(flags::WatchName),
    /// Tell a watch what its region says now, so that it learns those glyphs
    Teach(teach::Args),
    /// Free the model and its caches until they are next needed
    Unload,
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the man page
    Man(man::Args),
}

/// The `glanced` program.
pub fn main() -> ExitCode {
    match start(Cli::parse()) {
        Err(error) if !error.is::<output::Closed>() => {
            output::note(format_args!("error: {}", explain(&error)));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn start(Cli { command, common }: Cli) -> Result<()> {
    let filter = EnvFilter::try_from_env("GLANCED_LOG").unwrap_or_else(|_| EnvFilter::new("warn"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).log_internal_errors(false);
    log.with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).init();

    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(ASYNC_THREADS).enable_all().build()?;
    let outcome = runtime.block_on(command.run(&common));
    // A blocked read or a hung window system must not keep the process alive.
    runtime.shutdown_background();
    outcome
}

impl Command {
    async fn run(self, common: &Common) -> Result<()> {
        match self {
            Self::Demo(args) => demo::run(args, common).await,
            Self::Run(args) => run::run(args, common).await,
            Self::Watch(args) => watch::run(args, common).await,
            Self::Ask(args) => ask::run(args, common).await,
            Self::Read(subject) => read::run(subject, common).await,
            Self::Find(args) => find::run(args, common).await,
            Self::Chat(args) => chat::run(args, common).await,
            Self::Doctor(args) => doctor::run(args, common).await,
            Self::Replay(args) => replay::run(args, common).await,
            Self::Status => status::run(common).await,
            Self::History(args) => history::run(args, common).await,
            Self::Mcp(args) => mcp::run(args, common).await,
            Self::Sources => sources::run(common).await,
            Self::Service(args) => service::run(args, common).await,
            Self::Open(args) => open::run(args, common).await,
            Self::Add(args) => add::run(args, common).await,
            Self::Change(args) => change::run(args, common).await,
            Self::Pause(watch) => pause::run(watch.name, common).await,
            Self::Resume(watch) => resume::run(watch.name, common).await,
            Self::Remove(watch) => remove::run(watch.name, common).await,
            Self::Completions(args) => completions::run(&args, Cli::command()),
            Self::Man(args) => man::run(&args, Cli::command()),
            Self::Teach(args) => teach::run(args, common).await,
            Self::Unload => unload::run(common).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
