//! Chooses and runs one measurement.

#[path = "../common/daemon.rs"]
mod daemon;
#[path = "../../src/draw.rs"]
mod draw;
#[allow(dead_code, reason = "the tests use the rest of it")]
#[path = "../../tests/it/support/xvfb.rs"]
mod xvfb;

mod fan_out;
mod idle;
mod pace;
mod scene;
mod soak;

use std::time::Duration;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::daemon::DaemonArgs;

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    daemon: DaemonArgs,
    #[command(subcommand)]
    part: Part,
    /// `cargo bench` passes this.
    #[arg(long, hide = true, global = true)]
    bench: bool,
}

#[derive(Subcommand)]
enum Part {
    /// CPU and memory on a still screen, and after an unload
    Idle,
    /// Eight numbers that each change 30 times a second, read by OCR
    Pace,
    /// The share of time in the model, when watches want more than `time_budget`
    Budget,
    /// Delay to subscribers, and cost for each watch, at 10 and 100 watches
    FanOut,
    /// How evenly 100 watches are read, when all keep changing
    Crowd,
    /// Memory, threads and descriptors while frames, clients and the config keep changing
    Soak {
        #[arg(long, default_value = "30m", value_parser = humantime::parse_duration)]
        time: Duration,
    },
}

/// Subscribers have threads of their own, so that drawing a cell does not hold them up.
#[tokio::main]
pub async fn main() -> Result<()> {
    let Args { daemon, part, .. } = Args::parse();
    match part {
        Part::Idle => idle::still_screens(&daemon).await,
        Part::Pace => pace::run(&daemon).await,
        Part::Budget => idle::budget(&daemon).await,
        Part::FanOut => fan_out::run(&daemon).await,
        Part::Crowd => fan_out::crowd(&daemon).await,
        Part::Soak { time } => soak::run(&daemon, time).await,
    }
}
