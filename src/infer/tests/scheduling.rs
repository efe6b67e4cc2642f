//! Sharing, cancelling, turns and refusals.

use super::*;
use crate::{model::EngineKind, testing::tiny};

fn start() -> Infer {
    Infer::start(tiny("lfm2-plain", EngineKind::Llama))
}

/// Takes thousands of steps.
fn long(seed: u32) -> Request {
    Request::new(of_length(Query::about([crop(seed)], "Go on."), 8000), Origin::Ask)
}

#[tokio::test]
async fn equal_requests_share_one_run() {
    let infer = start();
    let request = Request::new(Query::about([crop(1)], "What is it?"), Origin::Ask);
    let [leaves, first, second] = [(); 3].map(|()| infer.complete(request.clone()));
    drop(leaves);
    let (first, second) = (first.finish().await.unwrap(), second.finish().await.unwrap());
    assert_eq!(
        (first.served_by, second.served_by, first.text),
        (ServedBy::Model, ServedBy::Cache, second.text)
    );
    let counters = infer.counters();
    assert_eq!((counters.answer_misses, counters.answers_shared, counters.tiles_encoded), (1, 2, 1));
}

#[tokio::test]
async fn work_that_nobody_awaits_stops_and_leaves_no_answer() {
    let infer = start();
    let mut completing = infer.complete(long(1));
    while !matches!(completing.next().await, Progress::Text(_)) {}
    drop(completing);
    until(&infer, |counters| counters.cancelled == 1 && counters.queued == 0).await;
    assert!(infer.counters().answer_tokens < 8000);
    assert_eq!(infer.counters().answer_bytes, 0);
}

#[tokio::test]
async fn a_short_request_does_not_wait_for_a_long_one() {
    let infer = Infer::start(InferSettings { context: 16384, ..tiny("lfm2-plain", EngineKind::Llama) });
    let mut description = infer.complete(Request { origin: Origin::Watch, ..long(1) });
    description.next().await;
    for origin in [Origin::Watch, Origin::Ask] {
        let query = Query::about([crop(2)], &format!("{origin:?}?"));
        infer.complete(Request::new(query, origin)).finish().await.unwrap();
    }
    assert!(infer.counters().answer_tokens < 8000);
}

#[tokio::test]
async fn requests_that_do_not_fit_together_run_one_after_the_other() {
    let infer = Infer::start(InferSettings { context: 512, ..tiny("lfm2-plain", EngineKind::Llama) });
    let all = [1, 2, 3].map(|seed| infer.complete(long(seed)));
    for completing in all {
        let work = completing.finish().await.unwrap().work;
        assert_eq!(work.prompt_tokens + work.answer_tokens, 512);
    }
}

#[tokio::test]
async fn a_full_queue_refuses_asks() {
    let infer = start();
    let queued: Vec<_> =
        (0..limits::QUEUED_ASKS.most as u32).map(|seed| infer.complete(long(seed))).collect();
    let refusal = infer.complete(long(999)).finish().await.unwrap_err();
    assert!(matches!(refusal, InferError::OverLimit(over) if over.limit == limits::QUEUED_ASKS));
    infer.shutdown().await;
    for completing in queued {
        assert_eq!(completing.finish().await, Err(InferError::Stopped));
    }
}

#[tokio::test]
async fn what_cannot_run_is_refused_with_the_cause() {
    let infer = start();
    let cases = [
        (Query::about([], &"word ".repeat(20_000)), "raise `context`"),
        (Query::about([], &"x".repeat(1 << 20)), "bytes of text"),
        (Query::about([formula((20_000, 1), 1)], "?"), "too thin"),
        (Query::about([formula((1, 200_000), 1)], "?"), "along a side"),
        (Query::conversation(vec![Message::text(Role::Assistant, "Hi")]), "must end with"),
    ];
    for (query, cause) in cases {
        let error = infer.complete(Request::new(query, Origin::Ask)).finish().await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(ask(&infer, &Query::about([formula((8300, 20), 1)], "?")).await.work.tiles, 1);
}
