//! `glanced replay`

mod report;

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, anyhow, ensure};

use self::report::{Form, Report};
use super::{
    common::Common,
    flags::{ConfigFlags, TypeFlags, WatchRect, watch_rect},
    progress,
};
use crate::{
    capture::Replay,
    events::Event,
    infer::Infer,
    os::signals,
    proto,
    read::Reader,
    sink::Triggers,
    spec::{EVERY, WatchSpec, parse_time},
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
    /// Print a table of the readings, in which a spreadsheet finds no formula
    #[arg(long)]
    csv: bool,
    /// A question, in place of the config's watches; give one for all the rects, or one for each
    #[arg(long, value_name = "QUESTION")]
    ask: Vec<String>,
    /// The region to ask about, or auto to find it; may be repeated [default: the whole frame]
    #[arg(long, value_name = "X,Y,W,H", value_parser = watch_rect, allow_hyphen_values = true, requires = "ask")]
    rect: Vec<WatchRect>,
    #[command(flatten)]
    kind: TypeFlags,
    #[command(flatten)]
    config: ConfigFlags,
}

impl Args {
    /// The watches that the flags describe. Each is named by its number.
    fn watches(&self) -> Result<Vec<WatchSpec>> {
        let (asks, rects) = (self.ask.len(), self.rect.len());
        ensure!(asks == rects || asks <= 1 || rects <= 1, "there are {asks} of --ask but {rects} of --rect");
        ensure!(asks > 0 || self.kind.value_type(None).is_none(), "a type goes with a question: give --ask");
        let watch = |at: usize| {
            let rect = self.rect.get(at).or(self.rect.first());
            let (rect, auto_rect) = rect.copied().map(WatchRect::fields).unwrap_or_default();
            let (name, ask) = ((at + 1).to_string(), self.ask[at.min(asks - 1)].clone());
            let watch = proto::Watch {
                name,
                ask,
                rect,
                auto_rect,
                r#type: self.kind.value_type(None),
                ..Default::default()
            };
            Ok(watch.try_into()?)
        };
        (0..asks.max(rects)).map(watch).collect()
    }
}

fn every(text: &str) -> Result<Duration> {
    let every = parse_time(text)?;
    ensure!(EVERY.contains(&every), "must be from 1ms to 24h");
    Ok(every)
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    ensure!(!(args.csv && common.json), "choose --csv or --json, not both");
    let (mut config, asked) = (args.config.load()?, args.watches()?);
    if !asked.is_empty() {
        (config.watches, config.triggers) = (asked, Vec::new());
    }
    ensure!(
        config.watches.iter().any(|watch| !watch.paused),
        "the config has no watch to run: add a [[watch]] to it, or give --ask"
    );
    let frames = Replay::open(&args.path, args.every)?;
    let pace = if args.realtime { Pace::Realtime } else { Pace::Stepwise };
    let form = if args.csv {
        Form::Csv
    } else if common.json {
        Form::Json
    } else {
        Form::Lines
    };

    let triggers = Triggers::default();
    triggers.apply(&config.triggers, Duration::ZERO);
    let infer = Infer::start(config.infer);
    let play = async {
        let reader = Reader::new(infer.clone(), &config.ocr);
        reader.ocr.get().await?;
        if infer.settings().remote.url.is_some() || !reader.can_serve(&config.watches) {
            progress::load(&infer).await?;
        }
        let mut report = Report::start(form, &config.watches, &frames)?;
        let mut playback = Playback::start(&config.watches, frames, pace, reader)?;
        while let Some(event) = playback.next().await? {
            if !matches!(*event, Event::Token { .. } | Event::Heartbeat { .. }) {
                triggers.observe(&event, playback.position());
                report.print(&event, playback.began_at())?;
            }
            report.reach(playback.position());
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
