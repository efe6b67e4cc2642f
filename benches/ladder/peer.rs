//! Timing llama-server, on the same model files and threads.

use std::{
    net::TcpListener,
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use eventsource_stream::Eventsource;
use futures::TryStreamExt;
use glanced::proto;
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::work::{Image, Role, Timing, Turn, Work};

pub struct Peer {
    http: reqwest::Client,
    address: String,
    _process: Child,
}

impl Peer {
    pub async fn start(server: &Path, model: &proto::Model, flags: &[String]) -> Result<Self> {
        let [decoder, projector] = model.files.as_slice() else { bail!("llama-server needs a GGUF pair") };
        let threads = model.hardware.as_ref().context("the model is not loaded")?.threads;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut process = Command::new(server)
            .args([
                "--model",
                decoder,
                "--mmproj",
                projector,
                "--flash-attn",
                "on",
                "--checkpoint-min-step",
                "0",
            ])
            .args(["--threads", &threads.to_string(), "--ctx-size", &model.context.to_string()])
            .args(["--host", "127.0.0.1", "--port", &port.to_string()])
            .args(flags)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot start {}", server.display()))?;
        let (http, address) =
            (reqwest::Client::builder().no_proxy().build()?, format!("http://127.0.0.1:{port}"));
        while !http
            .get(format!("{address}/health"))
            .send()
            .await
            .is_ok_and(|reply| reply.status().is_success())
        {
            if let Some(status) = process.try_wait()? {
                bail!("llama-server ended: {status}");
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(Self { http, address, _process: process })
    }

    pub async fn time(&self, work: &Work) -> Result<Timing> {
        let messages: Vec<_> = work.turns.iter().map(message).collect();
        let body = json!({
            "messages": messages, "stream": true, "temperature": 0, "max_tokens": work.tokens, "ignore_eos": true,
        });
        let request = self.http.post(format!("{}/v1/chat/completions", self.address)).json(&body);
        let began = Instant::now();
        let mut events = request.send().await?.error_for_status()?.bytes_stream().eventsource();
        let (mut first_token, mut text) = (None, String::new());
        while let Some(event) = events.try_next().await? {
            let Ok(chunk) = serde_json::from_str::<Value>(&event.data) else { continue };
            if let Some(more) = chunk["choices"][0]["delta"]["content"].as_str() {
                first_token.get_or_insert_with(|| began.elapsed());
                text.push_str(more);
            }
        }
        let total = began.elapsed();
        Ok(Timing { first_token: first_token.unwrap_or(total), total, inside: total, text })
    }
}

fn message(turn: &Turn) -> Value {
    let role = match turn.role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
    };
    let Some(Image::Png(file)) = &turn.image else { return json!({ "role": role, "content": turn.text }) };
    let url = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(file));
    let parts =
        json!([{ "type": "image_url", "image_url": { "url": url } }, { "type": "text", "text": turn.text }]);
    json!({ "role": role, "content": parts })
}
