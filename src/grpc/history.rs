//! Queries of the history, and subscriptions that resume from it.

use std::{collections::BTreeMap, time::SystemTime};

use futures::{Stream, StreamExt, stream};
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::{
    daemon::{Error, Handle},
    events::{Event, Snapshot, Subscription, WatchError},
    proto::{self, event::Kind},
    sink::Query,
    spec::Reading,
    wire,
};

const NOT_STORED: &str =
    "they have left the history, or a daemon was killed before it could store any of them";

pub fn query(request: proto::QueryHistoryRequest) -> Result<Query, Error> {
    let time = |field: &str, time: Option<prost_types::Timestamp>| {
        let convert = |time| Timestamp::try_from(SystemTime::try_from(time).ok()?).ok();
        let refusal = || Error::invalid(format!("`{field}` is not a time from the years -9999 to 9999"));
        time.map(|time| convert(time).ok_or_else(refusal)).transpose()
    };
    Ok(Query {
        watches: request.watches,
        since: time("since", request.since)?,
        until: time("until", request.until)?,
        words: request.words,
        after_id: request.after_id,
        before_id: request.before_id,
        limit: if request.limit == 0 { Query::default().limit } else { request.limit as usize },
        newest_first: request.newest_first,
    })
}

/// Every reading after `after_id`, once and in order, and then what happens.
pub fn resume(
    daemon: Handle,
    names: Vec<String>,
    after_id: u64,
) -> Result<impl Stream<Item = proto::Event> + Send, WatchError> {
    let (joined, infer) = (daemon.bus.join(&names)?, daemon.infer.clone());
    let (sender, past) = mpsc::channel(1);
    let catch_up = tokio::spawn(CatchUp { daemon, names, last_id: after_id, sender }.run(joined));
    let rest = stream::once(catch_up)
        .filter_map(|joined| async { joined.ok().flatten() })
        .flat_map(move |subscription| wire::live(subscription, infer.clone()));
    Ok(ReceiverStream::new(past).chain(rest))
}

/// Sends a subscriber the readings that it has missed. Its methods give `None` when the subscriber has left.
struct CatchUp {
    daemon: Handle,
    names: Vec<String>,
    /// The subscriber has had all that it can get up to here.
    last_id: u64,
    sender: mpsc::Sender<proto::Event>,
}

impl CatchUp {
    async fn run(
        mut self,
        (mut snapshot, mut subscription): (Snapshot, Subscription),
    ) -> Option<Subscription> {
        if self.last_id >= snapshot.next_id {
            let id = self.last_id;
            self.last_id = 0;
            self.missed(0, 0, format!("no reading has had id {id}: the ids have started again")).await?;
        }
        loop {
            self.reach(snapshot).await?;
            if !subscription.has_skipped() {
                return Some(subscription);
            }
            // That took so long that the history must supply what happened meanwhile, too.
            drop(subscription);
            (snapshot, subscription) = self.daemon.bus.join(&self.names).ok()?;
        }
    }

    async fn reach(&mut self, snapshot: Snapshot) -> Option<()> {
        let (mut current, mut changes) = (BTreeMap::new(), Vec::new());
        for event in snapshot.events {
            match event {
                Event::Reading(reading) if reading.id <= self.last_id => {}
                Event::Reading(reading) => drop(current.insert(reading.id, reading)),
                Event::Changed { .. } => changes.push(event),
                _ => self.sender.send(event.into()).await.ok()?,
            }
        }
        let why_missed = loop {
            if self.sender.is_closed() {
                return None;
            }
            // The query covers all watches, since only a gap in the ids shows that something is missing.
            let query =
                Query { after_id: self.last_id, before_id: Some(snapshot.next_id), ..Query::default() };
            match self.daemon.sinks.history.query(query).await {
                Ok(page) if page.is_empty() => break NOT_STORED.to_owned(),
                Ok(page) => {
                    for stored in page {
                        self.pass_over(stored.id, &mut current, NOT_STORED).await?;
                        let reading = current.remove(&stored.id);
                        self.send(reading.unwrap_or(Reading { stale: true, ..stored })).await?;
                    }
                }
                Err(error) => break error.to_string(),
            }
        };
        self.pass_over(snapshot.next_id, &mut current, &why_missed).await?;
        for change in changes {
            self.sender.send(change.into()).await.ok()?;
        }
        Some(())
    }

    /// Accounts for the ids below `id` that the history lacks. The watches may still hold a few.
    async fn pass_over(&mut self, id: u64, current: &mut BTreeMap<u64, Reading>, why: &str) -> Option<()> {
        loop {
            let held = current.first_entry().filter(|entry| *entry.key() < id).map(|entry| entry.remove());
            let next = held.as_ref().map_or(id, |reading| reading.id);
            if next > self.last_id + 1 {
                self.missed(self.last_id + 1, next - 1, why.to_owned()).await?;
                self.last_id = next - 1;
            }
            let Some(reading) = held else { return Some(()) };
            self.send(reading).await?;
        }
    }

    async fn send(&mut self, reading: Reading) -> Option<()> {
        self.last_id = reading.id;
        if self.names.is_empty() || self.names.iter().any(|name| **name == *reading.watch) {
            self.sender.send(Event::Reading(reading).into()).await.ok()?;
        }
        Some(())
    }

    async fn missed(&self, first_id: u64, last_id: u64, message: String) -> Option<()> {
        let kind = Some(Kind::Missed(proto::Missed { first_id, last_id, message }));
        self.sender.send(proto::Event { kind }).await.ok()
    }
}
