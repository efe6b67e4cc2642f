//! The caches, tested by counts of work. Every shortcut must give the plain path's text.

mod batches;
mod caches;
mod conversations;
mod decoding;
mod pacing;
mod random;
mod real_weights;
mod scheduling;

use std::time::Duration;

use super::*;
use crate::{
    picture::Picture,
    spec::{Question, ServedBy},
    testing::formula,
    value::Kind,
};

impl Completing {
    pub async fn finish(mut self) -> Result<Completion, InferError> {
        loop {
            if let Progress::Done(result) = self.next().await {
                return result;
            }
        }
    }
}

const CROP: (u32, u32) = (120, 70);

fn crop(seed: u32) -> Picture {
    formula(CROP, seed)
}

/// A query whose answer has exactly this many tokens.
fn of_length(mut query: Query, tokens: u32) -> Query {
    query.decoding = Decoding { max_tokens: Some(tokens), min_tokens: tokens, ..query.decoding };
    query
}

fn typed(query: Query, kind: Kind) -> Query {
    Query { question: Some(Question::new("Go.", kind)), ..query }
}

fn uncached(query: &Query) -> Request {
    Request { no_cache: true, ..Request::new(query.clone(), Origin::Ask) }
}

async fn ask(infer: &Infer, query: &Query) -> Completion {
    infer.complete(Request::new(query.clone(), Origin::Ask)).finish().await.unwrap()
}

/// Answers with the caches, and checks the answer against one made without them.
async fn checked(infer: &Infer, request: Request) -> Completion {
    let plain = uncached(&request.query);
    let answer = infer.complete(request).finish().await.unwrap();
    let plain = infer.complete(plain).finish().await.unwrap();
    assert_eq!(
        (plain.work.prefilled_tokens, plain.work.tiles_encoded),
        (plain.work.prompt_tokens, plain.work.tiles)
    );
    assert_eq!((&answer.thoughts, &answer.text, answer.stop), (&plain.thoughts, &plain.text, plain.stop));
    answer
}

async fn ask_checked(infer: &Infer, query: &Query) -> Completion {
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
