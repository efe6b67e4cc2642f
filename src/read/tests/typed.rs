//! Typed answers. A random model knows nothing, so whatever is well formed here is the grammar's work.

use super::*;
use crate::{
    draw,
    infer::{Decoding, InferSettings, Sampling},
    picture::{Filter, Picture},
    testing::{formula, on_tiny_models, smolvlm},
    value::{Finite, Pattern, Schema},
};

on_tiny_models!(every_answer_has_its_type, forced_tokens_cost_no_step, a_value_that_is_cut_short_is_null);

/// A question about a scene, which gets no second look.
fn typed(kind: Kind, seed: u32) -> Query {
    let question = Question::new("Read it.", kind).with_min_confidence(Some(0.0)).unwrap();
    Query {
        decoding: Decoding { max_tokens: Some(200), ..Decoding::default() },
        ..Query::typed([formula((120, 70), seed).resize((64, 208), Filter::Bilinear)], question)
    }
}

async fn ask(infer: &Infer, query: &Query) -> Answer {
    Reader::new(infer.clone(), &OcrChoice::Off)
        .answer(Request::new(query.clone(), Origin::Ask))
        .await
        .unwrap()
}

fn schema(fields: Value) -> Kind {
    Kind::Json(Schema::new(&json!({"properties": fields}).to_string()).unwrap())
}

async fn every_answer_has_its_type(settings: InferSettings) {
    let infer = Infer::start(settings);
    let kinds = [
        (Kind::Integer(Numeric::default()), r"[-+−–—$€£¥. ]*\d[\d.,:' 万亿]*[a-z]*"),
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

async fn a_value_that_is_cut_short_is_null(settings: InferSettings) {
    let infer = Infer::start(settings);
    for kind in [Kind::Integer(Numeric::default()), schema(json!({"a": {}}))] {
        let decoding = Decoding { max_tokens: Some(1), min_tokens: 1, sampling: None };
        let answer = ask(&infer, &Query { decoding, ..typed(kind, 1) }).await;
        assert_eq!((answer.stop, answer.value, answer.work.answer_tokens), (Stop::Length, Value::Null, 1));
    }
}

#[tokio::test]
async fn a_real_model_reads_what_is_there_and_no_more() {
    let reader = Reader::new(Infer::start(InferSettings { max_tokens: 48, ..smolvlm() }), &OcrChoice::Off);
    let written = |text| {
        let mut image = RgbImage::from_fn(260, 30, |x, y| Rgb([20, 30 + y as u8, 60 + (x / 8) as u8]));
        draw::text(&mut image, text, (6, 4), 22, [255; 3]);
        Picture::from(image)
    };
    let number = |max| Kind::Integer(Numeric { min: None, max: Finite::new(max), decimal: None });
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
        let query = Query::typed([written(text)], Question::new(question, kind));
        answers.push(reader.answer(Request::new(query, Origin::Ask)).await.unwrap());
    }
    let values: Vec<_> = answers.iter().map(|answer| answer.value.clone()).collect();
    assert_eq!(values, cases.map(|case| case.3), "{answers:?}");
}
