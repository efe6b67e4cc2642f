//! gRPC over TCP: the token, what it allows, and TLS.

use std::fs;

use glanced::{
    client::{self, TcpError},
    proto,
};
use prost::Message;
use prost_types::FileDescriptorProto;
use rustix::process::Signal;
use tokio::{io::AsyncReadExt, net::TcpStream};
use tonic::{
    Code,
    client::Grpc,
    transport::{Channel, Endpoint},
};
use tonic_prost::ProstCodec;
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

use crate::support::*;

const LISTEN: &str = "[tcp]\nlisten = '127.0.0.1:0'\n";
const TLS: &str = "cert = 'own.pem'\nkey = 'own.key'\n";

/// The URL and the token.
async fn door(daemon: &Daemon) -> (String, String) {
    let tcp = daemon.status().await.tcp.unwrap();
    let scheme = if tcp.tls { "https" } else { "http" };
    (format!("{scheme}://{}", tcp.address), fs::read_to_string(tcp.token_file).unwrap())
}

/// Makes the certificate with the command that the manual gives.
async fn certify(home: &Home, name: &str) {
    let mut openssl = home.program("openssl");
    openssl
        .args(["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=glanced"])
        .args(["-keyout", &format!("{name}.key"), "-out", &format!("{name}.pem")])
        .args(["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]);
    Process::spawn(openssl).finish().await.succeeded();
}

/// The path of every method of every service, as the socket's reflection lists them.
async fn methods(home: &Home) -> Vec<String> {
    let mut reflection = ServerReflectionClient::new(client::channel(&home.socket()).await.unwrap());
    let mut reflect = async |asked| {
        let request = ServerReflectionRequest { host: String::new(), message_request: Some(asked) };
        let replies = reflection.server_reflection_info(tokio_stream::once(request)).await;
        replies.unwrap().into_inner().message().await.unwrap().unwrap().message_response.unwrap()
    };
    let MessageResponse::ListServicesResponse(list) =
        reflect(MessageRequest::ListServices(String::new())).await
    else {
        panic!("no list")
    };
    let mut paths = Vec::new();
    for name in list.service.into_iter().map(|service| service.name) {
        let MessageResponse::FileDescriptorResponse(files) =
            reflect(MessageRequest::FileContainingSymbol(name.clone())).await
        else {
            panic!("no file")
        };
        let file = FileDescriptorProto::decode(files.file_descriptor_proto[0].as_slice()).unwrap();
        paths.extend(file.service[0].method.iter().map(|method| format!("/{name}/{}", method.name())));
    }
    assert!(paths.len() > 15, "{paths:?}");
    paths
}

async fn plain_channel(url: &str) -> Channel {
    Endpoint::from_shared(url.to_owned()).unwrap().connect().await.unwrap()
}

/// Calls with an empty message.
async fn code_of(channel: &Channel, path: &str, authorization: Option<&str>) -> Code {
    let (mut grpc, mut request) = (Grpc::new(channel.clone()), tonic::Request::new(()));
    if let Some(header) = authorization {
        request.metadata_mut().insert("authorization", header.parse().unwrap());
    }
    grpc.ready().await.unwrap();
    let called = grpc.server_streaming(request, path.parse().unwrap(), ProstCodec::<(), ()>::default()).await;
    called.map_or_else(|refusal| refusal.code(), |_| Code::Ok)
}

#[tokio::test]
async fn every_method_of_every_service_needs_the_token() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, LISTEN).await;
    let (url, token) = door(&daemon).await;
    let channel = plain_channel(&url).await;
    let wrong = [format!("Bearer {}", &token[1..]), format!("Bearer {token}0"), "Bearer ".to_owned(), token];
    for path in methods(&home).await {
        for header in wrong.iter().map(|header| Some(header.as_str())).chain([None]) {
            assert_eq!(code_of(&channel, &path, header).await, Code::Unauthenticated, "{path}");
        }
    }
}

#[tokio::test]
async fn each_level_of_access_allows_its_calls_and_none_opens_the_page() {
    let control = "ListSources GetCrop AddWatch UpdateWatch PauseWatch ResumeWatch RemoveWatch Teach UnloadModel OpenPage";
    let read = format!("Ask Read Find {control}");
    for (access, expected) in
        [("access = 'read'", read.as_str()), ("", control), ("access = 'control'", "OpenPage")]
    {
        let home = Home::new();
        let daemon = home.daemon(TINY_MODEL, &format!("{LISTEN}{access}")).await;
        let (url, token) = door(&daemon).await;
        let (channel, mut denied) = (plain_channel(&url).await, Vec::new());
        for path in methods(&home).await {
            match code_of(&channel, &path, Some(&format!("Bearer {token}"))).await {
                Code::PermissionDenied => denied.push(path.rsplit('/').next().unwrap().to_owned()),
                code => assert_ne!(code, Code::Unauthenticated),
            }
        }
        assert_eq!(denied.join(" "), expected);
    }
}

#[tokio::test]
async fn a_window_that_no_watch_shows_needs_control_access() {
    for (access, cause) in [("", "access = \"control\""), ("access = 'control'", "DISPLAY")] {
        let home = Home::new();
        let daemon = home.daemon(TINY_MODEL, &format!("{LISTEN}{access}")).await;
        let (url, token) = door(&daemon).await;
        let away = Home::new().with_env("GLANCED_CONNECT", &url).with_env("GLANCED_TOKEN", token);
        for command in [&["read"][..], &["find", "What?"], &["ask", "What?"]] {
            let refused = away.run(&[command, &["--window", "mail"]].concat()).await;
            assert!(!refused.status.success());
            if cfg!(target_os = "linux") || access.is_empty() {
                refused.failed_naming(cause);
            }
        }
    }
}

#[tokio::test]
async fn commands_reach_a_daemon_over_tls_and_trust_only_the_named_certificate() {
    let (home, away) = (Home::new(), Home::new());
    certify(&home, "own").await;
    certify(&away, "other").await;
    let daemon = home.daemon(TINY_MODEL, &format!("{LISTEN}{TLS}")).await;
    let (url, token) = door(&daemon).await;
    assert!(home.run(&["status"]).await.succeeded().stdout.contains(&format!("{url}, with ask access")));
    away.write("own.pem", fs::read(home.path("own.pem")).unwrap());
    away.write("token", format!("{token}\n"));
    away.write("wrong", "wrong");
    let away = away.with_env("GLANCED_CONNECT", &url);
    let run = async |line: &str| away.run(&line.split(' ').collect::<Vec<_>>()).await;

    let asked = run("ask --json --max-tokens 2 Hello --ca own.pem --token-file token").await.last_json();
    assert_eq!(asked["answer_tokens"], 2);
    run("history --ca own.pem --token-file token").await.succeeded();
    run("unload --ca own.pem --token-file token").await.failed_naming("access = \"control\"");
    run("status --ca own.pem --token-file wrong").await.failed_naming("the token is missing or wrong");
    run("status --ca own.pem").await.failed_naming("GLANCED_TOKEN");
    run("status --token-file token").await.failed_naming("--ca");
    // Neither command may fall back on the local machine.
    run("history --ca other.pem --token-file token").await.failed_naming("certificate");
    run("sources --ca other.pem --token-file token").await.failed_naming("certificate");
    let unencrypted =
        run(&format!("status --token-file token --connect {}", url.replace("https", "http"))).await;
    assert!(!unencrypted.status.success());

    let away = away.with_env("GLANCED_TOKEN", token).with_env("GLANCED_CA", "own.pem");
    assert_eq!(away.run(&["status", "--json"]).await.last_json()["pid"], daemon.status().await.pid);
}

#[tokio::test]
async fn a_client_sends_no_token_in_the_clear_beyond_loopback() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, LISTEN).await;
    let (url, token) = door(&daemon).await;
    // This address is not a loopback one, but it still reaches the local daemon.
    let refused = client::connect_tcp(&url.replace("127.0.0.1", "0.0.0.0"), &token, None).await;
    assert!(matches!(refused, Err(TcpError::Unencrypted)));
}

#[tokio::test]
async fn a_reload_opens_the_port_and_a_new_token_ends_the_streams_of_the_old() {
    let home = Home::new();
    let daemon = home.daemon(TINY_MODEL, "").await;
    assert_eq!(daemon.status().await.tcp, None);
    home.write("token", "a".repeat(32));
    let config = format!("{LISTEN}token_file = 'token'\n");
    home.write("config.toml", &config);
    let first = eventually("the port", async || daemon.status().await.tcp).await;
    let (url, old) = door(&daemon).await;
    let mut client = client::connect_tcp(&url, &old, None).await.unwrap();

    // From here on the port is fixed, and so must be free again at once.
    home.write("config.toml", format!("max_tokens = 9\n{}", config.replace("127.0.0.1:0", &first.address)));
    eventually("the reload", async || daemon.status().await.model.filter(|it| it.max_tokens == 9)).await;
    let subscribe = async || client.subscribe(proto::SubscribeRequest::default()).await.ok();
    let mut events = eventually("the port again", subscribe).await.into_inner();
    home.write("token", "b".repeat(32));
    daemon.process.signal(Signal::HUP);
    final_error(&mut events).await;
    let is_refused = async || {
        client
            .get_status(proto::GetStatusRequest {})
            .await
            .err()
            .filter(|it| it.code() == Code::Unauthenticated)
    };
    eventually("a refusal", is_refused).await;

    let mut client = client::connect_tcp(&url, &"b".repeat(32), None).await.unwrap();
    let mut events = client.subscribe(proto::SubscribeRequest::default()).await.unwrap().into_inner();
    home.write("config.toml", "");
    final_error(&mut events).await;
    eventually("no port", async || daemon.status().await.tcp.is_none().then_some(())).await;
}

#[tokio::test]
async fn a_weak_token_or_a_bad_certificate_leaves_the_port_closed_and_is_named() {
    for (keys, cause) in [
        ("token_file = 'short'", "at least 32"),
        ("token_file = 'absent'", "absent"),
        ("cert = 'short'\nkey = 'short'", "in PEM"),
    ] {
        let home = Home::new();
        home.write("short", "hunter2");
        let status = home.daemon(TINY_MODEL, &format!("{LISTEN}{keys}")).await.status().await;
        assert!(status.tcp.is_none() && status.config_error.contains(cause), "{}", status.config_error);
    }
}

#[tokio::test]
async fn a_silent_connection_is_closed_and_a_subscriber_stays_until_the_daemon_says_goodbye() {
    let home = Home::new();
    certify(&home, "own").await;
    let daemon = home.daemon(TINY_MODEL, &format!("{LISTEN}{TLS}")).await;
    let (url, token) = door(&daemon).await;
    let ca = fs::read(home.path("own.pem")).unwrap();
    let mut client = client::connect_tcp(&url, &token, Some(&ca)).await.unwrap();
    let mut events = client.subscribe(proto::SubscribeRequest::default()).await.unwrap().into_inner();
    let mut silent = TcpStream::connect(url.trim_start_matches("https://")).await.unwrap();
    patiently("the daemon to hang up", silent.read_to_end(&mut Vec::new())).await.unwrap();

    daemon.process.signal(Signal::TERM);
    let goodbye = final_error(&mut events).await;
    assert!(
        goodbye.code() == Code::Unavailable && std::error::Error::source(&goodbye).is_none(),
        "{goodbye:?}"
    );
    daemon.process.finish().await.succeeded();
}
