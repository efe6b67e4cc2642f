//! The bytes that an engine really holds, turn by turn.

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::*;
use crate::{
    infer::{Decoding, Request, flight::Flight},
    model::EngineKind,
    testing::{files, formula, on_tiny_models, tiny},
};

on_tiny_models!(attention_state_is_held_once_over_twenty_turns);

/// llama.cpp writes a position and its owners' ids beside each cell of a saved state.
const BOOKKEEPING_PER_TOKEN: usize = 32;
const BOOKKEEPING_PER_OWNER: usize = 4;

async fn attention_state_is_held_once_over_twenty_turns(settings: InferSettings) {
    let files = files(&settings);
    let mut runner = Runner::load(&files, &settings, Tally::default()).unwrap();
    let (token_bytes, recurrent_bytes) = (files.facts.attention_bytes_per_token, files.facts.recurrent_bytes);
    let empty = runner.engine.state_bytes();
    let mut messages = Vec::new();
    for turn in 0..20 {
        let picture = (turn % 5 == 0).then(|| formula((120, 70), turn));
        messages.extend(Query::about(picture, &format!("Question {turn}?")).messages);
        let decoding = Decoding { max_tokens: Some(40), min_tokens: 40, sampling: None };
        let request = Request::new(Query { decoding, ..Query::conversation(messages.clone()) }, Origin::Ask);
        let (reply, replied) = oneshot::channel();
        let submission =
            Submission { request, flight: Flight::new().0, cancel: CancellationToken::new(), reply };

        let before = runner.engine.state_bytes();
        let mut batch = Vec::new();
        assert!(runner.start(submission, &mut batch).unwrap().is_none());
        let restored = length(&batch[0].segments[..batch[0].prefilled]);
        let growth = runner.engine.state_bytes() - before;
        assert!(growth <= restored * BOOKKEEPING_PER_OWNER + 64, "a restore copied {growth} bytes");

        // A turn has too few steps to finish the answer, so this is in mid-generation.
        runner.take_turn(&mut batch).unwrap();
        assert!(batch[0].is_decoding());
        let tokens = (batch[0].work.prompt_tokens + batch[0].work.steps) as usize;
        let sequences = batch[0].segments.len();
        let held = runner.engine.state_bytes() - empty;
        let once = tokens * token_bytes;
        let overhead = match settings.model.engine {
            EngineKind::Llama => tokens * (BOOKKEEPING_PER_TOKEN + sequences * BOOKKEEPING_PER_OWNER),
            // Room to grow.
            _ => once / 8 + 64 * token_bytes,
        };
        assert!(
            held >= once && held <= once + overhead + sequences * recurrent_bytes + 1024,
            "{held} for {once}"
        );
        println!("turn {turn}: {tokens} tokens need {once} bytes; {sequences} sequences hold {held}");

        runner.take_turn(&mut batch).unwrap();
        assert!(runner.finish(batch.remove(0)).is_none());
        messages.push(Message::text(Role::Assistant, replied.await.unwrap().unwrap().unwrap().text));
    }
}

#[tokio::test]
async fn a_request_whose_sequence_cannot_be_forked_hears_the_engines_reason() {
    let settings = tiny("lfm2-plain", EngineKind::Llama);
    let mut runner = Runner::load(&files(&settings), &settings, Tally::default()).unwrap();
    while runner.engine.fork(None).is_ok() {}
    let (request, (reply, replied)) =
        (Request::new(Query::about([], "Hello?"), Origin::Ask), oneshot::channel());
    let submission = Submission { request, flight: Flight::new().0, cancel: CancellationToken::new(), reply };
    assert!(runner.start(submission, &mut Vec::new()).is_err());
    assert_eq!(replied.await, Ok(Some(Err(InferError::Engine("every sequence is in use".to_owned())))));
}
