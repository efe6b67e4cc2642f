//! A GPU's batch limits: requests that run together, and passes that take in several segments.

use futures::future::join_all;

use super::*;
use crate::{engine::BatchLimits, testing::on_tiny_models};

on_tiny_models!(crops_of_any_shape_are_read_together, only_long_stretches_leave_checkpoints);

fn as_on_a_gpu(settings: InferSettings) -> Infer {
    Infer::start(InferSettings { batch_limits: Some(BatchLimits::GPU), ..settings })
}

async fn crops_of_any_shape_are_read_together(settings: InferSettings) {
    let (alone, together) = (Infer::start(settings.clone()), as_on_a_gpu(settings));
    let query =
        |seed| Query::about([formula((120 + 9 * seed, 70), seed)], &"What? ".repeat(1 + seed as usize % 3));
    let queries: Vec<_> = (0..16).map(|seed| of_length(query(seed), 3)).collect();
    // They all arrive while the model loads.
    let answers = join_all(queries.iter().map(|query| ask(&together, query))).await;
    let counters = together.counters();
    assert_eq!((counters.tiles_encoded, counters.steps, counters.prefix_bytes), (16, 32, 0));
    // One run of the tower, one prefill and two steps.
    assert_eq!(counters.passes, 4);

    let mut equal = 0;
    for (query, answer) in queries.iter().zip(answers) {
        equal += usize::from(ask(&alone, query).await.text == answer.text);
    }
    assert!(equal >= 15, "only a near tie may change an answer, and {equal} of 16 are equal");
}

async fn only_long_stretches_leave_checkpoints(settings: InferSettings) {
    let infer = as_on_a_gpu(settings);
    let about = |seeds: &[u32], question| Query::about(seeds.iter().map(|&seed| crop(seed)), question);
    ask_checked(&infer, &about(&[1], "What?")).await;
    let short = ask_checked(&infer, &about(&[1], "Why?")).await.work;
    assert_eq!((short.prefilled_tokens, short.tiles_encoded), (short.prompt_tokens, 0));

    ask_checked(&infer, &about(&[1, 2, 3, 4, 5], "What?")).await;
    let long = ask_checked(&infer, &about(&[1, 2, 3, 4, 6], "What?")).await.work;
    assert_eq!(long.tiles_encoded, 1);
    assert!(long.prompt_tokens - long.prefilled_tokens >= BatchLimits::GPU.pass_tokens as u32);
}
