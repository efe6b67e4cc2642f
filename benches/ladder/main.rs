//! Times each of the caches beside `--no-cache` and llama-server, in one run. docs/performance.md gives the
//! method.

mod busy;
#[path = "../common/daemon.rs"]
mod daemon;
#[path = "../../src/draw.rs"]
mod draw;
mod ours;
mod peer;
mod report;
mod suites;
mod work;

use std::{fs, path::PathBuf, time::Duration};

use anyhow::Result;
use clap::{Parser, ValueEnum};

use self::{
    daemon::{Daemon, DaemonArgs},
    peer::Peer,
    suites::Contenders,
};

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    daemon: DaemonArgs,
    /// The llama-server binary to compare with.
    #[arg(long)]
    peer: Option<PathBuf>,
    /// One more argument for llama-server.
    #[arg(long, allow_hyphen_values = true)]
    peer_arg: Vec<String>,
    #[arg(long, value_delimiter = ',', default_value = "crops,conversation,frames,drafts,sharing")]
    suites: Vec<Suite>,
    #[arg(long, default_value_t = 5)]
    repeats: u32,
    /// A pause between requests, so that one contender's background work does not slow the next.
    #[arg(long, default_value = "300ms", value_parser = humantime::parse_duration)]
    pause: Duration,
    /// Writes an SVG plot here.
    #[arg(long)]
    plot: Option<PathBuf>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    Crops,
    Reads,
    Conversation,
    Frames,
    Drafts,
    Sharing,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    let mut cached = Daemon::start(&args.daemon, "", &[], "").await?;
    let plain = Daemon::start(&args.daemon, "", &["--no-cache"], "").await?;
    let model = daemon::model(&mut cached.client).await?;
    let peer = match &args.peer {
        Some(server) => Some(Peer::start(server, &model, &args.peer_arg).await?),
        None => None,
    };
    let hardware = model.hardware.unwrap_or_default();
    println!("{} on {}: {}, {} threads\n", model.name, model.engine, hardware.device, hardware.threads);

    let contenders = Contenders { cached, plain, peer, repeats: args.repeats, pause: args.pause };
    contenders.warm_up().await?;
    let mut rows = Vec::new();
    for suite in args.suites {
        rows.extend(match suite {
            Suite::Crops => contenders.crops().await?,
            Suite::Reads => contenders.reads().await?,
            Suite::Conversation => contenders.conversation().await?,
            Suite::Frames => contenders.frames().await?,
            Suite::Drafts => contenders.drafts().await?,
            Suite::Sharing => contenders.sharing().await?,
        });
    }
    print!("{}", report::table(&rows));
    if let Some(path) = args.plot {
        fs::write(path, report::plot(&rows))?;
    }
    Ok(())
}
