//! The requests that are sent to the server, and how a valid reply is interpreted.

use axum::Json;
use futures::future::join_all;
use glanced::proto::{ServedBy, ask_response};
use serde_json::{Value, json};
use tokio::join;

use super::{mock::Mock, *};

#[tokio::test]
async fn a_question_goes_as_it_is_and_its_answer_streams_and_is_cached() {
    let (mut server, home) = (Mock::start().await, Home::new().with_env("GLANCED_API_KEY", KEY));
    let daemon = daemon(&home, &server.url, "extra = { reasoning_effort = 'none' }").await;
    assert!(server.is_idle());

    let mut responses = daemon.client.clone().ask(about(1)).await.unwrap().into_inner();
    let mut next =
        async || patiently("a response", responses.message()).await.unwrap().unwrap().kind.unwrap();
    let mut call = server.call().await;
    assert_eq!(
        (call.picture(), &call.headers["authorization"]),
        (picture(1), &format!("Bearer {KEY}").parse().unwrap())
    );
    call.body["messages"][0]["content"][0]["image_url"]["url"] = "…".into();
    let content =
        json!([{"type": "image_url", "image_url": {"url": "…"}}, {"type": "text", "text": "What is shown?"}]);
    let expected = json!({
        "model": MODEL, "messages": [{"role": "user", "content": content}], "max_tokens": 256, "temperature": 0,
        "stream": true, "stream_options": {"include_usage": true}, "logprobs": true, "top_logprobs": 5,
        "repetition_penalty": 1.0, "repeat_penalty": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0,
        "reasoning_effort": "none",
    });
    assert_eq!(call.body, expected);

    let stream = call.stream().choice(json!({"delta": {"reasoning_content": "Let"}}));
    assert_eq!(next().await, ask_response::Kind::Thought("Let".into()));
    let stream = stream.choice(json!({"delta": {"reasoning": " me see"}}));
    assert_eq!(next().await, ask_response::Kind::Thought(" me see".into()));
    let stream = stream.say("\n\nStripes");
    assert_eq!(next().await, ask_response::Kind::Text("Stripes".into()));
    stream.finish();
    let ask_response::Kind::Answer(answer) = next().await else { panic!("no answer") };
    let work = answer.work.unwrap();
    assert_eq!((work.prompt_tokens, work.prefilled_tokens, work.answer_tokens, work.tiles), (100, 70, 7, 1));
    assert_eq!((answer.confidence, answer.thoughts.as_str()), (None, "Let me see"));

    let again = daemon.ask(about(1)).await.unwrap();
    assert_eq!((again.served_by(), again.text.as_str()), (ServedBy::Cache, "Stripes"));
    daemon.unload().await;
    let whole = json!({"choices": [{"message": {"content": "Bars"}, "finish_reason": "stop"}]});
    let (anew, ()) = join!(daemon.ask(about(1)), async { server.call().await.respond(Json(whole)) });
    assert_eq!(anew.unwrap().text, "Bars");
}

#[tokio::test]
async fn each_type_but_text_has_a_schema_with_an_object_at_the_top_and_no_bounds() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "").await;
    let or_null = |schema| json!({"anyOf": [schema, {"type": "null"}]});
    let object = |name: &str, field| json!({"type": "object", "properties": {name: field}, "required": [name], "additionalProperties": false});
    let wrapped = |schema| object("value", or_null(schema));
    let numeral = json!({"type": "string", "pattern": "^[-+]?[$]?[.]?[0-9][0-9.,: ]{0,39}[A-Za-z]{0,8}$"});
    let number = |name| object("value", json!({"anyOf": [{"type": name}, numeral, {"type": "null"}]}));
    let percent = proto::ValueType { max: Some(100.0), ..of_kind(Kind::Integer) };
    let choice = proto::ValueType { choices: vec!["on".into(), "off".into()], ..of_kind(Kind::Choice) };
    let clock = proto::ValueType { pattern: r"\d+:\d\d".into(), ..of_kind(Kind::Text) };
    let json = |schema: Value| proto::ValueType { schema: schema.to_string(), ..of_kind(Kind::Json) };
    let hud = json(json!({"properties": {"hp": {"type": "integer", "maximum": 100}}}));
    let list = json!({"type": "array", "items": {"type": "string"}});
    let (integer, pattern) =
        (json!({"type": "integer"}), json!({"type": "string", "pattern": "^([0-9]+:[0-9][0-9])$"}));
    let cases = [
        (of_kind(Kind::Text), json!(null), "Stripes", json!("Stripes")),
        (percent.clone(), number("integer"), r#"{"value": 87}"#, json!(87)),
        (percent, number("integer"), r#"{"value": 870}"#, json!(null)),
        (of_kind(Kind::Number), number("number"), r#"{"value": null}"#, json!(null)),
        (
            of_kind(Kind::Boolean),
            object("value", json!({"type": "boolean"})),
            r#"{"value": true}"#,
            json!(true),
        ),
        (
            choice,
            wrapped(json!({"type": "string", "enum": ["on", "off"]})),
            r#"{"value": "off"}"#,
            json!("off"),
        ),
        (clock, wrapped(pattern), r#"{"value": "1:05"}"#, json!("1:05")),
        (hud, object("hp", or_null(integer)), r#"{"hp": 87}"#, json!({"hp": 87})),
        (json(list.clone()), wrapped(list), r#"{"value": ["a"]}"#, json!(["a"])),
    ];
    for (seed, (wanted, schema, reply, expected)) in (0..).zip(cases) {
        let serve = async {
            let call = server.call().await;
            assert_eq!(call.body["response_format"]["json_schema"]["schema"], schema);
            assert!(!call.headers.contains_key("authorization"));
            assert_eq!(call.body["chat_template_kwargs"]["enable_thinking"], false);
            assert_eq!(call.body["reasoning_effort"], "none");
            call.answer(reply);
        };
        let (answer, ()) = join!(daemon.ask(typed(seed, wanted)), serve);
        assert_eq!(value(&answer.unwrap()), expected, "{reply}");
    }
    assert_eq!(daemon.counters().await.second_looks, 0);
}

#[tokio::test]
async fn a_doubtful_value_gets_a_second_look_at_another_size() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "").await;
    let serve = async {
        let mut sizes = Vec::new();
        for (digits, probability) in [("681", 0.5), ("68", 0.9)] {
            let call = server.call().await;
            sizes.push(call.picture().dimensions());
            call.stream().token("{\"value\":", 0.01).token(digits, probability).token("}", 1.0).finish();
        }
        assert_ne!(sizes[0], sizes[1]);
    };
    let answer = join!(daemon.ask(typed(1, of_kind(Kind::Integer))), serve).0.unwrap();
    assert_eq!((value(&answer), answer.text.as_str()), (json!(68), "68"));
    assert!((answer.confidence.unwrap() - 0.9).abs() < 1e-4);
}

#[tokio::test]
async fn a_server_that_refuses_probabilities_is_not_asked_for_them_again() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "retries = 0").await;
    let serve = async {
        server.call().await.fail(400, "`logprobs` is not supported with this model");
        for _ in 0..2 {
            let call = server.call().await;
            assert_eq!((call.body.get("logprobs"), call.body.get("top_logprobs")), (None, None));
            call.answer("Stripes");
        }
    };
    let ask =
        async { [daemon.ask(about(1)).await, daemon.ask(about(2)).await].map(|it| it.unwrap().confidence) };
    assert_eq!(join!(ask, serve).0, [None, None]);
}

#[tokio::test]
async fn a_strict_server_is_spared_the_fields_that_it_names_but_not_a_penalty_that_the_user_set() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "retries = 0\nextra = { presence_penalty = 1.5 }").await;
    let serve = async {
        let mut call = server.call().await;
        for (field, complaint) in [
            ("repeat_penalty", "Unrecognized request arguments supplied: repeat_penalty, repetition_penalty"),
            ("repetition_penalty", "Unrecognized request argument supplied: repetition_penalty"),
            ("reasoning_effort", "invalid think value: \"none\""),
        ] {
            call.fail(400, complaint);
            call = server.call().await;
            assert_eq!(call.body.get(field), None);
        }
        call.fail(400, "presence_penalty is not supported");
    };
    let outcome = join!(daemon.ask(typed(1, of_kind(Kind::Integer))), serve).0;
    assert_refused(outcome, tonic::Code::InvalidArgument, "presence_penalty");
}

#[tokio::test]
async fn no_more_than_in_flight_are_sent_and_a_client_that_leaves_frees_its_place() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let daemon = daemon(&home, &server.url, "in_flight = 2").await;
    let mut leaving = Vec::new();
    for seed in [1, 2] {
        leaving.push(daemon.client.clone().ask(about(seed)).await.unwrap());
    }
    let (silent, talking) = (server.call().await, server.call().await.stream().say("Str"));
    let serve = async {
        eventually("a queue", async || (daemon.counters().await.queued == 3).then_some(())).await;
        assert!(server.is_idle());
        drop(leaving);
        join!(silent.hung_up(), talking.hung_up());
        for call in [server.call().await, server.call().await] {
            call.answer("Stripes");
        }
        server.call().await.answer("Stripes");
    };
    let (answers, ()) = join!(join_all([3, 4, 5].map(|seed| daemon.ask(about(seed)))), serve);
    assert!(answers.into_iter().all(|answer| answer.unwrap().text == "Stripes"));
    assert_eq!(daemon.counters().await.cancelled, 2);
}

#[tokio::test]
async fn status_says_that_pixels_leave_the_machine() {
    let (server, home) = (Mock::start().await, Home::new());
    let _daemon = daemon(&home, &server.url, "").await;
    let notice = format!("pixels leave the machine for {}", server.url);
    assert!(home.run(&["status"]).await.succeeded().stdout.contains(&notice));
    let status = home.run(&["status", "--json"]).await.last_json();
    assert_eq!([&status["model"], &status["engine"], &status["model_state"]], [MODEL, "remote", "ready"]);
    assert!(status["remote"]["notice"].as_str().unwrap().starts_with(&notice));
}

#[tokio::test]
async fn replay_sends_only_what_passes_the_gate_and_the_cache() {
    let (mut server, home) = (Mock::start().await, Home::new());
    for (frame, seed) in [1, 1, 2, 1].into_iter().enumerate() {
        home.write(&format!("frames/{frame}.png"), encode(&pattern(seed), ImageFormat::Png));
    }
    // The name refers to the server's model, although a local folder has the same name.
    home.write("config.toml", "model = 'frames'\n[[watch]]\nname = 'a'\nask = 'What is happening?'");
    let replay =
        home.spawn(&["replay", "frames", "--json", "--config", "config.toml", "--remote", &server.url]);
    for text in ["one", "two"] {
        let call = server.call().await;
        assert_eq!(call.body["model"], "frames");
        call.answer(text);
    }
    let readings = replay.finish().await.readings();
    let told: Vec<_> = readings.iter().map(|it| json!([it["value"], it["served_by"]])).collect();
    assert_eq!(json!(told), json!([["one", "model"], ["two", "model"], ["one", "cache"]]));
}

#[tokio::test]
async fn doctor_has_the_server_read_a_number() {
    let (mut server, home) = (Mock::start().await, Home::new());
    let doctor = home.spawn(&["doctor", "--remote", &server.url, "--model", MODEL]);
    server.call().await.answer(r#"{"value": 742}"#);
    let printed = doctor.finish().await.stdout;
    for line in ["warn  remote   pixels leave the machine", "ok    reading  the model read 742"] {
        assert!(printed.contains(line), "{printed}");
    }
}
