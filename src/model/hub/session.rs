//! Blocking requests to one repository, which can be cancelled and never hang.

use std::{
    error::Error,
    pin::pin,
    time::{Duration, Instant},
};

use hf_hub::{
    Repo, RepoType,
    api::tokio::{Api, ApiBuilder},
};
use jiff::Timestamp;
use reqwest::{
    Client, Request, RequestBuilder, Response, StatusCode,
    header::{LOCATION, RANGE},
    redirect::Policy,
};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::runtime::{self, Runtime};

use super::{Entry, Hub, Listing, retry};
use crate::{
    limits,
    model::{ModelError, files::Errand},
};

/// How long the hub may stay silent.
const PATIENCE: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 10;

pub struct Session<'a> {
    pub errand: &'a Errand<'a>,
    name: &'a str,
    endpoint: &'a str,
    api: Api,
    /// Follows no redirect.
    client: Client,
    token: Option<&'a str>,
    /// Taken only by `drop`.
    runtime: Option<Runtime>,
}

impl<'a> Session<'a> {
    pub fn open(hub: &'a Hub, name: &'a str, errand: &'a Errand) -> Result<Self, ModelError> {
        if hub.offline {
            let problem =
                format!("{name} is not downloaded, and HF_HUB_OFFLINE is set; unset it for one run");
            return Err(ModelError::Unavailable(problem));
        }
        let endpoint = hub.endpoint.trim_end_matches('/');
        let api = ApiBuilder::from_cache(hub.cache.clone())
            .with_endpoint(endpoint.to_owned())
            .build()
            .map_err(|error| unavailable(name, &error))?;
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = Some(runtime.map_err(|error| unavailable(name, &error))?);
        let client = Client::builder().redirect(Policy::none());
        let client = client.user_agent(concat!("glanced/", env!("CARGO_PKG_VERSION"))).build();
        let client = client.map_err(|error| unavailable(name, &error))?;
        Ok(Self { errand, name, endpoint, api, client, token: hub.token.as_deref(), runtime })
    }

    pub fn listing(&self) -> Result<Listing, ModelError> {
        #[derive(Deserialize)]
        struct Revision {
            sha: String,
        }
        #[derive(Deserialize)]
        struct Item {
            r#type: String,
            path: String,
            size: u64,
            oid: String,
            lfs: Option<Large>,
        }
        #[derive(Deserialize)]
        struct Large {
            oid: String,
        }

        self.errand.report(&format!("asking the hub for {}", self.name), 0, 0)?;
        let Revision { sha: commit } = self.json(self.api.model(self.name.to_owned()).info_request())?;
        let url = format!("{}/api/models/{}/tree/{commit}", self.endpoint, self.name);
        let items: Vec<Item> = self.json(self.api.client().get(url))?;
        let files: Vec<_> = items
            .into_iter()
            .filter(|item| item.r#type == "file" && !item.path.contains('/'))
            .map(|item| Entry {
                name: item.path,
                size: item.size,
                blob: item.lfs.map_or(item.oid, |it| it.oid),
            })
            .collect();
        // The hub lists a gated model's files to anyone, but masks their hashes.
        if files.iter().any(|entry| entry.blob.starts_with('*')) {
            let name = self.name;
            return Err(ModelError::Refused(format!(
                "{name} is gated: get access on its page and set HF_TOKEN"
            )));
        }
        // These become paths in the cache.
        let is_hash = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_hash(&commit) || !files.iter().all(|entry| is_hash(&entry.blob)) {
            return Err(self.failure("the hub's listing has an id that is no hash"));
        }
        Ok(Listing { commit, files })
    }

    /// Asks for a file from the byte `start` on. The hub may send all of it instead.
    pub fn file(&self, commit: &str, name: &str, start: u64) -> Result<Response, ModelError> {
        let repo = Repo::with_revision(self.name.to_owned(), RepoType::Model, commit.to_owned());
        let request = self.api.client().get(self.api.repo(repo).url(name));
        self.send(if start > 0 { request.header(RANGE, format!("bytes={start}-")) } else { request })
    }

    pub fn wait<T>(&self, work: impl Future<Output = reqwest::Result<T>>) -> Result<T, ModelError> {
        let runtime = self.runtime.as_ref().expect("present until dropped");
        runtime.block_on(async {
            let (mut work, started) = (pin!(work), Instant::now());
            while started.elapsed() < PATIENCE {
                self.errand.check()?;
                if let Ok(result) = tokio::time::timeout(Errand::POLL, &mut work).await {
                    // A redirect's address can hold a signature, which does not belong in a log.
                    return result.map_err(|error| unavailable(self.name, &error.without_url()));
                }
            }
            Err(self.failure("the hub has gone silent"))
        })
    }

    pub fn failure(&self, problem: &str) -> ModelError {
        unavailable(self.name, &*Box::<dyn Error>::from(problem))
    }

    fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, ModelError> {
        let (mut response, mut body) = (self.send(request)?, Vec::new());
        while let Some(chunk) = self.wait(response.chunk())? {
            let size = body.len() + chunk.len();
            limits::MODEL_HEADER_BYTES.check(size).map_err(|error| unavailable(self.name, &error))?;
            body.extend_from_slice(&chunk);
        }
        serde_json::from_slice(&body).map_err(|_| self.failure("the answer did not come from a model hub"))
    }

    /// reqwest would put the token back on a second redirect within another host.
    fn follow(&self, request: &Request) -> Result<Response, ModelError> {
        let mut url = request.url().clone();
        for _ in 0..=MOST_REDIRECTS {
            let mut hop = self.client.get(url.clone()).headers(request.headers().clone());
            if let Some(token) = self.token.filter(|_| url.origin() == request.url().origin()) {
                hop = hop.bearer_auth(token);
            }
            let response = self.wait(async { hop.send().await })?;
            match response.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok()) {
                Some(next) if response.status().is_redirection() => url = next,
                _ => return Ok(response),
            }
        }
        Err(self.failure("the hub redirects without end"))
    }

    /// Asks again, a few times, while the hub is busy or failing.
    fn insist(&self, request: &Request) -> Result<Response, ModelError> {
        for retries in 0..retry::MOST_RETRIES {
            let response = self.follow(request)?;
            let status = response.status();
            let Some(pause) = retry::pause(status, response.headers(), retries, Timestamp::now()) else {
                return Ok(response);
            };
            let (name, seconds) = (self.name, pause.as_secs());
            if pause > retry::LONGEST_PAUSE {
                return Err(ModelError::Unavailable(format!(
                    "cannot download {name}: the hub answered {status}; try again in {seconds} s"
                )));
            }
            self.errand.report(&format!("waiting {seconds} s, as the hub answered {status}"), 0, 0)?;
            self.errand.sleep(pause)?;
        }
        self.follow(request)
    }

    fn send(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let response = self.insist(&self.wait(async { request.build() })?)?;
        let (name, status) = (self.name, response.status());
        match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
                Err(ModelError::Refused(format!(
                    "the hub refuses {name} ({status}). Check the name; if the model is gated or private, get \
                     access on its page and set HF_TOKEN; or pass a folder of its files as --model"
                )))
            }
            _ if status.is_success() => Ok(response),
            _ => Err(self.failure(&format!("the hub answered {status}"))),
        }
    }
}

impl Drop for Session<'_> {
    /// A runtime that is merely dropped waits for a name look-up to end.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn unavailable(name: &str, error: &dyn Error) -> ModelError {
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let cause = cause.map_or_else(|| error.to_string(), ToString::to_string);
    ModelError::Unavailable(format!("cannot download {name}: {cause}; check the network and try again"))
}
