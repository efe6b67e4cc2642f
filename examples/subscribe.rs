//! Prints each watch's value as it changes.
//!
//! usage: `cargo run --release --example subscribe -- SOCKET [WATCH...]`

use std::{env, error::Error, path::Path};

use glanced::{
    client,
    proto::{SubscribeRequest, capture::State, event::Kind},
};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut args = env::args().skip(1);
    let socket = args.next().ok_or("usage: subscribe SOCKET [WATCH...]")?;
    let request = SubscribeRequest { watches: args.collect(), no_tokens: true, ..Default::default() };
    let mut events = client::connect(Path::new(&socket)).await?.subscribe(request).await?.into_inner();
    while let Some(event) = events.message().await? {
        match event.kind {
            Some(Kind::Reading(reading)) if !reading.stale => {
                let value = reading.value.map(|value| value.to_json()).unwrap_or_default();
                println!("{} = {value}", reading.watch);
            }
            Some(Kind::Capture(change)) => {
                let state = change.capture.unwrap_or_default().state();
                if state != State::Live {
                    println!("{} is stale: {}", change.watch, state.as_str_name());
                }
            }
            _ => {}
        }
    }
    Ok(())
}
