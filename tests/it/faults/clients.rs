//! Clients that do not read or give up, and a daemon that does not answer them.

use std::{
    io::{self, Write},
    time::Duration,
};

use futures::future::{join_all, try_join_all};
use glanced::{
    client::{self, Client},
    proto::{
        AddWatchRequest, AskRequest, Decoding, GetStatusRequest, RemoveWatchRequest, SubscribeRequest, Watch,
        event::Kind,
    },
};
use rustix::process::Signal;
use serde_json::json;
use tokio::time::{sleep, timeout};
use tonic::transport::Endpoint;

use crate::support::{Daemon, Events, Home, Process, TINY_MODEL, final_error, hub::MockHub, question};

/// Makes events, of which the last is `Removed`.
async fn add_and_remove(daemon: &mut Daemon, name: String) {
    let watch = Watch { name: name.clone(), ask: "What?".to_owned(), paused: true, ..Watch::default() };
    daemon.client.add_watch(AddWatchRequest { watch: Some(watch) }).await.unwrap();
    daemon.client.remove_watch(RemoveWatchRequest { name }).await.unwrap();
}

async fn await_removal(events: &mut Events) {
    events.find(|event| matches!(event, Kind::Removed(_)).then_some(())).await;
}

#[tokio::test]
async fn a_client_that_never_reads_holds_up_nobody_and_is_told_what_it_lost() {
    let home = Home::new();
    let mut daemon = home.daemon(TINY_MODEL, "").await;
    // A small HTTP/2 flow-control window keeps the backlog in the daemon, not in this client's buffers.
    let endpoint = Endpoint::from_shared(format!("unix://{}", home.socket().display())).unwrap();
    let mut deaf = Client::new(endpoint.initial_stream_window_size(64).connect().await.unwrap());
    let mut unread = Events(deaf.subscribe(SubscribeRequest::default()).await.unwrap().into_inner());
    let _never_read = deaf.subscribe(SubscribeRequest::default()).await.unwrap();
    let decoding = Some(Decoding { max_tokens: Some(200), min_tokens: 200, sampling: None });
    let _answer = deaf.ask(AskRequest { decoding, ..question("Go on.", vec![]) }).await.unwrap();

    let mut events = daemon.subscribe(&[]).await;
    for number in 0..1200 {
        add_and_remove(&mut daemon, format!("{number:0100}")).await;
        await_removal(&mut events).await;
    }
    daemon.ask(question("Hello?", vec![])).await.unwrap();
    unread.find(|event| matches!(event, Kind::Skipped(skipped) if skipped.events > 0).then_some(())).await;

    daemon.process.signal(Signal::TERM);
    daemon.process.finish().await.succeeded();
}

#[tokio::test]
async fn our_client_keeps_its_connection_though_many_small_events_lie_unread() {
    let home = Home::new();
    let mut daemon = home.daemon(TINY_MODEL, "").await;
    let deaf = client::connect(&home.socket()).await.unwrap();
    let subscribe = async || deaf.clone().subscribe(SubscribeRequest::default()).await;
    let mut unread = try_join_all((0..100).map(|_| subscribe())).await.unwrap();
    // With h2's default window, about 11,000 such events end the connection.
    let rounds = 200;
    for _ in 0..rounds {
        add_and_remove(&mut daemon, "a".to_owned()).await;
    }
    let mut events = Events(unread.pop().unwrap().into_inner());
    add_and_remove(&mut daemon, "a".to_owned()).await;
    for _ in 0..=rounds {
        await_removal(&mut events).await;
    }
}

#[tokio::test]
async fn a_burst_of_cancelled_calls_does_not_end_a_subscription_on_their_connection() {
    const MOMENT: Duration = Duration::from_millis(300);
    let home = Home::new();
    let mut daemon = home.daemon(TINY_MODEL, "").await;
    let mut events = daemon.subscribe(&[]).await;

    // The daemon then finds all the calls and their cancellations at once.
    daemon.process.suspend();
    let call = async || daemon.client.clone().get_status(GetStatusRequest {}).await;
    timeout(MOMENT, join_all((0..100).map(|_| call()))).await.unwrap_err();
    sleep(MOMENT).await;
    daemon.process.signal(Signal::CONT);

    add_and_remove(&mut daemon, "a".to_owned()).await;
    await_removal(&mut events).await;
}

#[tokio::test]
async fn clients_give_up_on_a_suspended_daemon_but_not_on_a_slow_one() {
    const LOST: &str = "suspended or hung";
    // Each daemon waits for a download that hangs, with an answer's stream open.
    let asking = async |hub: &MockHub| {
        let home = hub.home();
        let daemon = home.daemon("someone/slow", "").await;
        let mut ask = home.spawn(&["ask", "Hello?"]);
        // Its first line reports the loading.
        ask.await_stderr("\n").await;
        (home, daemon, ask)
    };
    let hubs = [MockHub::start().await, MockHub::start().await];
    let (_slow_home, _slow, patient) = asking(&hubs[0]).await;
    let (home, daemon, in_mid_answer) = asking(&hubs[1]).await;
    let mut events = daemon.subscribe(&[]).await;
    daemon.process.suspend();

    let (input, mut agent) = io::pipe().unwrap();
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "list_watches"}}),
    ] {
        writeln!(agent, "{message}").unwrap();
    }
    let mut bridge = home.command(&["mcp"]);
    bridge.stdin(input);
    let mut bridge = Process::spawn(bridge);
    let commands = ["status", "watch", "history", "sources", "unload", "open", "pause a", "ask Hello?"];
    let commands = commands.map(|line| home.spawn(&line.split(' ').collect::<Vec<_>>()));
    for command in commands.into_iter().chain([in_mid_answer]) {
        command.finish().await.failed_naming(LOST);
    }
    bridge.await_stdout(LOST).await;
    final_error(&mut events.0).await;

    // The same client works again once the daemon does.
    daemon.process.signal(Signal::CONT);
    daemon.status().await;
    hubs[0].refuse();
    patient.finish().await.failed_naming("someone/slow");
}
