//! Seeded mixes of asks, cancellations, evictions and unloads, under budgets too small for them.

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::*;
use crate::testing::on_tiny_models;

on_tiny_models!(every_answer_equals_the_uncached_one);

/// Few enough parts that prompts often share a start, a picture or everything.
fn random_query(random: &mut StdRng) -> Query {
    let mut messages = Vec::new();
    if random.random_bool(0.3) {
        messages.push(Message::text(Role::System, "Be brief."));
    }
    for turn in 0..random.random_range(1..=3) {
        if turn > 0 {
            messages.push(Message::text(Role::Assistant, *["Yes.", "No."].choose(random).unwrap()));
        }
        let picture = random.random_bool(0.5).then(|| crop(random.random_range(0..3)));
        messages.extend(Query::about(picture, ["What?", "Why is that?"].choose(random).unwrap()).messages);
    }
    let mut query = of_length(Query::conversation(messages), *[3, 6].choose(random).unwrap());
    query.detail.image_tokens = Some(16);
    query
}

async fn every_answer_equals_the_uncached_one(settings: InferSettings) {
    let plain = Infer::start(InferSettings { no_cache: true, ..settings.clone() });
    let budgets = CacheBudgets { answers: 1000, prefixes: 96 << 10, features: 20 << 10 };
    let infer = Infer::start(InferSettings { budgets, context: 512, ..settings });
    let mut random = StdRng::seed_from_u64(4);
    for _ in 0..40 {
        let mut running = Vec::new();
        for _ in 0..random.random_range(1..=4) {
            let query = random_query(&mut random);
            let mut completing = infer.complete(Request::new(query.clone(), Origin::Ask));
            match random.random_range(0..20) {
                0 => infer.unload().await,
                1 | 2 => continue,
                3..=5 => {
                    completing.next().await;
                    continue;
                }
                _ => {}
            }
            running.push((query, completing));
        }
        for (query, completing) in running {
            let (answer, expected) = (completing.finish().await.unwrap(), ask(&plain, &query).await);
            assert_eq!((answer.thoughts, answer.text), (expected.thoughts, expected.text), "{query:?}");
        }
    }
    let counters = infer.counters();
    assert!(
        counters.tokens_restored > 0 && counters.tiles_reused > 0 && counters.cancelled > 0,
        "{counters:?}"
    );
    until(&infer, |counters| counters.queued == 0 && counters.attention_bytes <= counters.prefix_bytes).await;
    assert!(infer.counters().prefix_bytes as usize <= budgets.prefixes);
}
