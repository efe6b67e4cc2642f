//! Hands a reading to a program or a URL, within a time limit.

use std::{
    io,
    net::IpAddr,
    path::Path,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use reqwest::{Client, StatusCode, Url, header::CONTENT_TYPE, redirect::Policy};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
    time::timeout,
};

use crate::config::Action;

/// No message holds the URL, or anything that the other side sent.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("cannot start it: {0}")]
    Start(#[from] io::Error),
    #[error("it ended with {0}")]
    Exit(ExitStatus),
    #[error("it took more than {}, and was stopped; `timeout` allows it longer", humantime::format_duration(*.0))]
    TimedOut(Duration),
    #[error("{0}")]
    Unreachable(String),
    #[error("the server answered {0}; redirects are not followed, so give the final URL")]
    Redirected(StatusCode),
    #[error("the server answered {0}")]
    Refused(StatusCode),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(anyhow::Error::from(error.without_url()).root_cause().to_string())
    }
}

pub(super) struct Performer {
    action: Action,
    timeout: Duration,
    /// Made when first needed, as it loads the system's certificates.
    client: Option<Client>,
}

impl Performer {
    pub fn new(action: Action, timeout: Duration) -> Self {
        Self { action, timeout, client: None }
    }

    pub async fn perform(&mut self, line: String) -> Result<(), Failure> {
        let limit = self.timeout;
        let work = async {
            match &self.action {
                Action::Run { program, args, folder } => run(program, args, folder, line).await,
                Action::Post(url) => post(&mut self.client, url, line).await,
            }
        };
        timeout(limit, work).await.unwrap_or(Err(Failure::TimedOut(limit)))
    }
}

/// A program that leads a process group. If it is dropped while it runs, all that it started ends.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        // There is an id only until the program is reaped, so it cannot be another's by now.
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

async fn run(program: &Path, args: &[String], folder: &Path, line: String) -> Result<(), Failure> {
    let mut command = Command::new(program);
    command.args(args).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0);
    let mut group = Group(command.spawn()?);
    if let Some(mut stdin) = group.0.stdin.take() {
        // A program need not read it.
        let _ = stdin.write_all(line.as_bytes()).await;
    }
    let status = group.0.wait().await?;
    if status.success() { Ok(()) } else { Err(Failure::Exit(status)) }
}

async fn post(client: &mut Option<Client>, url: &Url, line: String) -> Result<(), Failure> {
    let client = match client {
        Some(client) => client,
        None => client.insert(client_for(url)?),
    };
    let request = client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(line);
    match request.send().await?.status() {
        status if status.is_success() => Ok(()),
        status if status.is_redirection() => Err(Failure::Redirected(status)),
        status => Err(Failure::Refused(status)),
    }
}

fn client_for(url: &Url) -> reqwest::Result<Client> {
    let builder = Client::builder()
        .user_agent(concat!("glanced/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        // Nothing is sent twice, so a connection that the server closed meanwhile would lose a firing.
        .pool_max_idle_per_host(0)
        .tls_built_in_root_certs(url.scheme() == "https");
    // What is meant for this machine must not leave it through a proxy.
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    if local { builder.no_proxy().build() } else { builder.build() }
}
