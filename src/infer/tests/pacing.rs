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
    let first = infer.ask(read(1, Origin::Watch)).finish().await.unwrap();
    infer.state().wait_for(|state| *state == ModelState::Unloaded).await.unwrap();
    until(&infer, |counters| counters.feature_bytes + counters.prefix_bytes == 0).await;
    assert_eq!(infer.ask(read(1, Origin::Watch)).finish().await.unwrap(), first);
}

#[tokio::test]
async fn over_budget_a_watch_waits_and_says_so_while_an_ask_goes_ahead() {
    // One turn is enough to spend this for hours.
    let infer =
        Infer::start(InferSettings { time_budget: Some(1e-7), ..tiny("lfm2-plain", EngineKind::Llama) });
    infer.ask(read(1, Origin::Watch)).finish().await.unwrap();
    let _held = infer.ask(read(2, Origin::Watch));
    until(&infer, |counters| counters.over_budget).await;
    infer.ask(read(3, Origin::Ask)).finish().await.unwrap();
    assert_eq!(infer.counters().tiles_encoded, 2);
}
