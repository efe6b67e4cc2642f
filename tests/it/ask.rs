//! The Ask RPC and `glanced ask`.

use base64::{Engine, prelude::BASE64_STANDARD};
use glanced::proto::{
    AskRequest, Decoding, Image, Message, Role, Sampling, ServedBy, StopReason, ValueType, ask_response,
    model, value_type,
};
use image::ImageFormat;
use serde_json::json;
use tonic::Code;

use crate::support::{Home, Process, TINY_MODEL, assert_refused, encode, eventually, pattern, question};

fn raw(seed: u8) -> Image {
    let image = pattern(seed);
    Image::from_rgb(image.width(), image.height(), image.into_raw())
}

#[tokio::test]
async fn the_same_pixels_hit_the_cache_however_they_are_sent() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, "").await;
    let miss = daemon.ask(question("What is it?", vec![raw(1)])).await.unwrap();
    assert_eq!((miss.served_by(), miss.stop_reason()), (ServedBy::Model, StopReason::Length));
    assert_eq!(miss.work.unwrap().tiles_encoded, 1);
    assert!(0.0 < miss.first_token_ms && miss.first_token_ms <= miss.total_ms);

    let files =
        [ImageFormat::Png, ImageFormat::Bmp].map(|format| Image::from_file(encode(&pattern(1), format)));
    let mut twins = files.map(|file| question("What is it?", vec![file])).to_vec();
    let turn =
        Message { role: Role::User.into(), parts: vec![raw(1).into(), "What is it?".to_owned().into()] };
    twins.push(AskRequest { messages: vec![turn], ..question("", vec![]) });
    for twin in twins {
        let hit = daemon.ask(twin).await.unwrap();
        assert_eq!((hit.served_by(), &hit.text), (ServedBy::Cache, &miss.text));
    }

    let other = daemon.ask(question("What else?", vec![raw(1)])).await.unwrap();
    assert_eq!((other.served_by(), other.work.unwrap().tiles_encoded), (ServedBy::Model, 0));
    let uncached =
        daemon.ask(AskRequest { no_cache: true, ..question("What is it?", vec![raw(1)]) }).await.unwrap();
    assert_eq!((uncached.work.unwrap().tiles_encoded, uncached.text), (1, miss.text));
}

#[tokio::test]
async fn unloading_empties_the_caches_and_the_next_ask_loads_the_model() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, "").await;
    let before = daemon.ask(question("What is it?", vec![raw(1)])).await.unwrap();
    assert!(daemon.counters().await.feature_bytes > 0);

    daemon.unload().await;
    assert_eq!(daemon.status().await.model.unwrap().state(), model::State::Unloaded);
    let counters = daemon.counters().await;
    assert_eq!((counters.answer_bytes, counters.prefix_bytes, counters.feature_bytes), (0, 0, 0));

    let after = daemon.ask(question("What is it?", vec![raw(1)])).await.unwrap();
    assert_eq!((after.work.unwrap().tiles_encoded, after.text), (1, before.text));
}

#[tokio::test]
async fn a_client_that_leaves_cancels_its_work() {
    let home = Home::new();
    let mut daemon = home.daemon(TINY_MODEL, "context = 32768").await;
    let sampling = Some(Sampling::default());
    let decoding = Decoding { max_tokens: Some(30_000), min_tokens: 30_000, sampling };
    let endless = AskRequest { decoding: Some(decoding), ..question("Go on.", vec![]) };
    let mut responses = daemon.client.ask(endless).await.unwrap().into_inner();
    while !matches!(responses.message().await.unwrap().unwrap().kind, Some(ask_response::Kind::Text(_))) {}
    drop(responses);
    eventually("the cancellation", async || (daemon.counters().await.cancelled == 1).then_some(())).await;
    assert_eq!(daemon.counters().await.answer_bytes, 0);
}

/// The header of a picture, and none of its pixels.
fn bmp_that_claims(side: u32) -> Image {
    let mut file = encode(&pattern(1), ImageFormat::Bmp);
    file.truncate(54);
    file[18..26].copy_from_slice(&[side.to_le_bytes(); 2].concat());
    Image::from_file(file)
}

#[tokio::test]
async fn a_bad_request_gets_its_code_and_cause() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, "").await;
    let about = |images| question("What is it?", images);
    let said = |role: Role| vec![Message { role: role.into(), parts: vec!["Hi".to_owned().into()] }];
    let no_choices = ValueType { kind: value_type::Kind::Choice.into(), ..Default::default() };
    let typed = |value_type| AskRequest { r#type: Some(value_type), ..about(vec![]) };
    let invalid = [
        (typed(ValueType { pattern: "(".to_owned(), ..Default::default() }), "`pattern`"),
        (typed(ValueType { schema: "{".to_owned(), ..Default::default() }), "`schema`"),
        (AskRequest { min_confidence: Some(0.5), ..about(vec![]) }, "needs a type"),
        (question(" ", vec![raw(1)]), "nothing to answer"),
        (AskRequest { messages: said(Role::User), ..about(vec![]) }, "not both"),
        (AskRequest { messages: said(Role::Unspecified), ..Default::default() }, "role"),
        (AskRequest { messages: said(Role::Assistant), ..Default::default() }, "from the user"),
        (typed(no_choices), "choices"),
        (about(vec![Image::default()]), "neither text nor an image"),
        (about(vec![Image::from_file(b"plain text".to_vec())]), "not a readable"),
        (about(vec![Image::from_rgb(2, 2, vec![0; 13])]), "12 bytes"),
        (about(vec![Image::from_rgb(0, 2, vec![])]), "no pixels"),
        (about(vec![Image::from_rgb(u32::MAX, u32::MAX, vec![])]), "pixels in an image"),
        (about(vec![bmp_that_claims(20_000)]), "pixels in an image"),
        (about(vec![bmp_that_claims(7_000); 3]), "pixels in a request"),
        (about(vec![raw(1); 65]), "images in a request"),
        (about(vec![Image::default(); 200_000]), "fields in a request"),
        (question(&"a".repeat(1 << 20), vec![]), "bytes of text"),
    ];
    for (request, cause) in invalid {
        assert_refused(daemon.ask(request).await, Code::InvalidArgument, cause);
    }
    let unknown = daemon.ask(about(vec![Image::from_watch("x".repeat(1 << 20))])).await.unwrap_err();
    assert_eq!(unknown.code(), Code::NotFound, "{unknown}");
    daemon.ask(about(vec![raw(1)])).await.unwrap();
}

#[tokio::test]
async fn the_command_holds_an_answer_to_a_schema() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "").await;
    let schema = json!({"properties": {"open": {"type": "boolean"}}}).to_string();
    let ask = ["ask", "--json", "--max-tokens", "40", "--schema", &schema, "Is it open?"];
    let answer = home.run(&ask).await.json().pop().unwrap();
    assert!(answer["value"]["open"].is_boolean(), "{answer}");
    let doubted = home.run(&[&ask[..], &["--min-confidence", "1"]].concat()).await.json().pop().unwrap();
    assert_eq!((&doubted["value"], &doubted["text"]), (&json!(null), &answer["text"]));
}

#[tokio::test]
async fn the_command_prints_one_answer_as_json_or_text_from_flags_or_messages() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "max_tokens = 6").await;
    let png = encode(&pattern(1), ImageFormat::Png);
    home.write("a.png", &png);
    let mut lines = home.run(&["ask", "--json", "--image", "a.png", "What is it?"]).await.json();
    let answer = lines.pop().unwrap();
    assert_eq!(answer["text"], lines.iter().map(|line| line["delta"].as_str().unwrap()).collect::<String>());
    assert_eq!([&answer["tiles"], &answer["tiles_encoded"]], [1, 1]);
    assert_eq!(answer["prefilled_tokens"].as_u64().unwrap(), answer["prompt_tokens"]);
    assert!(answer["first_token_ms"].as_f64().unwrap() <= answer["total_ms"].as_f64().unwrap());
    assert!(answer.get("served_by").is_none());

    let url = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png));
    let content =
        json!([{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What is it?"}]);
    home.write("chat.json", json!({"messages": [{"role": "user", "content": content}]}).to_string());
    let again = home.run(&["ask", "--json", "--messages", "chat.json"]).await.last_json();
    assert_eq!((&again["text"], &again["cached"]), (&answer["text"], &json!(true)));

    let typed = home.run(&["ask", "--type", "boolean", "--image", "a.png", "Is it red?"]).await;
    assert!(["true\n", "false\n"].contains(&typed.succeeded().stdout.as_str()), "{}", typed.stdout);
    home.run(&["ask", "--image", "chat.json", "What is it?"])
        .await
        .failed_naming("chat.json: not a readable");
    home.run(&["ask", "--image", "gone.png", "What is it?"]).await.failed_naming("gone.png");
}

#[tokio::test]
async fn a_closed_pipe_is_no_failure() {
    let home = Home::new();
    let _daemon = home.daemon(TINY_MODEL, "max_tokens = 4").await;
    for args in [&["ask", "Hello?"][..], &["status"], &["status", "--json"]] {
        let mut command = home.command(args);
        command.stdout(std::io::pipe().unwrap().1);
        let finished = Process::spawn(command).finish().await;
        assert!(!finished.succeeded().stderr.contains("error"), "{}", finished.stderr);
    }
}
