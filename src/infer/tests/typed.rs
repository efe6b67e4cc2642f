//! Typed answers. A random model knows nothing, so whatever is well formed here is the grammar's work.

use image::{Rgb, RgbImage};
use serde_json::json;

use super::*;
use crate::{
    draw,
    picture::Filter,
    testing::{on_tiny_models, smolvlm},
    value::{Bounds, Finite, Kind, Pattern, Schema, Value},
};

on_tiny_models!(
    every_answer_has_its_type,
    forced_tokens_cost_no_step,
    drafts_work_under_a_grammar,
    a_value_that_is_cut_short_is_null,
);

/// About a scene, which gets no second look.
fn typed(kind: Kind, seed: u32) -> Query {
    let decoding = Decoding { max_tokens: Some(200), ..Decoding::default() };
    Query {
        kind: Some(kind),
        min_confidence: Finite::new(0.0),
        decoding,
        ..Query::about([crop(seed).resize((64, 208), Filter::Bilinear)], "Read it.")
    }
}

fn schema(fields: Value) -> Kind {
    Kind::Json(Schema::new(&json!({"properties": fields}).to_string()).unwrap())
}

async fn every_answer_has_its_type(settings: InferSettings) {
    let infer = Infer::start(settings);
    let kinds = [
        (Kind::Integer(Bounds::default()), r"[-+−$€£¥.]*\d[\d.,:' ]*"),
        (Kind::Boolean, "yes|no|true|false"),
        (Kind::Choice(["RAD", "GRAD", "a/b (é)"].map(String::from).into()), r"g?rad|a/b \(é\)"),
        (Kind::Pattern(Pattern::new(r"^\d\d:\d\d$").unwrap()), r"\d\d:\d\d"),
        (schema(json!({"on": {"type": "boolean"}, "n": {"enum": [1]}})), r#"\{"on": \w+, "n": (1|null)\}"#),
    ];
    for (kind, form) in kinds {
        let form = regex::Regex::new(&format!("(?i)^(?:{form}|none)$")).unwrap();
        for seed in 0..4 {
            let mut query = typed(kind.clone(), 0);
            query.decoding.sampling =
                Some(Sampling { temperature: 9.0, min_p: 0.0, repetition_penalty: 1.0, seed });
            let answer = ask(&infer, &query).await;
            assert!(form.is_match(&answer.text) && answer.stop == Stop::End, "{answer:?}");
            assert_eq!(answer.value, kind.parse(&answer.text));
            assert!((0.0..=1.0).contains(&answer.confidence.unwrap()), "{answer:?}");
        }
    }
}

async fn forced_tokens_cost_no_step(settings: InferSettings) {
    let infer = Infer::start(settings);
    let name = "a_name_that_takes_many_tokens_to_write";
    let answer = ask(&infer, &typed(schema(json!({name: {"type": "boolean"}})), 1)).await;
    let forced = infer.counters().tokens_forced as u32;
    assert!(answer.value[name].is_boolean() && forced >= 10, "{answer:?}");
    // The prefill gives the first token, and the end needs no step.
    assert_eq!(answer.work.steps, answer.work.answer_tokens - forced - 1);
}

async fn drafts_work_under_a_grammar(settings: InferSettings) {
    let infer = Infer::start(settings);
    let flag = json!({"type": "boolean"});
    let kind = schema(('a'..='h').map(|name| (name.to_string(), flag.clone())).collect());
    let query = typed(kind, 1);
    let plain = infer.ask(uncached(&query)).finish().await.unwrap();
    let drafted =
        |query: &Query, draft| Request { draft: Some(draft), ..Request::new(query.clone(), Origin::Watch) };
    let right = checked(&infer, drafted(&query, plain.text.clone())).await;
    assert!(right.work.steps < plain.work.steps, "{right:?} {plain:?}");

    infer.unload().await;
    checked(&infer, drafted(&query, plain.text.replace("true", "7").replacen("false", "true", 2))).await;
}

async fn a_value_that_is_cut_short_is_null(settings: InferSettings) {
    let infer = Infer::start(settings);
    for kind in [Kind::Integer(Bounds::default()), schema(json!({"a": {}}))] {
        let answer = ask(&infer, &of_length(typed(kind, 1), 1)).await;
        assert_eq!((answer.stop, answer.value, answer.work.answer_tokens), (Stop::Length, Value::Null, 1));
    }
}

#[tokio::test]
async fn a_real_model_reads_what_is_there_and_no_more() {
    let infer = Infer::start(InferSettings { max_tokens: 48, ..smolvlm() });
    let written = |text| {
        let mut image = RgbImage::from_fn(260, 30, |x, y| Rgb([20, 30 + y as u8, 60 + (x / 8) as u8]));
        draw::text(&mut image, text, (6, 4), 22, [255; 3]);
        Picture::from(image)
    };
    let number = |max| Kind::Integer(Bounds { min: None, max: Finite::new(max) });
    let (what_number, what_text) = ("What number is shown?", "What does it say?");
    let cases = [
        ("Fuel 1,250", number(2000.0), what_number, json!(1250)),
        ("Fuel 1,250", number(999.0), what_number, json!(null)),
        ("Fuel 1,250", Kind::Text, what_text, json!("Fuel 1,250")),
        ("Fuel 1,250", Kind::Pattern(Pattern::new(r"\d,\d+").unwrap()), what_number, json!("1,250")),
        ("Fuel 1,250", schema(json!({"fuel": {"type": "integer"}})), "How much fuel?", json!({"fuel": 1250})),
        ("You found a secret", Kind::Text, what_text, json!("You found a secret")),
        ("", number(2000.0), what_number, json!(null)),
        ("", Kind::Text, what_text, json!(null)),
    ];
    let mut answers = Vec::new();
    for (text, kind, question, _) in cases.clone() {
        answers
            .push(ask(&infer, &Query { kind: Some(kind), ..Query::about([written(text)], question) }).await);
    }
    let values: Vec<_> = answers.iter().map(|answer| answer.value.clone()).collect();
    assert_eq!(values, cases.map(|case| case.3), "{answers:?}");
}
