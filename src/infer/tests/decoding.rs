//! Drafts, loops, thoughts and sampling.

use serde_json::{Map, json};

use super::*;
use crate::{
    model::EngineKind,
    testing::{on_tiny_models, smolvlm, tiny},
    value::Schema,
};

on_tiny_models!(
    a_wrong_draft_changes_nothing,
    drafts_work_under_a_grammar,
    sampling_follows_its_seed,
    the_pieces_add_up_to_the_answer
);

fn drafted(query: &Query, draft: &str) -> Request {
    Request { draft: Some(draft.to_owned()), ..Request::new(query.clone(), Origin::Watch) }
}

async fn a_wrong_draft_changes_nothing(settings: InferSettings) {
    let infer = Infer::start(settings);
    for seed in 0..6 {
        // A type turns thinking off, and there is no draft of thoughts.
        let query = typed(of_length(Query::about([crop(seed)], "Go."), 48), Kind::Text);
        let plain = infer.complete(uncached(&query)).finish().await.unwrap().text;
        let spoilt: String =
            plain.chars().enumerate().map(|(at, c)| if at % 11 == 10 { '#' } else { c }).collect();
        checked(&infer, drafted(&query, &spoilt)).await;
    }
    let counters = infer.counters();
    assert!(0 < counters.drafts_accepted && counters.drafts_accepted < counters.tokens_drafted);
}

async fn drafts_work_under_a_grammar(settings: InferSettings) {
    let infer = Infer::start(InferSettings { max_tokens: 256, ..settings });
    let flags: Map<_, _> = ('a'..='h').map(|name| (name.to_string(), json!({"type": "boolean"}))).collect();
    let required: Vec<_> = flags.keys().collect();
    let schema =
        json!({"type": "object", "properties": flags, "required": required, "additionalProperties": false});
    let query = typed(Query::about([crop(1)], "Go."), Kind::Json(Schema::new(&schema.to_string()).unwrap()));
    let plain = infer.complete(uncached(&query)).finish().await.unwrap();
    let right = checked(&infer, drafted(&query, &plain.text)).await;
    assert!(right.work.steps < plain.work.steps, "{right:?} {plain:?}");

    infer.unload().await;
    checked(&infer, drafted(&query, &plain.text.replace("true", "7").replacen("false", "true", 2))).await;
}

#[tokio::test]
async fn a_draft_that_holds_saves_steps_and_one_that_fails_is_given_up() {
    let infer = Infer::start(smolvlm());
    let story = |subject: &str| of_length(Query::about([], &format!("Tell me about {subject}.")), 64);
    let sea = infer.complete(uncached(&story("the sea"))).finish().await.unwrap();
    let repeated = infer.complete(drafted(&story("the sea"), &sea.text)).finish().await.unwrap();
    assert_eq!((&repeated.text, sea.work.steps), (&sea.text, 63));
    assert!(repeated.work.steps <= 4, "{} steps", repeated.work.steps);

    let before = infer.counters();
    infer.complete(drafted(&story("the sun"), &sea.text)).finish().await.unwrap();
    let wasted = |counters: Counters| counters.tokens_drafted - counters.drafts_accepted;
    assert!(wasted(infer.counters()) - wasted(before) <= 32);
}

#[tokio::test]
async fn an_answer_that_loops_stops_and_says_so() {
    let infer = Infer::start(smolvlm());
    let mut query = Query::about([], &format!("Repeat this exactly: {}", "la di ".repeat(150)));
    query.decoding.max_tokens = Some(250);
    let answer = ask(&infer, &query).await;
    assert_eq!(answer.stop, Stop::Loop, "{}", answer.text);
    assert!(answer.work.answer_tokens < 100);
}

async fn sampling_follows_its_seed(settings: InferSettings) {
    let infer = Infer::start(settings);
    let mut answers = Vec::new();
    for seed in [1, 2] {
        let mut query = of_length(Query::about([], "Go."), 16);
        query.decoding.sampling =
            Some(Sampling { temperature: 2.0, min_p: 0.01, repetition_penalty: 1.1, seed });
        let answer = ask_checked(&infer, &query).await;
        answers.push((answer.thoughts, answer.text));
    }
    assert_ne!(answers[0], answers[1]);
}

async fn the_pieces_add_up_to_the_answer(settings: InferSettings) {
    let infer = Infer::start(settings);
    let mut completing =
        infer.complete(Request::new(of_length(Query::about([crop(1)], "Go."), 80), Origin::Ask));
    let (mut thoughts, mut text) = (String::new(), String::new());
    assert!(matches!(completing.next().await, Progress::Started));
    let answer = loop {
        match completing.next().await {
            Progress::Started => panic!("started twice"),
            Progress::Thought(more) => thoughts += &more,
            Progress::Text(more) => text += &more,
            Progress::Done(answer) => break answer.unwrap(),
        }
    };
    assert!(thoughts.len() + text.len() > 0);
    assert_eq!((thoughts, text, answer.stop), (answer.thoughts, answer.text, Stop::Length));
}

#[tokio::test]
async fn thoughts_stay_out_of_the_answer_and_out_of_a_value() {
    let infer = Infer::start(tiny("qwen35", EngineKind::Llama));
    let query = of_length(Query::about([crop(1)], "Go."), 8);
    let free = ask(&infer, &query).await;
    assert!(!free.thoughts.is_empty() && free.text.is_empty());
    let typed = ask(&infer, &typed(query, Kind::Text)).await;
    assert!(typed.thoughts.is_empty() && !typed.text.is_empty());
}
