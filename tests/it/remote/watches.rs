//! Live watches, read by a server.

use glanced::proto::event::Kind;

use super::{daemon, mock::Mock, question};
use crate::watches::arcade;

const WATCH: &str = "in_flight = 1
[[watch]]
name = 'score'
window = 'arcade'
every = '20ms'
ask = 'What number is shown?'
type = 'integer'
";

#[tokio::test]
async fn of_the_frames_that_wait_for_a_place_only_the_newest_is_sent() {
    let (mut server, (_screen, window, home)) = (Mock::start().await, arcade());
    let daemon = daemon(&home, &server.url, WATCH).await;
    let mut events = daemon.subscribe(&["score"]).await;
    server.call().await.answer(r#"{"value": 87}"#);
    assert_eq!(events.reading().await.text, "87");

    let _asking = daemon.client.clone().ask(question("Hello", Vec::new())).await.unwrap();
    let occupying = server.call().await;
    let mut newest = None;
    for (misses, shown) in (3..).zip(["12", "35", "46"]) {
        newest = Some(window.show(shown));
        events.find(|event| matches!(event, Kind::Changed(_)).then_some(())).await;
        super::eventually("its request", async || {
            (daemon.counters().await.answer_misses >= misses).then_some(())
        })
        .await;
    }
    super::eventually("one waiting", async || (daemon.counters().await.queued == 1).then_some(())).await;
    occupying.answer("Hi");
    let call = server.call().await;
    assert!(Some(call.picture()) == newest, "an older frame was sent");
    call.answer(r#"{"value": 46}"#);
    assert_eq!(events.reading().await.text, "46");
    assert!(server.is_idle());
}
