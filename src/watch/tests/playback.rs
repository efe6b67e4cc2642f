use super::*;
use crate::capture::{Frame, ReplayError};

fn recording(values: Vec<u8>) -> impl Iterator<Item = Result<Frame, ReplayError>> {
    values
        .into_iter()
        .zip(0..)
        .map(|(value, at)| Ok(Frame { picture: shade(value), offset: Duration::from_secs(at) }))
}

pub async fn readings(mut playback: Playback) -> Vec<String> {
    let mut readings = Vec::new();
    while let Some(event) = playback.next().await.unwrap() {
        readings.extend(matches!(*event, Event::Reading(_)).then(|| brief(&event)));
    }
    readings
}

#[tokio::test(flavor = "multi_thread")]
async fn every_change_is_read_before_the_next_frame() {
    let values = (0..1000).map(|frame| 1 + (frame / 2 % 7) as u8).collect();
    let playback =
        Playback::start(&[config("a")], recording(values), Pace::Stepwise, Model::eager()).unwrap();
    let expected: Vec<_> = (0..500).map(|change| format!("read {}={}", change * 2, 1 + change % 7)).collect();
    assert_eq!(readings(playback).await, expected);
}

#[tokio::test(start_paused = true)]
async fn in_real_time_a_slow_model_gets_only_the_newest_frame() {
    let model = Model::default();
    let playback = Playback::start(&[config("a")], recording(vec![1, 2, 3]), Pace::Realtime, model.clone());
    let played = tokio::spawn(readings(playback.unwrap()));
    tokio::time::sleep(Duration::from_millis(1500)).await;
    assert_eq!(model.calls(), [(1, false), (2, true)]);
    tokio::time::sleep(Duration::from_secs(1)).await;
    model.finish(2);
    assert_eq!(played.await.unwrap(), ["read 2=3"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_request_is_an_error() {
    let model = Model::default();
    let mut playback =
        Playback::start(&[config("a")], recording(vec![1]), Pace::Stepwise, model.clone()).unwrap();
    while brief(&playback.next().await.unwrap().unwrap()) != "changed 0" {}
    idle().await;
    model.fail(0);
    let error = loop {
        match playback.next().await {
            Ok(event) => assert_eq!(brief(&event.unwrap()), "heartbeat"),
            Err(error) => break error,
        }
    };
    assert_eq!(error.to_string(), r#"watch "a", frame 0: the engine failed: no"#);
}
