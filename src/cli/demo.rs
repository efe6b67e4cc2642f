//! `glanced demo`

mod hud;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use futures::TryFutureExt;
use tokio::time::{MissedTickBehavior, interval};
use tonic::Streaming;

use self::hud::{GAUGES, Gauge, Hud, SCENE, Values};
use super::{
    common::Common,
    events::{Label, Printer},
    flags::ModelFlags,
    output, progress, serve, status,
};
use crate::{
    client::{self, Client},
    config::Config,
    infer::{Infer, InferError},
    model::{DEFAULT_MODEL, EngineKind, FALLBACK_MODEL, ModelChoice, ModelError},
    os::signals,
    proto::{self, event::Kind},
};

const EVERY: Duration = Duration::from_millis(20);
/// The HUD changes this many times, ten times a second.
const CHANGES: u32 = 20;
const CHANGE_EVERY: Duration = Duration::from_millis(100);
const QUESTIONS: [&str; 2] = ["Describe this picture in one sentence.", "What colour is the roof?"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelFlags,
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    let mut config = Config { watches: Vec::new(), ..Config::default() };
    config.history.enabled = false;
    args.model.apply(&mut config)?;
    let stop = signals::stop()?;
    let folder = tempfile::tempdir().context("cannot make a folder for the demo's socket")?;
    let socket = common.address.socket.clone().unwrap_or_else(|| folder.path().join("glanced.sock"));
    let hud = Hud::new(values(0));
    let daemon = serve::start(&config, None, Arc::new(hud.clone()), &socket).await?;
    let show = async {
        let mut client = client::connect(&socket).await?;
        let loaded = load(&daemon.handle().infer, args.model.model.is_none()).err_into();
        tokio::try_join!(follow_hud(&hud, &mut client, common.json), loaded)?;
        ask_about_scene(&mut client, common.json).await?;
        sum_up(&mut client).await
    };
    let outcome = tokio::select! {
        outcome = show => outcome,
        () = stop => Ok(()),
    };
    daemon.stop().await;
    outcome
}

async fn load(infer: &Infer, may_fall_back: bool) -> Result<(), InferError> {
    match progress::load(infer).await {
        Err(InferError::Model(ModelError::Refused(_))) if may_fall_back => {
            output::note(format_args!(
                "The hub refuses {DEFAULT_MODEL}, so this demo falls back to {FALLBACK_MODEL}."
            ));
            let mut settings = infer.settings();
            settings.model =
                ModelChoice { name: FALLBACK_MODEL.to_owned(), quant: None, engine: EngineKind::Llama };
            infer.reconfigure(settings);
            progress::load(infer).await
        }
        loaded => loaded,
    }
}

/// The HUD after so many changes: each takes some health, and every other one a round.
fn values(changes: u32) -> Values {
    [97 - 4 * changes, 24 - changes / 2]
}

async fn follow_hud(hud: &Hud, daemon: &mut Client, json: bool) -> Result<()> {
    let mut events = daemon.subscribe(proto::SubscribeRequest::default()).await?.into_inner();
    output::note("A fight starts, and the HUD changes ten times a second.");
    for gauge in &GAUGES {
        daemon.add_watch(proto::AddWatchRequest { watch: Some(watch(gauge)) }).await?;
    }
    let mut printer = Printer::new(json, Label::Time);
    printer.align(GAUGES.map(|gauge| gauge.name));
    let mut pace = interval(CHANGE_EVERY);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    for change in 0..=CHANGES {
        pace.tick().await;
        hud.show(values(change));
        let is_new = |&gauge: &usize| change == 0 || values(change)[gauge] != values(change - 1)[gauge];
        for _ in (0..GAUGES.len()).filter(is_new) {
            printer.print(&next_reading(&mut events).await?)?;
        }
    }
    Ok(())
}

async fn ask_about_scene(daemon: &mut Client, json: bool) -> Result<()> {
    let mut events = daemon.subscribe(proto::SubscribeRequest::default()).await?.into_inner();
    for _ in GAUGES {
        next_reading(&mut events).await?;
    }
    output::note("\nUnder the HUD is a house with a red roof. No OCR could say so, but the model can.");
    let mut printer = Printer::new(json, Label::Time);
    for (name, ask) in ["scene", "roof"].into_iter().zip(QUESTIONS) {
        output::note(ask);
        let (name, ask) = (name.to_owned(), ask.to_owned());
        let watch =
            proto::Watch { name, ask, rect: Some(SCENE.into()), max_tokens: Some(48), ..Default::default() };
        daemon.add_watch(proto::AddWatchRequest { watch: Some(watch) }).await?;
        printer.print(&next_reading(&mut events).await?)?;
    }
    Ok(())
}

fn watch(gauge: &Gauge) -> proto::Watch {
    proto::Watch {
        name: gauge.name.to_owned(),
        rect: Some(gauge.rect.into()),
        every: EVERY.try_into().ok(),
        ask: "What number is shown?".to_owned(),
        r#type: Some(crate::value::Kind::Integer(Default::default()).into()),
        ..proto::Watch::default()
    }
}

async fn next_reading(events: &mut Streaming<proto::Event>) -> Result<proto::Event> {
    loop {
        let event = events.message().await?.context("the daemon stopped")?;
        match event.kind {
            Some(Kind::Reading(_)) => return Ok(event),
            Some(Kind::Failed(failed)) => bail!(failed.message),
            _ => {}
        }
    }
}

async fn sum_up(daemon: &mut Client) -> Result<()> {
    let watches = daemon.get_status(proto::GetStatusRequest {}).await?.into_inner().watches;
    let total = |count| status::total(&watches, count);
    output::note(format_args!(
        "\nOf {} looks, the gate found {} unchanged, OCR read {} and the model {}.\n\
         To watch your own screen, start `glanced run` and then `glanced watch`.",
        total(|it| it.frames),
        total(|it| it.gate_skips),
        total(|it| it.ocr_readings),
        total(|it| it.model_readings),
    ));
    Ok(())
}
