//! The ladder, tested by counts of work. Every shortcut must give the plain path's text.

mod batches;
mod caches;
mod conversations;
mod decoding;
mod pacing;
mod random;
mod real_weights;
mod scheduling;
mod typed;

use std::time::Duration;

use super::*;
use crate::{picture::Picture, testing::formula};

const CROP: (u32, u32) = (120, 70);

fn crop(seed: u32) -> Picture {
    formula(CROP, seed)
}

/// A query whose answer has exactly this many tokens.
fn of_length(mut query: Query, tokens: u32) -> Query {
    query.decoding = Decoding { max_tokens: Some(tokens), min_tokens: tokens, ..query.decoding };
    query
}

fn uncached(query: &Query) -> Request {
    Request { no_cache: true, ..Request::new(query.clone(), Origin::Ask) }
}

async fn ask(infer: &Infer, query: &Query) -> Answer {
    infer.ask(Request::new(query.clone(), Origin::Ask)).finish().await.unwrap()
}

/// Answers with the caches, and checks the answer against one made without them.
async fn checked(infer: &Infer, request: Request) -> Answer {
    let plain = uncached(&request.query);
    let answer = infer.ask(request).finish().await.unwrap();
    let plain = infer.ask(plain).finish().await.unwrap();
    assert_eq!(
        (plain.work.prefilled_tokens, plain.work.tiles_encoded),
        (plain.work.prompt_tokens, plain.work.tiles)
    );
    assert_eq!((&answer.thoughts, &answer.text, answer.stop), (&plain.thoughts, &plain.text, plain.stop));
    answer
}

async fn ask_checked(infer: &Infer, query: &Query) -> Answer {
    checked(infer, Request::new(query.clone(), Origin::Ask)).await
}

async fn until(infer: &Infer, condition: impl Fn(Counters) -> bool) {
    let waiting = async {
        while !condition(infer.counters()) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), waiting).await.expect("the counters never got there");
}
