//! A server on loopback that hands each request for a completion to the test, which answers it.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{
    Json, Router,
    body::Body,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use image::RgbImage;
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::MODEL;
use crate::support::patiently;

pub struct Mock {
    pub url: String,
    calls: mpsc::UnboundedReceiver<Call>,
    starting: Arc<AtomicBool>,
}

pub struct Call {
    pub body: Value,
    pub headers: HeaderMap,
    reply: oneshot::Sender<Response>,
}

/// A response that is being streamed. Dropping it ends the body cleanly.
pub struct Stream(mpsc::UnboundedSender<io::Result<String>>);

impl Mock {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (called, calls) = mpsc::unbounded_channel();
        let complete = async move |headers, Json(body)| {
            let (reply, replied) = oneshot::channel();
            _ = called.send(Call { body, headers, reply });
            replied.await.unwrap_or_else(|_| StatusCode::GONE.into_response())
        };
        let starting = Arc::new(AtomicBool::new(false));
        let is_starting = starting.clone();
        let models = async move || match is_starting.load(Ordering::Relaxed) {
            true => Err(StatusCode::SERVICE_UNAVAILABLE),
            false => Ok(Json(json!({"data": [{"id": MODEL}]}))),
        };
        let routes =
            Router::new().route("/v1/chat/completions", post(complete)).route("/v1/models", get(models));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url, calls, starting }
    }

    /// Whether the list of models is refused with 503.
    pub fn set_starting(&self, starting: bool) {
        self.starting.store(starting, Ordering::Relaxed);
    }

    pub async fn call(&mut self) -> Call {
        patiently("a request to the server", self.calls.recv()).await.unwrap()
    }

    pub fn is_idle(&self) -> bool {
        self.calls.is_empty()
    }
}

impl Call {
    pub fn picture(&self) -> RgbImage {
        let url = self.body["messages"][0]["content"][0]["image_url"]["url"].as_str().unwrap();
        let png = BASE64_STANDARD.decode(url.strip_prefix("data:image/png;base64,").unwrap()).unwrap();
        image::load_from_memory(&png).unwrap().into_rgb8()
    }

    pub fn respond(self, response: impl IntoResponse) {
        _ = self.reply.send(response.into_response());
    }

    pub fn fail(self, status: u16, message: &str) {
        self.respond((StatusCode::from_u16(status).unwrap(), Json(json!({"error": {"message": message}}))));
    }

    pub fn stream(self) -> Stream {
        let (sender, chunks) = mpsc::unbounded_channel();
        let body = Body::from_stream(UnboundedReceiverStream::new(chunks));
        self.respond(([("content-type", "text/event-stream")], body));
        Stream(sender)
    }

    pub fn answer(self, text: &str) {
        self.stream().say(text).finish();
    }

    pub async fn hung_up(mut self) {
        patiently("the daemon to hang up", self.reply.closed()).await;
    }
}

impl Stream {
    pub fn raw(self, text: impl Into<String>) -> Self {
        _ = self.0.send(Ok(text.into()));
        self
    }

    pub fn event(self, event: Value) -> Self {
        self.raw(format!("data: {event}\n\n"))
    }

    pub fn choice(self, choice: Value) -> Self {
        self.event(json!({"choices": [choice]}))
    }

    pub fn say(self, text: &str) -> Self {
        self.choice(json!({"delta": {"content": text}, "logprobs": null, "finish_reason": null}))
    }

    pub fn token(self, text: &str, probability: f32) -> Self {
        let logprobs = json!({"content": [{"token": text, "logprob": probability.ln(), "top_logprobs": []}]});
        self.choice(json!({"delta": {"content": text}, "logprobs": logprobs}))
    }

    pub fn finish(self) {
        let cached = json!({"cached_tokens": 30});
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": cached});
        self.choice(json!({"delta": {}, "finish_reason": "stop"}))
            .event(json!({"choices": [], "usage": usage}))
            .raw("data: [DONE]\n\n");
    }

    /// Breaks the connection.
    pub fn cut(self) {
        _ = self.0.send(Err(io::ErrorKind::BrokenPipe.into()));
    }

    pub async fn hung_up(self) {
        patiently("the daemon to hang up", self.0.closed()).await;
    }
}
