//! Each limit's refusal and its gRPC code.

use std::fs;

use futures::future::try_join_all;
use glanced::{
    client,
    proto::{
        AddWatchRequest, AskRequest, Decoding, Detail, Image, Message, QueryHistoryRequest, SubscribeRequest,
        ValueType, Watch, value_type::Kind,
    },
};
use image::{ImageFormat, RgbImage};
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use tonic::Code;

use crate::support::{
    Daemon, Home, TINY_MODEL, assert_refused, encode, eventually, hub::MockHub, patiently, pattern, question,
};

/// From here on, the system ends the daemon if it takes 256 MiB more, or a minute of CPU in all.
async fn cap(daemon: &Daemon) {
    let pid = daemon.status().await.pid;
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let held: u64 =
        status.split("VmData:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    for (resource, most) in [(Resource::Data, (held << 10) + (256 << 20)), (Resource::Cpu, 60)] {
        prlimit(Pid::from_raw(pid as i32), resource, Rlimit { current: Some(most), maximum: Some(most) })
            .unwrap();
    }
}

fn png_of_60_000_a_side() -> Image {
    let mut file = encode(&RgbImage::new(1, 1), ImageFormat::Png);
    file[16..24].copy_from_slice([60_000_u32.to_be_bytes(); 2].as_flattened());
    // The CRC of the header, as it now reads.
    file[29..33].copy_from_slice(&0x0fb0_e215_u32.to_be_bytes());
    Image::from_file(file)
}

#[tokio::test]
async fn a_request_past_a_limit_is_refused_under_a_cap_on_memory_and_time() {
    let home = Home::new();
    let mut daemon = home.daemon(TINY_MODEL, "").await;
    let about = |image| question("What is it?", vec![image]);
    let sound = || about(Image::from_file(encode(&pattern(1), ImageFormat::Png)));
    daemon.ask(sound()).await.unwrap();
    cap(&daemon).await;

    let typed = |r#type| AskRequest { r#type: Some(r#type), ..sound() };
    let schema = |schema| typed(ValueType { kind: Kind::Json.into(), schema, ..Default::default() });
    let matching = |pattern| typed(ValueType { kind: Kind::Text.into(), pattern, ..Default::default() });
    let one_of = |choices| typed(ValueType { kind: Kind::Choice.into(), choices, ..Default::default() });
    let nested = |levels| format!("{}{{}}{}", r#"{"items":"#.repeat(levels), "}".repeat(levels));
    let decoding = Some(Decoding { max_tokens: Some(u32::MAX), ..Default::default() });
    let detail = Some(Detail { image_tokens: Some(u32::MAX), tiles: None });
    for (request, cause) in [
        (about(png_of_60_000_a_side()), "pixels in an image"),
        (about(Image::from_file(vec![0; 33 << 20])), "bytes in an image file"),
        (question(&"a".repeat(1 << 20), vec![]), "bytes of text"),
        (question(&"a b ".repeat(1 << 16), vec![]), "tokens in a prompt"),
        (
            AskRequest { messages: vec![Message::default(); 513], ..Default::default() },
            "messages in a request",
        ),
        (AskRequest { decoding, ..sound() }, "tokens in an answer"),
        (AskRequest { detail, ..sound() }, "image tokens"),
        (schema(nested(17)), "levels of nesting"),
        (schema(nested(1500)), "levels of nesting in a schema: 1501"),
        (schema(nested(100_000)), "bytes in a schema"),
        (schema(r##"{"$ref": "#"}"##.to_owned()), "schema"),
        (matching("a".repeat(1025)), "bytes in a pattern"),
        (matching("((a{999}){999}){999}".to_owned()), "size limit"),
        (one_of((0..257).map(|number| number.to_string()).collect()), "too many choices"),
        (one_of(vec!["a".repeat(257), "b".to_owned()]), "bytes in a choice"),
    ] {
        assert_refused(daemon.ask(request).await, Code::InvalidArgument, cause);
    }
    assert_refused(
        daemon.ask(about(Image::from_file(vec![0; 65 << 20]))).await,
        Code::OutOfRange,
        "67108864",
    );
    let search = QueryHistoryRequest { words: "a ".repeat(33), ..Default::default() };
    assert_refused(daemon.client.query_history(search).await, Code::InvalidArgument, "words in a search");
    daemon.unload().await;
    daemon.ask(sound()).await.unwrap();
}

#[tokio::test]
async fn one_watch_too_many_is_refused() {
    let home = Home::new();
    let watch = |number| format!("[[watch]]\nname = 'w{number}'\nask = 'What?'\npaused = true\n");
    let mut daemon = home.daemon(TINY_MODEL, &(0..1024).map(watch).collect::<String>()).await;
    let watch = Some(Watch { name: "more".to_owned(), ask: "What?".to_owned(), ..Watch::default() });
    assert_refused(
        daemon.client.add_watch(AddWatchRequest { watch }).await,
        Code::ResourceExhausted,
        "watches",
    );
}

#[tokio::test]
async fn one_waiting_ask_too_many_is_refused() {
    let hub = MockHub::start().await;
    let home = hub.home();
    let mut daemon = home.daemon("someone/slow", "").await;
    let mut waiting = Vec::new();
    for number in 0..64 {
        waiting.push(daemon.client.ask(question(&number.to_string(), vec![])).await.unwrap());
    }
    assert_refused(daemon.ask(question("One more?", vec![])).await, Code::ResourceExhausted, "asks waiting");
}

#[tokio::test]
async fn one_subscriber_too_many_is_refused_until_another_leaves() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, "").await;
    let subscribe = async || daemon.client.clone().subscribe(SubscribeRequest::default()).await;
    let mut subscribers = Vec::new();
    for _ in 0..16 {
        subscribers.extend(try_join_all((0..64).map(|_| subscribe())).await.unwrap());
    }
    assert_refused(subscribe().await, Code::ResourceExhausted, "subscribers");
    subscribers.pop();
    eventually("room", async || subscribe().await.ok()).await;
}

#[tokio::test]
async fn the_daemon_makes_room_for_its_subscribers_connections() {
    let home = Home::new();
    home.write("config.toml", "");
    let glanced = home.command(&["run", "--config", "config.toml", "--model", TINY_MODEL]).into_std();
    let mut shell = tokio::process::Command::new("sh");
    shell
        .args(["-c", "ulimit -Sn 64; exec \"$0\" \"$@\""])
        .arg(glanced.get_program())
        .args(glanced.get_args());
    shell.env_clear().envs(glanced.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let _daemon = shell.current_dir(home.path("")).kill_on_drop(true).spawn().unwrap();
    let mut subscribers = Vec::new();
    for _ in 0..100 {
        let mut client = eventually("the daemon", async || client::connect(&home.socket()).await.ok()).await;
        let subscribed = patiently("a subscription", client.subscribe(SubscribeRequest::default()));
        subscribers.push(subscribed.await.unwrap());
    }
}
