//! `glanced replay`

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, anyhow, ensure};

use super::{
    common::Common,
    events::{Label, Printer},
    flags::ConfigFlags,
    progress,
};
use crate::{
    capture::Replay,
    events::Event,
    infer::Infer,
    os::signals,
    read::Reader,
    sink::Triggers,
    spec::{EVERY, parse_time},
    watch::{Pace, Playback},
};

#[derive(clap::Args)]
pub struct Args {
    /// A folder of images, taken in natural order, or an image or a video
    path: PathBuf,
    /// Show frames at their own pace, and skip those that the model is too slow for
    #[arg(long)]
    realtime: bool,
    /// The time between frames [default: a video's own rate, and 1s for images]
    #[arg(long, value_name = "TIME", value_parser = every)]
    every: Option<Duration>,
    #[command(flatten)]
    config: ConfigFlags,
}

fn every(text: &str) -> Result<Duration> {
    let every = parse_time(text)?;
    ensure!(EVERY.contains(&every), "must be from 1ms to 24h");
    Ok(every)
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    let config = args.config.load()?;
    ensure!(
        config.watches.iter().any(|watch| !watch.paused),
        "the config has no watch to run: add a [[watch]] to it"
    );
    let frames = Replay::open(&args.path, args.every)?;
    let pace = if args.realtime { Pace::Realtime } else { Pace::Stepwise };
    let mut printer = Printer::new(common.json, Label::Frame);
    printer.align(config.watches.iter().map(|watch| watch.name.as_str()));

    let triggers = Triggers::default();
    triggers.apply(&config.triggers, Duration::ZERO);
    let infer = Infer::start(config.infer);
    let play = async {
        let reader = Reader::new(infer.clone(), &config.ocr);
        reader.ocr.get().await?;
        if infer.settings().remote.url.is_some() || !reader.can_serve(&config.watches) {
            progress::load(&infer).await?;
        }
        let mut playback = Playback::start(&config.watches, frames, pace, reader)?;
        while let Some(event) = playback.next().await? {
            if !matches!(*event, Event::Token { .. } | Event::Heartbeat { .. }) {
                triggers.observe(&event, playback.position());
                printer.print(&Arc::unwrap_or_clone(event).into())?;
            }
            triggers.recheck(|watch| playback.reading(watch), playback.position());
            if pace == Pace::Stepwise {
                triggers.idle().await;
            }
        }
        Ok(())
    };
    let play_to_the_end = async {
        let outcome = play.await;
        triggers.idle().await;
        outcome
    };
    // The signal is caught so that the commands which triggers have started are ended too.
    let outcome = tokio::select! {
        outcome = play_to_the_end => outcome,
        () = signals::stop()? => Err(anyhow!("the replay was interrupted")),
    };
    infer.shutdown().await;
    outcome
}
