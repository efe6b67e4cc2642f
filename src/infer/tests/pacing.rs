//! The budget of model time, and unloading when idle.

use super::*;
use crate::{model::EngineKind, testing::tiny};

fn read(seed: u32, origin: Origin) -> Request {
    Request::new(Query::about([crop(seed)], "What is it?"), origin)
}

#[tokio::test]
async fn an_idle_model_unloads_and_the_next_request_loads_it() {
    let unload_after = Some(Duration::from_millis(200));
    let infer = Infer::start(InferSettings { unload_after, ..tiny("lfm2-plain", EngineKind::Llama) });
    let first = infer.complete(read(1, Origin::Watch)).finish().await.unwrap();
    infer.state().wait_for(|state| *state == ModelState::Unloaded).await.unwrap();
    until(&infer, |counters| counters.feature_bytes + counters.prefix_bytes == 0).await;
    assert_eq!(infer.complete(uncached(&read(1, Origin::Watch).query)).finish().await.unwrap(), first);
}

#[tokio::test]
async fn over_budget_a_watch_waits_and_says_so_while_an_ask_goes_ahead() {
    let (infer, _held) = over_budget().await;
    infer.complete(read(3, Origin::Ask)).finish().await.unwrap();
    assert_eq!(infer.counters().tiles_encoded, 2);
}

/// A model whose budget is spent, and a watch's request that waits for it.
async fn over_budget() -> (Infer, Completing) {
    // One turn is enough to spend this for hours.
    let infer =
        Infer::start(InferSettings { time_budget: Some(1e-7), ..tiny("lfm2-plain", EngineKind::Llama) });
    infer.complete(read(1, Origin::Watch)).finish().await.unwrap();
    let held = infer.complete(read(2, Origin::Watch));
    until(&infer, |counters| counters.over_budget).await;
    (infer, held)
}

#[tokio::test]
async fn an_ask_that_equals_a_waiting_watch_does_not_wait_with_it() {
    let (infer, held) = over_budget().await;
    let asked = infer.complete(read(2, Origin::Ask));
    until(&infer, |counters| counters.tiles_encoded == 2).await;
    assert_eq!(asked.finish().await.unwrap().text, held.finish().await.unwrap().text);
    assert_eq!(infer.counters().answers_shared, 1);
}

#[tokio::test]
async fn lifting_the_budget_ends_the_wait() {
    let (infer, _held) = over_budget().await;
    infer.reconfigure(InferSettings { time_budget: None, ..infer.settings() });
    until(&infer, |counters| counters.tiles_encoded == 2).await;
}
