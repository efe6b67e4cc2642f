//! One exchange with the server.

use std::{
    io,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use futures::TryStreamExt;
use reqwest::{
    Client, Method, Response, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER},
    redirect::Policy,
};
use serde_json::Value;
use tokio::{
    io::{AsyncBufRead, AsyncReadExt},
    time::{Instant, timeout, timeout_at},
};
use tokio_util::io::StreamReader;

use super::{BaseUrl, Body, Fault, Key, events::Events, reply::Reply};
use crate::{
    infer::flight::Flight,
    limits::{self, Limit},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LIST_TIMEOUT: Duration = Duration::from_secs(5);
/// The counts of tokens follow the end of an answer.
const USAGE_TIMEOUT: Duration = Duration::from_secs(1);
/// A connection is used again only if its body was read to the end.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(20);
/// Below the 5 s after which vLLM, SGLang and llama-server close an idle connection.
const KEEP_IDLE: Duration = Duration::from_secs(4);
const ERROR_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Connection {
    /// One that an earlier request left open, if there is one.
    Pooled,
    New,
}

/// A response whose body is still to be read.
pub struct Begun {
    response: Response,
    /// When its first text is due.
    deadline: Instant,
}

pub struct Server {
    url: BaseUrl,
    pooled: reqwest::Result<Client>,
    unpooled: reqwest::Result<Client>,
    idle_timeout: Duration,
    /// Whether a reply has begun with thoughts that only a closing tag told from its text.
    thinks_untagged: AtomicBool,
}

impl Server {
    pub fn new(url: BaseUrl, idle_timeout: Duration) -> Self {
        let client = || {
            Client::builder()
                .user_agent(concat!("glanced/", env!("CARGO_PKG_VERSION")))
                // Pixels and the key go to the URL that the user named, and nowhere else.
                .redirect(Policy::none())
                .no_proxy()
                .tls_built_in_root_certs(url.is_encrypted())
                .connect_timeout(CONNECT_TIMEOUT)
        };
        Self {
            pooled: client().pool_idle_timeout(KEEP_IDLE).build(),
            unpooled: client().pool_max_idle_per_host(0).build(),
            url,
            idle_timeout,
            thinks_untagged: AtomicBool::new(false),
        }
    }

    pub fn url(&self) -> &BaseUrl {
        &self.url
    }

    /// Empty if the server is up, but keeps no list or will not show it.
    pub async fn models(&self, key: &Key) -> Result<Vec<String>, Fault> {
        let list = async {
            let response = self.send(Method::GET, "models", None, key, Connection::New).await?;
            Events::new(reader(response), limits::REMOTE_REPLY_BYTES).whole().await
        };
        match timeout(LIST_TIMEOUT, list).await.unwrap_or_else(|_| Err(silent(LIST_TIMEOUT))) {
            Ok(list) => {
                let list: Value = serde_json::from_slice(&list).unwrap_or_default();
                let models = list["data"].as_array().into_iter().flatten();
                Ok(models.filter_map(|model| Some(model["id"].as_str()?.to_owned())).collect())
            }
            Err(Fault::Status { status, .. }) if matches!(status.as_u16(), 400 | 403..=405 | 429 | 501) => {
                Ok(Vec::new())
            }
            Err(Fault::Foreign(_)) => Ok(Vec::new()),
            Err(fault) => Err(fault),
        }
    }

    /// Sends a request for a completion, and waits until the server begins to respond.
    pub async fn request(&self, body: &Body, key: &Key, connection: Connection) -> Result<Begun, Fault> {
        let deadline = Instant::now() + self.idle_timeout;
        let sent = self.send(Method::POST, "chat/completions", Some(body.json()), key, connection);
        Ok(Begun { response: self.until(deadline, sent).await?, deadline })
    }

    /// Reads the reply to its end, and streams it to the flight.
    pub async fn read(&self, begun: Begun, body: &Body, flight: &Flight) -> Result<Reply, Fault> {
        let Begun { response, deadline } = begun;
        let media = response.headers().get(CONTENT_TYPE).and_then(|media| media.to_str().ok());
        let media = media.unwrap_or_default().to_lowercase();
        let most = limits::REMOTE_REPLY_BYTES.most + body.max_tokens() * limits::REMOTE_BYTES_A_TOKEN;
        let mut events = Events::new(reader(response), Limit { most, ..limits::REMOTE_REPLY_BYTES });
        let mut reply = Reply::default();
        if media.contains("html") {
            return Err(Fault::Foreign("it sends a web page; give the base that ends in /v1".to_owned()));
        } else if media.starts_with("application/json") {
            reply.add(&self.until(deadline, events.whole()).await?)?;
        } else if let Err(fault) = self.follow(&mut events, &mut reply, flight, deadline).await
            && (!reply.is_whole() || matches!(fault, Fault::Unusable(_)))
        {
            return Err(fault);
        }
        if reply.is_whole() { Ok(reply) } else { Err(Fault::Broken("it was cut short".to_owned())) }
    }

    async fn follow(
        &self,
        events: &mut Events<impl AsyncBufRead + Unpin>,
        reply: &mut Reply,
        flight: &Flight,
        mut deadline: Instant,
    ) -> Result<(), Fault> {
        let mut awaits_tag = self.thinks_untagged.load(Relaxed);
        while let Some(event) = self.until(deadline, events.next()).await? {
            if event == b"[DONE]" {
                _ = timeout(CLOSE_TIMEOUT, events.whole()).await;
                break;
            }
            let before = reply.len();
            reply.add(&event)?;
            // Only text resets the deadline, or a gateway's pings would keep a dead request for ever.
            if reply.len() > before {
                deadline = Instant::now() + self.idle_timeout;
                let has_tag = reply.untagged_thoughts().is_some();
                if has_tag && !awaits_tag {
                    self.thinks_untagged.store(true, Relaxed);
                    awaits_tag = true;
                    if flight.has_streamed() {
                        let why = "the text so far was the model's thoughts; ask again, or give the server a reasoning parser";
                        return Err(Fault::Unusable(why.to_owned()));
                    }
                }
                if has_tag || !awaits_tag {
                    let (thoughts, text) = reply.so_far();
                    flight.report(thoughts, text);
                }
            }
            if reply.is_whole() {
                deadline = deadline.min(Instant::now() + USAGE_TIMEOUT);
            }
        }
        Ok(())
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        json: Option<&Value>,
        key: &Key,
        connection: Connection,
    ) -> Result<Response, Fault> {
        let client = if connection == Connection::Pooled { &self.pooled } else { &self.unpooled };
        let client = client.as_ref().map_err(|error| Fault::broken(error))?;
        let request = key.sign(client.request(method, format!("{}/{path}", self.url)));
        let request = json.into_iter().fold(request, |request, json| request.json(json));
        let response = request.send().await.map_err(|error| Fault::of_request(&error))?;
        let status: StatusCode = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let retry_after = response.headers().get(RETRY_AFTER).cloned();
        let mut said = Vec::new();
        // The status alone will do.
        _ = reader(response).take(ERROR_BYTES).read_to_end(&mut said).await;
        Err(Fault::of_response(status, retry_after.as_ref().and_then(|wait| wait.to_str().ok()), &said))
    }

    async fn until<T>(
        &self,
        deadline: Instant,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        timeout_at(deadline, work).await.unwrap_or_else(|_| Err(silent(self.idle_timeout)))
    }
}

fn silent(time: Duration) -> Fault {
    Fault::Broken(format!("it said nothing for {}", humantime::format_duration(time)))
}

fn reader(response: Response) -> impl AsyncBufRead + Unpin {
    StreamReader::new(Box::pin(response.bytes_stream().map_err(io::Error::other)))
}
