//! Makes blocking requests for one repository. Each can be cancelled, and times out.

use std::{
    error::Error,
    pin::pin,
    time::{Duration, Instant},
};

use backon::BackoffBuilder;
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

use super::{Hub, RepoFile, RepoListing, retry};
use crate::{
    limits,
    model::{ModelError, load_context::LoadContext},
};

/// How long the hub may stay silent.
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;

pub struct HubClient<'a> {
    pub loading: &'a LoadContext<'a>,
    name: &'a str,
    endpoint: &'a str,
    api: Api,
    /// Does not follow redirects, so that `follow_redirects` decides where the token goes.
    http: Client,
    token: Option<&'a str>,
    /// This is `Some` until `drop`.
    runtime: Option<Runtime>,
}

impl<'a> HubClient<'a> {
    pub fn open(hub: &'a Hub, name: &'a str, loading: &'a LoadContext) -> Result<Self, ModelError> {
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
        let http = Client::builder().redirect(Policy::none());
        let http = http.user_agent(concat!("glanced/", env!("CARGO_PKG_VERSION"))).build();
        let http = http.map_err(|error| unavailable(name, &error))?;
        Ok(Self { loading, name, endpoint, api, http, token: hub.token.as_deref(), runtime })
    }

    pub fn listing(&self) -> Result<RepoListing, ModelError> {
        #[derive(Deserialize)]
        struct Revision {
            sha: String,
        }
        #[derive(Deserialize)]
        struct TreeItem {
            r#type: String,
            path: String,
            size: u64,
            oid: String,
            lfs: Option<Lfs>,
        }
        #[derive(Deserialize)]
        struct Lfs {
            oid: String,
        }

        self.loading.report(&format!("asking the hub for {}", self.name), 0, 0)?;
        let Revision { sha: commit } = self.json(self.api.model(self.name.to_owned()).info_request())?;
        let url = format!("{}/api/models/{}/tree/{commit}", self.endpoint, self.name);
        let items: Vec<TreeItem> = self.json(self.api.client().get(url))?;
        let files: Vec<_> = items
            .into_iter()
            .filter(|item| item.r#type == "file" && !item.path.contains('/'))
            .map(|item| RepoFile {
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
        // The ids become paths in the cache, so they must not contain anything like `../`.
        let is_hash = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_hash(&commit) || !files.iter().all(|entry| is_hash(&entry.blob)) {
            return Err(self.failure("the hub's listing has an id that is no hash"));
        }
        Ok(RepoListing { commit, files })
    }

    /// Requests a file from byte `start` onwards. The hub may ignore the range and send all of it.
    pub fn file(&self, commit: &str, name: &str, start: u64) -> Result<Response, ModelError> {
        let repo = Repo::with_revision(self.name.to_owned(), RepoType::Model, commit.to_owned());
        let request = self.api.client().get(self.api.repo(repo).url(name));
        self.send(if start > 0 { request.header(RANGE, format!("bytes={start}-")) } else { request })
    }

    pub fn wait<T>(&self, work: impl Future<Output = reqwest::Result<T>>) -> Result<T, ModelError> {
        let runtime = self.runtime.as_ref().expect("present until dropped");
        runtime.block_on(async {
            let (mut work, started) = (pin!(work), Instant::now());
            while started.elapsed() < TIMEOUT {
                self.loading.check_cancelled()?;
                if let Ok(result) = tokio::time::timeout(LoadContext::POLL, &mut work).await {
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

    /// Sends the token only to the hub's origin. reqwest would add it again on a redirect within another
    /// host.
    fn follow_redirects(&self, request: &Request) -> Result<Response, ModelError> {
        let mut url = request.url().clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut hop = self.http.get(url.clone()).headers(request.headers().clone());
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

    /// Retries with exponential back-off while the hub is rate-limiting or failing.
    fn send_with_retries(&self, request: &Request) -> Result<Response, ModelError> {
        for backoff in retry::BACKOFF.build() {
            let response = self.follow_redirects(request)?;
            let status = response.status();
            let Some(delay) = retry::delay(status, response.headers(), backoff, Timestamp::now()) else {
                return Ok(response);
            };
            let (name, seconds) = (self.name, delay.as_secs());
            if delay > retry::MAX_DELAY {
                return Err(ModelError::Unavailable(format!(
                    "cannot download {name}: the hub answered {status}; try again in {seconds} s"
                )));
            }
            self.loading.report(&format!("waiting {seconds} s, as the hub answered {status}"), 0, 0)?;
            self.loading.sleep(delay)?;
        }
        self.follow_redirects(request)
    }

    fn send(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        let response = self.send_with_retries(&self.wait(async { request.build() })?)?;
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

impl Drop for HubClient<'_> {
    /// Shuts down in the background, because dropping a runtime blocks until its DNS look-ups end.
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
