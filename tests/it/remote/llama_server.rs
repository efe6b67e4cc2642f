//! A real llama-server on loopback, with the files that glanced imports.

use std::{
    env,
    mem::discriminant,
    path::{Path, PathBuf},
};

use image::{Rgb, RgbImage};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tonic::Code;

use super::*;

/// `scripts/setup.sh` installs one in the target folder.
fn program(home: &Home) -> PathBuf {
    let installed = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("llama.cpp/bin/llama-server");
    let runs = |program: &PathBuf| home.program(program).arg("--version").spawn().is_ok();
    env::var_os("LLAMA_SERVER")
        .map(PathBuf::from)
        .or_else(|| [installed, "llama-server".into()].into_iter().find(runs))
        .expect("llama-server is missing: `make test` installs it with micromamba")
}

async fn imported_files(home: &Home, model: &str) -> Vec<String> {
    let mut local = home.daemon(model, "").await;
    local.process.await_stderr("is ready").await;
    let files = local.status().await.model.unwrap().files;
    local.process.signal(rustix::process::Signal::TERM);
    local.process.finish().await;
    files
}

fn showing(text: &str, question: &str, wanted: Option<proto::ValueType>) -> proto::AskRequest {
    let mut crop = RgbImage::from_pixel(160, 80, Rgb([24, 28, 40]));
    draw::text(&mut crop, text, (16, 16), 44, [255; 3]);
    let images = vec![proto::Image::from_file(encode(&crop, ImageFormat::Png))];
    let decoding = Some(proto::Decoding { max_tokens: Some(80), ..Default::default() });
    proto::AskRequest {
        question: question.to_owned(),
        images,
        r#type: wanted,
        decoding,
        ..Default::default()
    }
}

/// A server, and a daemon that was started before it was ready.
async fn serve(home: &Home, program: PathBuf, model: &str) -> (Process, Daemon) {
    let files = imported_files(home, model).await;
    let port = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap().port().to_string();
    let mut command = home.program(program);
    command
        .args(["--model", &files[0], "--mmproj", &files[1], "--alias", MODEL, "--api-key", KEY])
        .args(["--host", "127.0.0.1", "--port", &port, "--image-max-tokens", "64"])
        .args(["--ctx-size", "4096", "--parallel", "1", "--threads", "1", "--no-warmup"]);
    let server = Process::spawn(command);
    let daemon = daemon(home, &format!("http://127.0.0.1:{port}/v1"), "").await;
    let is_ready =
        async || (daemon.status().await.model?.state() == proto::model::State::Ready).then_some(());
    eventually("llama-server", is_ready).await;
    (server, daemon)
}

/// Each type, and its right value for a picture of 742.
fn types() -> [(proto::AskRequest, Value); 6] {
    let choice = proto::ValueType { choices: vec!["315".into(), "742".into()], ..of_kind(Kind::Choice) };
    let digits = proto::ValueType { pattern: r"\d{3}".into(), ..of_kind(Kind::Text) };
    let schema = json!({"properties": {"number": {"type": "integer"}}}).to_string();
    let number = |wanted| showing("742", "What number is shown?", Some(wanted));
    [
        (number(of_kind(Kind::Integer)), json!(742)),
        (number(of_kind(Kind::Number)), json!(742.0)),
        (showing("742", "Is a number shown?", Some(of_kind(Kind::Boolean))), json!(true)),
        (number(choice), json!("742")),
        (number(digits), json!("742")),
        (number(proto::ValueType { schema, ..of_kind(Kind::Json) }), json!({"number": 742})),
    ]
}

/// The tiny model writes gibberish, so an answer of the right form shows that the server constrained it.
#[tokio::test]
#[cfg_attr(not(has = "llama-server"), ignore = "needs llama-server, which `make test` looks for")]
async fn a_real_server_streams_holds_each_type_and_refuses_what_it_cannot_take() {
    let home = Home::new().with_env("GLANCED_API_KEY", KEY);
    let (_server, daemon) = serve(&home, program(&home), TINY_MODEL).await;

    for (request, right) in types() {
        let answer = daemon.ask(proto::AskRequest { min_confidence: Some(0.0), ..request }).await.unwrap();
        let is_numeral =
            answer.text.starts_with(|letter: char| letter.is_ascii_digit() || "-+$.".contains(letter));
        let has_form = discriminant(&value(&answer)) == discriminant(&right)
            || answer.text == "none"
            || (right.is_number() && is_numeral);
        assert!(has_form && answer.confidence.is_some(), "unlike {right}: {answer:?}");
    }
    assert_refused(
        daemon.ask(question(&"word ".repeat(5000), Vec::new())).await,
        Code::InvalidArgument,
        "context",
    );
    assert_eq!(daemon.counters().await.retries, 0);

    // Without a constraint, the model writes bytes that are not UTF-8, on which the server fails.
    let url = daemon.status().await.model.unwrap().remote.unwrap().url;
    let home = Home::new().with_env("GLANCED_API_KEY", KEY);
    let daemon = super::daemon(&home, &url, "extra = { grammar = 'root ::= [a-z]{99}' }").await;
    let bare = daemon.ask(question("Hi", Vec::new())).await.unwrap();
    let seen = daemon.ask(question("Hi", showing("742", "", None).images)).await.unwrap();
    assert!(seen.work.unwrap().prompt_tokens > bare.work.unwrap().prompt_tokens, "{seen:?}");
    assert_eq!((seen.stop_reason(), seen.work.unwrap().answer_tokens), (proto::StopReason::Length, 4));
    assert!(seen.confidence.is_some());

    let stranger = Home::new().with_env("GLANCED_API_KEY", "another");
    let refused = super::daemon(&stranger, &url, "").await.ask(about(1)).await;
    assert_refused(refused, Code::FailedPrecondition, "GLANCED_API_KEY");
}

#[tokio::test]
#[ignore = "takes many minutes without an optimised llama-server: name one in LLAMA_SERVER"]
async fn a_real_model_on_a_real_server_reads_each_type() {
    let home = Home::new().with_env("GLANCED_API_KEY", KEY);
    let (_server, daemon) = serve(&home, program(&home), REAL_MODEL).await;
    let written = [("007", 7), ("1,250", 1250)];
    let written = written.map(|(text, right)| {
        (showing(text, "What number is shown?", Some(of_kind(Kind::Integer))), json!(right))
    });
    for (request, right) in types().into_iter().chain(written) {
        let answer = daemon.ask(request).await.unwrap();
        assert!(value(&answer) == right && answer.confidence.is_some(), "not {right}: {answer:?}");
    }
}
