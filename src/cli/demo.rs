//! `glanced demo`

mod hud;

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use tonic::Streaming;

use self::hud::{GAUGES, Gauge, Hud, Values};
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

const STORY: [(&str, Values); 5] = [
    ("A game starts", [87, 12]),
    ("You are hit", [62, 12]),
    ("You fire, and are hit again", [35, 11]),
    ("You find a medkit", [87, 11]),
    ("You pick up a round", [87, 12]),
];

const EVERY: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelFlags,
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    let mut config = Config { watches: Vec::new(), ..Config::default() };
    config.history.enabled = false;
    args.model.apply(&mut config.infer)?;
    let stop = signals::stop()?;
    let folder = tempfile::tempdir().context("cannot make a folder for the demo's socket")?;
    let socket = common.address.socket.clone().unwrap_or_else(|| folder.path().join("glanced.sock"));
    let hud = Hud::new(STORY[0].1);
    let daemon = serve::start(&config, None, Arc::new(hud.clone()), &socket).await?;
    let show = async {
        load(&daemon.handle().infer, args.model.model.is_none()).await?;
        play(&hud, &socket, common.json).await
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

/// From here on, the demo is a client like any other.
async fn play(hud: &Hud, socket: &Path, json: bool) -> Result<()> {
    let mut daemon = client::connect(socket).await?;
    let mut events = daemon.subscribe(proto::SubscribeRequest::default()).await?.into_inner();
    for gauge in &GAUGES {
        daemon.add_watch(proto::AddWatchRequest { watch: Some(watch(gauge)) }).await?;
    }
    let mut printer = Printer::new(json, Label::Time);
    printer.align(GAUGES.map(|gauge| gauge.name));
    let mut shown: Option<Values> = None;
    for (caption, values) in STORY {
        let drawn: Vec<_> =
            GAUGES.iter().zip(values).map(|(gauge, n)| format!("{} {n}", gauge.name)).collect();
        output::note(format_args!("\n{caption}. The HUD shows {}.", drawn.join(", ")));
        hud.show(values);
        let changed = (0..values.len()).filter(|&i| shown.is_none_or(|shown| shown[i] != values[i])).count();
        for _ in 0..changed {
            printer.print(&next_reading(&mut events).await?)?;
        }
        shown = Some(values);
    }
    sum_up(&mut daemon).await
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
        "\nOf {} looks at the HUD, the gate found {} unchanged, the cache answered {} and the model {}.\n\
         To watch your own screen, start `glanced run` and then `glanced watch`.",
        total(|it| it.frames),
        total(|it| it.gate_skips),
        total(|it| it.cache_readings),
        total(|it| it.model_readings),
    ));
    Ok(())
}
