//! Replies that hold no answer, and those that hold it in an odd place.

use glanced::proto::{ServedBy, model::State};
use serde_json::{Value, json};
use tokio::join;
use tonic::Code;

use super::{mock::Mock, *};

/// Asks, and has the server send this one delta.
async fn exchange(
    (daemon, server): (&Daemon, &mut Mock),
    request: proto::AskRequest,
    delta: Value,
    finish: &str,
) -> Result<proto::Answer, tonic::Status> {
    let serve =
        async { drop(server.call().await.stream().choice(json!({"delta": delta, "finish_reason": finish}))) };
    join!(daemon.ask(request), serve).0
}

#[tokio::test]
async fn a_reply_with_no_answer_fails_by_name_and_is_not_cached() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "").await;
    let schema = json!({"properties": {"hp": {"type": "integer"}}}).to_string();
    let hud = typed(1, proto::ValueType { schema, ..of_kind(Kind::Json) });
    let clock = typed(1, proto::ValueType { pattern: r"\d+:\d\d".into(), ..of_kind(Kind::Text) });
    let choices = vec!["passed".into(), "failed".into()];
    let build = typed(1, proto::ValueType { choices, ..of_kind(Kind::Choice) });
    let [flag, number, text] = [Kind::Boolean, Kind::Integer, Kind::Text].map(|kind| typed(1, of_kind(kind)));

    let mut cases = Vec::new();
    for request in [&about(1), &text, &flag, &number, &clock, &hud] {
        cases.extend(
            [
                (json!({"content": " "}), "stop", "no text"),
                (json!({"reasoning": "Let me see"}), "stop", "no text"),
                (json!({"reasoning": "Let me see"}), "length", "max_tokens"),
                (json!({"refusal": "I cannot help."}), "stop", "refused: I cannot help."),
                (json!({"content": "No"}), "content_filter", "content filter"),
            ]
            .map(|case| (request.clone(), case)),
        );
    }
    for (request, content, cause) in [
        (&flag, r#"{"value": tru"#, "JSON is broken"),
        (&flag, r#"{"value": 1}"#, "does not fit"),
        (&flag, r#"{"recording": true, "why": "red dot"}"#, "does not fit"),
        (&flag, "I cannot see the image.", "no value of the type"),
        (&build, "not passed", "no value of the type"),
        (&build, r#"{"value": "not passed"}"#, "no value of the type"),
        (&number, r#"{"value": 12"#, "JSON is broken"),
        (&number, r#"{"value": [12]}"#, "does not fit"),
        (&number, r#"{"value": "unreadable"}"#, "does not fit"),
        (&number, r#"{"error": 404}"#, "does not fit"),
        (&number, "I cannot see the image.", "neither JSON nor"),
        (&clock, "I cannot see the image.", "neither JSON nor"),
        (&hud, "I cannot see the image.", "neither JSON nor"),
        (&hud, "[87]", "does not fit"),
        (&hud, r#"{"error": "no image"}"#, "does not fit"),
    ] {
        cases.push((request.clone(), (json!({"content": content}), "stop", cause)));
    }
    for (request, (delta, finish, cause)) in cases {
        assert_refused(exchange((&daemon, &mut server), request, delta, finish).await, Code::Internal, cause);
    }
    let counters = daemon.counters().await;
    assert_eq!((counters.answer_bytes, counters.retries), (0, 0));
    assert_eq!(daemon.status().await.model.unwrap().state(), State::Ready);

    let nothing = json!({"content": r#"{"value": null}"#});
    let answer = exchange((&daemon, &mut server), number.clone(), nothing, "stop").await.unwrap();
    assert_eq!(value(&answer), Value::Null);
    assert_eq!(daemon.ask(number).await.unwrap().served_by(), ServedBy::Cache);
}

#[tokio::test]
async fn a_doubtful_answer_is_cached_only_once_it_has_had_its_second_look() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "").await;
    let doubt = async {
        loop {
            server.call().await.stream().token("{\"value\":", 1.0).token("68", 0.7).token("}", 1.0).finish();
        }
    };
    // The first crop spends the credit, and it takes three more readings to earn another second look.
    let ask = async {
        let mut seen = Vec::new();
        for seed in [1, 1, 2, 2, 2, 2] {
            let answer = daemon.ask(typed(seed, of_kind(Kind::Integer))).await.unwrap();
            seen.push((answer.served_by() == ServedBy::Cache, daemon.counters().await.second_looks));
        }
        seen
    };
    let seen = tokio::select! {
        seen = ask => seen,
        () = doubt => unreachable!(),
    };
    assert_eq!(seen, [(false, 1), (true, 1), (false, 1), (false, 2), (true, 2), (true, 2)]);
}

/// Ollama reports an error in mid-answer as a chunk with nothing in it, and then ends the stream.
#[tokio::test]
async fn a_stream_that_ends_on_an_empty_chunk_is_no_answer() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "retries = 0").await;
    let flag = typed(1, of_kind(Kind::Boolean));
    let outcome = exchange((&daemon, &mut server), flag, json!({"content": ""}), "").await;
    assert_refused(outcome, Code::Unavailable, "no whole answer");
}

#[tokio::test]
async fn a_value_is_found_in_place_of_the_thoughts_or_after_thoughts_with_no_opening_tag() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "").await;
    let deltas = [
        json!({"content": "", "reasoning_content": r#"{"value": 87}"#}),
        json!({"content": "Is it {\"value\": 37}? No.\n</think>\n\n{\"value\": 87}"}),
        json!({"content": "It may be 37.</think>87"}),
    ];
    for (seed, delta) in (0..).zip(deltas) {
        let answer =
            exchange((&daemon, &mut server), typed(seed, of_kind(Kind::Integer)), delta, "stop").await;
        assert_eq!(value(&answer.unwrap()), 87);
    }
}

#[tokio::test]
async fn thoughts_that_were_streamed_as_text_fail_once_and_are_then_held_back() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "").await;
    let mut ask = async || {
        let serve = async {
            server.call().await.stream().say("Let me see.").say("</think>").say(" Stripes").finish()
        };
        join!(daemon.ask(about(1)), serve).0
    };
    assert_refused(ask().await, Code::Internal, "reasoning parser");
    let answer = ask().await.unwrap();
    assert_eq!((answer.thoughts.as_str(), answer.text.as_str()), ("Let me see.", "Stripes"));
}
