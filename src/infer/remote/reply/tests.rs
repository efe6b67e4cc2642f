use crate::spec::Question;
use serde_json::json;

use super::*;
use crate::value::{Kind, Numeric, Pattern, Schema};

const INTEGER: Kind = Kind::Integer(Numeric { min: None, max: None, decimal: None });

/// A token, its probability, and its rivals'.
type Step<'a> = (&'a str, f32, &'a [(&'a str, f32)]);

fn add(reply: &mut Reply, choice: Value) {
    assert!(reply.add(json!({"choices": [choice]}).to_string().as_bytes()).is_ok());
}

fn answer(kind: Option<Kind>, steps: &[Step<'_>], finish: &str) -> Completion {
    let mut reply = Reply::default();
    for (token, probability, rivals) in steps {
        let rivals: Vec<_> =
            rivals.iter().map(|(token, p)| json!({"token": token, "logprob": p.ln()})).collect();
        let logprobs =
            json!({"content": [{"token": token, "logprob": probability.ln(), "top_logprobs": rivals}]});
        add(&mut reply, json!({"delta": {"content": token}, "logprobs": logprobs}));
    }
    add(&mut reply, json!({"delta": {}, "finish_reason": finish}));
    reply
        .into_completion(&Query {
            question: kind.map(|kind| Question::new("What is shown?", kind)),
            ..Query::about([], "What is shown?")
        })
        .ok()
        .expect("a usable reply")
}

fn value(kind: &Kind, written: &str) -> Value {
    kind.parse(&answer(Some(kind.clone()), &[(written, 1.0, &[])], "stop").text)
}

#[test]
fn a_value_is_found_whether_or_not_the_server_kept_to_the_schema() {
    let clock = Kind::Pattern(Pattern::new(r"\d+[:.]\d\d").unwrap());
    let choice = Kind::Choice(vec!["on".into(), "off".into()]);
    let number = Kind::Number(Numeric::default());
    for (kind, written, expected) in [
        (&INTEGER, r#"{"value": -87}"#, json!(-87)),
        (&INTEGER, r#"{"value": 9007199254740993}"#, json!(9007199254740993_i64)),
        (&INTEGER, r#"{"value": null}"#, json!(null)),
        (&INTEGER, r#"{"value": "1,250"}"#, json!(1250)),
        (&INTEGER, "Here is 1 answer:\n```json\n{\"p2\": 87}\n```", json!(87)),
        (&INTEGER, "None.", json!(null)),
        (&INTEGER, r#"{"value": "007"}"#, json!(7)),
        (&INTEGER, "It is 87.", json!(87)),
        (&INTEGER, "1,250", json!(1250)),
        (&number, r#"{"value": 2.5e-7}"#, json!(2.5e-7)),
        (&Kind::Boolean, r#"{"value": true}"#, json!(true)),
        (&Kind::Boolean, r#"{"value": false, "why": "yes, it is off"}"#, json!(false)),
        (&Kind::Boolean, "Yes.", json!(true)),
        (&choice, r#"{"value": "off"}"#, json!("off")),
        (&choice, r#"{"value": null}"#, json!(null)),
        (&clock, r#"{"value": "12:05"}"#, json!("12:05")),
        (&clock, "```\n\"12:05\"\n```", json!("12:05")),
        (&clock, "12:05", json!("12:05")),
        (&clock, "1.50", json!("1.50")),
        (&clock, r#"{"value": "noon"}"#, json!(null)),
    ] {
        assert_eq!(value(kind, written), expected, "{written}");
    }
}

#[test]
fn json_has_the_fields_and_types_of_its_schema_whatever_was_written() {
    let kind = |schema: Value| Kind::Json(Schema::new(&schema.to_string()).unwrap());
    let hud =
        kind(json!({"properties": {"hp": {"type": "integer", "maximum": 100}, "gun": {"enum": ["bow"]}}}));
    let list = kind(json!({"type": "array", "items": {"type": "integer"}}));
    for (kind, written, expected) in [
        (&hud, r#"{"hp": 87, "gun": "bow"}"#, json!({"hp": 87, "gun": "bow"})),
        (&hud, r#"{"hp": 870, "gun": "axe"}"#, json!({"hp": null, "gun": null})),
        (&hud, "```json\n{\"hp\": \"full\", \"more\": 1}\n```", json!({"hp": null, "gun": null})),
        (&hud, "null", json!(null)),
        (&list, r#"{"value": [1, 2]}"#, json!([1, 2])),
        (&list, r#"[1, "2"]"#, json!([1, null])),
    ] {
        assert_eq!(value(kind, written), expected, "{written}");
    }
}

#[test]
fn only_a_closed_value_outlives_the_limit_on_tokens() {
    let stop = |written| answer(Some(INTEGER), &[(written, 1.0, &[])], "length").stop;
    assert_eq!(
        [r#"{"value": 12"#, "12", "{\"value\": 12}\n\n"].map(stop),
        [Stop::Length, Stop::Length, Stop::End]
    );
}

#[test]
fn confidence_counts_doubt_about_the_value_and_none_about_its_form() {
    let confidence = |steps: &[Step<'_>]| {
        let forced: [Step<'_>; 3] = [("{\"", 0.001, &[]), ("value", 0.01, &[]), ("\":", 0.5, &[])];
        (answer(Some(INTEGER), &[&forced, steps].concat(), "stop").confidence.unwrap() * 100.0).round()
    };
    let (space, close): (Step<'_>, Step<'_>) = ((" ", 1.0, &[]), ("}", 0.2, &[(",", 0.8)]));
    assert_eq!(confidence(&[space, ("8", 0.9, &[]), ("7", 0.7, &[("1", 0.3)]), close]), 70.0);
    assert_eq!(confidence(&[(" 87", 0.3, &[(" \"", 0.6), ("87", 0.1)]), close]), 100.0);
    assert_eq!(confidence(&[(" ", 0.6, &[(" null", 0.4)]), ("8", 1.0, &[]), close]), 60.0);
    assert_eq!(confidence(&[space, ("0", 1.0, &[]), ("}", 0.1, &[("0", 0.9)])]), 10.0);
}

#[test]
fn the_confidence_of_prose_is_a_mean_that_leaves_out_thoughts() {
    let steps: [Step<'_>; 5] = [
        ("<think>", 0.1, &[]),
        ("hm", 0.1, &[]),
        ("</think>", 0.1, &[]),
        (" A", 0.25, &[]),
        (" cat", 1.0, &[]),
    ];
    let answer = answer(None, &steps, "stop");
    assert_eq!((answer.thoughts.as_str(), answer.text.as_str()), ("hm", "A cat"));
    assert!((answer.confidence.unwrap() - 0.5).abs() < 1e-6);
}

#[test]
fn what_was_streamed_is_never_taken_back() {
    for content in [" <think> a <b </think>\n\né x ", "<thin air", "<", "<think>unfinished"] {
        let (mut reply, mut last) = (Reply::default(), (String::new(), String::new()));
        let letters = content.chars().map(|letter| json!({"delta": {"content": letter}}));
        for choice in letters.chain([json!({"finish_reason": "stop"})]) {
            add(&mut reply, choice);
            let (thoughts, text) = reply.so_far();
            assert!(thoughts.starts_with(&last.0) && text.starts_with(&last.1), "{content}");
            last = (thoughts.to_owned(), text.to_owned());
        }
        assert!(
            last.1.ends_with(content.trim().chars().last().unwrap()) || last.0 == "unfinished",
            "{last:?}"
        );
    }
}
