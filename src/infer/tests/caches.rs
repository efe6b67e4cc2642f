//! Answers, features and their keys and budgets.

use image::Rgb;

use super::*;
use crate::{
    model::EngineKind,
    testing::{on_tiny_models, tiny},
};

on_tiny_models!(
    an_equal_request_is_served_from_the_cache,
    a_tile_is_encoded_once_in_any_prompt_or_position,
    resolution_and_budget_are_part_of_every_key,
    unloading_empties_every_cache,
    caches_keep_to_their_budgets,
);

async fn an_equal_request_is_served_from_the_cache(settings: InferSettings) {
    let infer = Infer::start(settings);
    let miss = ask_checked(&infer, &Query::about([crop(1)], "What is it?")).await;
    let before = infer.counters();
    let hit = ask(&infer, &Query::about([crop(1)], "What is it?")).await;
    assert_eq!((miss.served_by, hit.served_by), (ServedBy::Model, ServedBy::Cache));
    assert_eq!(hit, miss.reused());
    assert_eq!((infer.counters().steps, infer.counters().answer_hits), (before.steps, 1));
}

async fn a_tile_is_encoded_once_in_any_prompt_or_position(settings: InferSettings) {
    let infer = Infer::start(settings);
    let first = ask_checked(&infer, &Query::about([crop(1), crop(2), crop(1)], "Compare.")).await;
    let swapped = ask_checked(&infer, &Query::about([crop(2), crop(1)], "And now?")).await;
    assert_eq!((first.work.tiles, first.work.tiles_encoded), (3, 2));
    assert_eq!((swapped.work.tiles_encoded, swapped.work.prefilled_tokens), (0, swapped.work.prompt_tokens));
}

async fn resolution_and_budget_are_part_of_every_key(settings: InferSettings) {
    let infer = Infer::start(settings);
    let plain = |width, height| Picture::from(image::RgbImage::from_pixel(width, height, Rgb([9, 99, 199])));
    let mut thrifty = Query::about([plain(100, 100)], "?");
    thrifty.detail.image_tokens = Some(128);
    // All three are drawn as the same 256x256 view.
    for query in [Query::about([plain(100, 100)], "?"), Query::about([plain(200, 200)], "?"), thrifty] {
        assert_eq!(ask(&infer, &query).await.work.tiles_encoded, 1);
    }
}

async fn unloading_empties_every_cache(settings: InferSettings) {
    let infer = Infer::start(settings);
    let query = Query::about([crop(1)], "What is it?");
    let first = ask(&infer, &query).await;
    let held = |c: Counters| [c.answer_bytes, c.prefix_bytes, c.feature_bytes, c.attention_bytes];
    assert!(!held(infer.counters()).contains(&0));
    infer.unload().await;
    assert_eq!(held(infer.counters()), [0; 4]);
    assert_eq!(*infer.state().borrow(), ModelState::Unloaded);
    assert_eq!(ask(&infer, &query).await, first);
}

async fn caches_keep_to_their_budgets(mut settings: InferSettings) {
    let probe = Infer::start(settings.clone());
    let read = |seed| Request::new(Query::about([crop(seed)], "What is it?"), Origin::Watch);
    probe.complete(read(0)).finish().await.unwrap();
    let one = probe.counters();
    let room_for_three = |bytes: u64| (bytes * 7 / 2) as usize;
    let budgets = CacheBudgets {
        answers: room_for_three(one.answer_bytes),
        prefixes: room_for_three(one.prefix_bytes),
        features: room_for_three(one.feature_bytes),
    };
    settings.budgets = budgets;

    let infer = Infer::start(settings);
    for seed in 1..=8 {
        infer.complete(read(seed)).finish().await.unwrap();
        let now = infer.counters();
        assert!(
            now.answer_bytes as usize <= budgets.answers && now.prefix_bytes as usize <= budgets.prefixes
        );
        assert!(now.feature_bytes as usize <= budgets.features);
    }
    assert!(infer.cached(read(8)).is_some(), "the newest answer stays");
    assert_eq!(
        ask(&infer, &Query::about([crop(1)], "And now?")).await.work.tiles_encoded,
        1,
        "the oldest tile goes"
    );

    infer.reconfigure(InferSettings {
        budgets: CacheBudgets { answers: 0, prefixes: 0, features: 0 },
        ..infer.settings()
    });
    until(&infer, |now| now.answer_bytes + now.prefix_bytes + now.feature_bytes == 0).await;
    assert!(matches!(*infer.state().borrow(), ModelState::Ready { .. }));
}

#[tokio::test]
async fn a_small_change_in_a_large_frame_encodes_its_tile_and_the_thumbnail() {
    let infer = Infer::start(tiny("lfm2-plain", EngineKind::Llama));
    let frame = formula((1920, 1080), 1);
    let cold = ask(&infer, &Query::about([frame.clone()], "Describe.")).await.work;
    let mut changed = frame.image().clone();
    // In the seventh tile of eight.
    changed.put_pixel(1200, 800, Rgb([255, 0, 255]));
    let warm = ask_checked(&infer, &Query::about([changed.into()], "Describe.")).await.work;
    assert_eq!((cold.tiles_encoded, warm.tiles_encoded), (9, 2));
    assert!(warm.prefilled_tokens < cold.prefilled_tokens - 6 * 256);
}
