//! The tools about watches. Each call connects afresh, so the daemon may start and stop at any time.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};
use tonic::Streaming;

use super::{
    arguments::{Ask, ReadWatch, SearchHistory, WaitFor},
    windows::{self, Windows},
};
use crate::{
    cli::{
        address::{Address, Client},
        past::{self, HistorySource},
    },
    proto::{self, capture::State, event::Kind},
    sink::{Latch, Query, RECHECK},
    spec::ConditionKeys,
    wire::json,
};

/// How long `read_watch` waits for a reading that is on its way.
const READ_TIMEOUT: Duration = Duration::from_secs(20);
const MOST_READINGS: usize = 1000;

pub struct Tools {
    pub address: Address,
    pub windows: Windows,
}

impl Tools {
    pub async fn list_watches(&self) -> Result<Value> {
        let status = self.daemon().await?.get_status(proto::GetStatusRequest {}).await?.into_inner();
        let mut list = json!({"watches": status.watches.iter().map(summary).collect::<Vec<_>>()});
        if let Some(remote) = status.model.and_then(|model| model.remote) {
            list["remote"] = remote.notice.into();
        }
        Ok(list)
    }

    pub async fn read_watch(&self, ReadWatch { watch }: ReadWatch) -> Result<Value> {
        let mut events = self.subscribe(&watch).await?;
        let settled = async {
            loop {
                let status = self.status_of(&watch).await?;
                let starting = status.capture.is_some_and(|capture| capture.state() == State::Starting);
                if !(starting || status.pending) || !status.error.is_empty() {
                    return anyhow::Ok(());
                }
                next(&mut events).await?;
            }
        };
        timeout(READ_TIMEOUT, settled).await.unwrap_or(Ok(()))?;
        Ok(summary(&self.status_of(&watch).await?))
    }

    pub async fn ask(&self, Ask { question, subject, kind, max_tokens }: Ask) -> Result<Value> {
        let request = proto::AskRequest {
            question,
            images: vec![self.windows.image(&subject)?],
            r#type: kind.resolve()?,
            decoding: Some(proto::Decoding { max_tokens, ..Default::default() }),
            ..Default::default()
        };
        let answer = windows::answer(&mut self.daemon().await?, request).await?;
        Ok(only(json::answer(&answer), &["text", "value", "confidence", "stop_reason"]))
    }

    pub async fn search_history(&self, search: SearchHistory) -> Result<Value> {
        let limit = search.limit.unwrap_or(20);
        ensure!((1..=MOST_READINGS).contains(&limit), "`limit` must be from 1 to {MOST_READINGS}");
        let query = Query {
            watches: search.watch.into_iter().collect(),
            since: search.since.as_deref().map(past::time).transpose()?,
            until: search.until.as_deref().map(past::time).transpose()?,
            words: search.words.unwrap_or_default(),
            before_id: search.before_id,
            limit: limit + 1,
            newest_first: true,
            ..Query::default()
        };
        let found = HistorySource::find(&self.address, None).await?.query(query).await?;
        let readings: Vec<_> = found.iter().take(limit).map(json::reading).collect();
        Ok(json!({"readings": readings, "more": found.len() > limit}))
    }

    pub async fn wait_for(&self, wait: WaitFor) -> Result<Value> {
        let image = self.windows.image(&wait.subject)?;
        let Some(watch) = wait.subject.watch.clone() else { return self.windows.wait_for(image, wait).await };
        ensure!(
            wait.question.is_none() && wait.still_seconds.is_none(),
            "`question` and `still_seconds` go with a `window` or a `display`"
        );
        let (hold, patience) = wait.times()?;
        let before = self.status_of(&watch).await?;
        let mut events = self.subscribe(&watch).await?;
        let kind =
            crate::value::Kind::try_from(before.watch.and_then(|watch| watch.r#type).unwrap_or_default())?;
        let equals = wait.equals.map(|equals| json!(equals));
        let condition = ConditionKeys { above: wait.above, below: wait.below, equals, matches: wait.matches };
        let mut latch = Latch::new(condition.resolve(&kind)?, hold, Duration::ZERO);
        let mut fired = before.reading.and_then(|reading| latch.start_from(reading.into()));
        let start = Instant::now();
        while fired.is_none() && start.elapsed() < patience {
            let left = patience.saturating_sub(start.elapsed());
            let event = timeout(if latch.is_waiting() { left.min(RECHECK) } else { left }, next(&mut events));
            match event.await.ok().transpose()? {
                Some(Kind::Reading(reading) | Kind::Overtaken(reading)) => {
                    fired = latch.read(&reading.into(), start.elapsed()).into_iter().next();
                }
                Some(Kind::Changed(change)) => latch.changed(change.frame),
                Some(Kind::Capture(change)) if change.is_live() => {}
                Some(Kind::Capture(_) | Kind::Skipped(_)) => latch.interrupt(),
                Some(_) => {}
                None => {
                    let current = self.status_of(&watch).await?.reading;
                    fired = current.and_then(|reading| latch.recheck(&reading.into(), start.elapsed()));
                }
            }
        }
        if let Some(reading) = fired {
            return Ok(json!({"met": true, "reading": json::reading(&reading.into())}));
        }
        let last = self.status_of(&watch).await?;
        let (state, message) = json::capture(&last.capture);
        let reading = last.reading.as_ref().map(json::reading);
        Ok(json!({"met": false, "reading": reading, "state": state, "message": message}))
    }

    async fn daemon(&self) -> Result<Client> {
        self.address.connect().await
    }

    async fn status_of(&self, watch: &str) -> Result<proto::WatchStatus> {
        let request = proto::GetWatchRequest { name: watch.to_owned() };
        Ok(self.daemon().await?.get_watch(request).await?.into_inner())
    }

    async fn subscribe(&self, watch: &str) -> Result<Streaming<proto::Event>> {
        let request = proto::SubscribeRequest {
            watches: vec![watch.to_owned()],
            no_tokens: true,
            ..Default::default()
        };
        Ok(self.daemon().await?.subscribe(request).await?.into_inner())
    }
}

async fn next(events: &mut Streaming<proto::Event>) -> Result<Kind> {
    loop {
        match events.message().await?.context("the daemon has stopped")?.kind {
            Some(Kind::Removed(removed)) => bail!("the watch {:?} was removed", removed.watch),
            Some(kind) => return Ok(kind),
            None => {}
        }
    }
}

fn summary(status: &proto::WatchStatus) -> Value {
    let keys = [
        "name", "window", "display", "video", "ask", "type", "choices", "state", "message", "error",
        "reading",
    ];
    let mut summary = only(json::watch_status(status), &keys);
    summary["fresh"] = status.reading.as_ref().is_some_and(|reading| !reading.stale).into();
    summary
}

/// Drops the keys that an agent does not need, as each costs it tokens.
fn only(mut object: Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| (*key, object[*key].take())).collect()
}
