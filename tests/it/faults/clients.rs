//! Clients that do not read.

use glanced::{
    client::Client,
    proto::{
        AddWatchRequest, AskRequest, Decoding, RemoveWatchRequest, SubscribeRequest, Watch, event::Kind,
    },
};
use rustix::process::Signal;
use tonic::transport::Endpoint;

use crate::support::{Events, Home, TINY_MODEL, question};

#[tokio::test]
async fn a_client_that_never_reads_holds_up_nobody_and_is_told_what_it_lost() {
    let home = Home::new();
    let mut daemon = home.daemon(TINY_MODEL, "").await;
    // A narrow window leaves the backlog with the daemon, and not in this client's buffers.
    let endpoint = Endpoint::from_shared(format!("unix://{}", home.socket().display())).unwrap();
    let mut deaf = Client::new(endpoint.initial_stream_window_size(64).connect().await.unwrap());
    let mut unread = Events(deaf.subscribe(SubscribeRequest::default()).await.unwrap().into_inner());
    let _never_read = deaf.subscribe(SubscribeRequest::default()).await.unwrap();
    let decoding = Some(Decoding { max_tokens: Some(200), min_tokens: 200, sampling: None });
    let _answer = deaf.ask(AskRequest { decoding, ..question("Go on.", vec![]) }).await.unwrap();

    let mut events = daemon.subscribe(&[]).await;
    for number in 0..1200 {
        let name = format!("{number:0100}");
        let watch = Watch { name: name.clone(), ask: "What?".to_owned(), paused: true, ..Watch::default() };
        daemon.client.add_watch(AddWatchRequest { watch: Some(watch) }).await.unwrap();
        daemon.client.remove_watch(RemoveWatchRequest { name }).await.unwrap();
        events.find(|event| matches!(event, Kind::Removed(_)).then_some(())).await;
    }
    daemon.ask(question("Hello?", vec![])).await.unwrap();
    unread.find(|event| matches!(event, Kind::Skipped(skipped) if skipped.events > 0).then_some(())).await;

    daemon.process.signal(Signal::TERM);
    daemon.process.finish().await.succeeded();
}
