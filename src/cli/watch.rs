//! `glanced watch`

use std::time::Duration;

use anyhow::{Result, anyhow};
use serde_json::json;
use tokio::time::{sleep, timeout};
use tonic::Streaming;

use super::{
    common::Common,
    events::{Label, Printer},
    explain::explain,
    output,
};
use crate::{
    events::HEARTBEAT,
    proto::{Event, SubscribeRequest, event::Kind},
};

const RETRY: Duration = Duration::from_millis(250);
/// A daemon that misses this many heartbeats has hung.
const SILENCE: Duration = HEARTBEAT.saturating_mul(3);

#[derive(clap::Args)]
pub struct Args {
    /// The watches to follow [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// With --json, also print each answer's tokens as they are decoded
    #[arg(long)]
    tokens: bool,
    /// Start with the readings after this id, from the history, and miss none across a restart
    #[arg(long, value_name = "ID")]
    after: Option<u64>,
}

pub async fn run(args: Args, common: &Common) -> Result<()> {
    let mut request = SubscribeRequest { watches: args.names, no_tokens: !args.tokens, after_id: args.after };
    let mut printer = Printer::new(common.json, Label::Time);
    printer.align(request.watches.iter().map(String::as_str));
    let mut events = subscribe(common, &request).await?;
    loop {
        let lost = loop {
            match next(&mut events).await {
                Ok(event) => {
                    printer.print(&event)?;
                    match (&mut request.after_id, event.kind) {
                        (Some(last), Some(Kind::Reading(reading) | Kind::Overtaken(reading))) => {
                            *last = reading.id
                        }
                        (Some(last), Some(Kind::Missed(missed))) => *last = missed.last_id,
                        _ => {}
                    }
                }
                Err(lost) => break explain(&lost),
            }
        };
        let message = format!("{lost}; all values are stale until it is back");
        announce(common, "disconnected", &message)?;
        events = subscribe_again(common, &request).await;
        announce(common, "reconnected", "the daemon is back")?;
    }
}

async fn subscribe(common: &Common, request: &SubscribeRequest) -> Result<Streaming<Event>> {
    Ok(common.connect().await?.subscribe(request.clone()).await?.into_inner())
}

async fn subscribe_again(common: &Common, request: &SubscribeRequest) -> Streaming<Event> {
    let mut told = String::new();
    loop {
        sleep(RETRY).await;
        match subscribe(common, request).await {
            Ok(events) => return events,
            // The daemon answers but refuses, as when a watch did not outlive the restart.
            Err(error) if error.is::<tonic::Status>() && explain(&error) != told => {
                told = explain(&error);
                output::note(format_args!("still waiting: {told}"));
            }
            Err(_) => {}
        }
    }
}

async fn next(events: &mut Streaming<Event>) -> Result<Event> {
    let event =
        timeout(SILENCE, events.message()).await.map_err(|_| anyhow!("the daemon has gone silent"))?;
    event?.ok_or_else(|| anyhow!("the daemon has stopped"))
}

fn announce(common: &Common, event: &str, message: &str) -> Result<()> {
    output::note(message);
    if common.json { output::json(&json!({"event": event, "message": message})) } else { Ok(()) }
}
