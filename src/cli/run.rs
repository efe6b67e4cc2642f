//! `glanced run`

use std::future;

use anyhow::Result;

use super::{Common, flags::ConfigFlags, output, progress, signals};
use crate::{capture, infer::Infer, serve::Daemon};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigFlags,
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    let (config, socket) = (args.config.load()?, common.socket()?);
    let stop = signals::stop()?;
    let watches = match &config.path {
        Some(path) => format!("the watches of {}", path.display()),
        None => "no config file, so describing the main display".to_owned(),
    };
    let daemon = Daemon::start(config, capture::system_screen(), &socket).await?;
    output::note(format_args!("listening on {}, with {watches}", socket.display()));
    let outcome = tokio::select! {
        failure = serve(daemon.infer()) => failure,
        () = stop => Ok(()),
    };
    daemon.stop().await;
    outcome
}

/// Returns only if the model cannot load.
async fn serve(infer: &Infer) -> Result<()> {
    progress::load(infer).await?;
    output::note(format_args!(
        "{} is ready; `glanced watch` prints the readings",
        infer.settings().model.name
    ));
    future::pending().await
}
