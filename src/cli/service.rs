//! `glanced service`

use std::{
    env,
    path::{self, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use clap::{Subcommand, ValueEnum, builder::NonEmptyStringValueParser};
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use super::{common::Common, output};
use crate::{
    service::{Call, Launchd, Manager, ServiceError, Setup, Step, Systemd},
    sink::Mirrors,
};

const NATIVE: &str = if cfg!(target_os = "macos") { "launchd" } else { "systemd" };

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print the files and commands, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// The service manager
    #[arg(long, global = true, value_name = "NAME", ignore_case = true, default_value = NATIVE)]
    manager: ManagerFlag,
}

#[derive(Clone, Copy, ValueEnum)]
enum ManagerFlag {
    Launchd,
    Systemd,
}

#[derive(Subcommand)]
enum Action {
    /// Run this glanced now and at each login; repeat it after an upgrade
    Install {
        /// The config file [default: config.toml in the user's config folder]
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        /// On a Mac, the code-signing identity by which the permission to record the screen survives
        /// upgrades [default: the last one, or else none]
        #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
        identity: Option<String>,
    },
    /// Stop and remove the service; the config, history, logs and models stay
    Uninstall,
    /// Start the service, unless it is running
    Start,
    /// Stop the service until the next start or login
    Stop,
    /// Stop the service and start it again
    Restart,
    /// Show whether the service is installed and running
    Status,
    /// Print the end of the service's log
    Logs {
        /// How many lines
        #[arg(long, short = 'n', value_name = "N", default_value_t = 100)]
        lines: u32,
        /// Go on printing lines as they come
        #[arg(long, short)]
        follow: bool,
    },
    /// Mark the mirror files of a daemon that has died as stale; systemd runs this after each exit
    MarkStale,
}

pub async fn run(Args { action, dry_run, manager }: Args, common: &Common) -> Result<()> {
    let manager: Box<dyn Manager> = match manager {
        ManagerFlag::Launchd => Box::new(Launchd::new()?),
        ManagerFlag::Systemd => Box::new(Systemd::new()?),
    };
    let (steps, done) = match action {
        Action::Install { config, identity } => {
            let flags = [("--config", config), ("--socket", common.address.socket.clone())].into_iter();
            let flags = flags.filter_map(|(flag, path)| Some(path::absolute(path?).map(|path| (flag, path))));
            let setup = Setup {
                executable: env::current_exe()?.canonicalize()?,
                flags: flags.collect::<Result<_, _>>()?,
                identity,
            };
            (manager.install(&setup)?, "installed and started; `glanced status` shows how it fares")
        }
        Action::Uninstall => (manager.uninstall(), "uninstalled"),
        Action::Start | Action::Restart if !manager.file().exists() => {
            return Err(ServiceError::NotInstalled.into());
        }
        Action::Start => (manager.start(), "started"),
        Action::Stop => (manager.stop(), "stopped"),
        Action::Restart => (manager.stop().into_iter().chain(manager.start()).collect(), "restarted"),
        Action::Status if dry_run => return show(&Step::Run(manager.process().0), common.json),
        Action::Status => return status(manager.as_ref(), common.json),
        Action::Logs { lines, follow } if dry_run => {
            return show(&Step::Run(manager.logs(lines, follow)), common.json);
        }
        Action::Logs { lines, follow } => return logs(manager.logs(lines, follow), common.json).await,
        Action::MarkStale => {
            if !dry_run {
                Mirrors::mark_abandoned();
            }
            return Ok(());
        }
    };
    if dry_run {
        return steps.iter().try_for_each(|step| show(step, common.json));
    }
    steps.iter().try_for_each(Step::take)?;
    output::note(format_args!("the service is {done}"));
    Ok(())
}

fn show(step: &Step, json: bool) -> Result<()> {
    let (path, text) = match step {
        Step::Write(path, text) => (Some(path.to_string_lossy()), Some(text)),
        _ => (None, None),
    };
    if json {
        return output::json(&json!({ "command": step.to_string(), "file": path, "text": text }));
    }
    let command = output::one_line(&step.to_string());
    match text {
        Some(text) => {
            output::line(format_args!("{command} <<'END'\n{}\nEND", output::paragraphs(text.trim_end())))
        }
        None => output::line(command),
    }
}

fn status(manager: &dyn Manager, json: bool) -> Result<()> {
    let (call, label) = manager.process();
    let said = call.output()?.stdout;
    let pid =
        String::from_utf8_lossy(&said).lines().find_map(|line| line.trim().strip_prefix(label)?.parse().ok());
    let pid = pid.filter(|&pid: &u32| pid != 0);
    let (installed, file) = (manager.file().exists(), manager.file().to_string_lossy());
    if json {
        return output::json(
            &json!({ "installed": installed, "file": file, "running": pid.is_some(), "pid": pid }),
        );
    }
    output::line(output::one_line(&match pid {
        Some(pid) => format!("running as process {pid}, from {file}; `glanced status` tells more"),
        None if installed => format!("installed in {file}, but not running; see `glanced service logs`"),
        None => ServiceError::NotInstalled.to_string(),
    }))
}

/// A trigger can write anything to the log, so it is printed like any other foreign text.
async fn logs(call: Call, json: bool) -> Result<()> {
    let child = Command::from(call.command()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
    let mut child = child.map_err(|cause| ServiceError::Spawn { call: call.clone(), cause })?;
    let mut lines = BufReader::new(child.stdout.take().context("the log has no output")?).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        let line = String::from_utf8_lossy(&line);
        if json { output::json(&json!({ "line": line })) } else { output::line(output::paragraphs(&line)) }?;
    }
    ensure!(child.wait().await?.success(), "`{call}` failed: has the service run yet?");
    Ok(())
}
