//! Finds past readings, for `history` and `mcp`.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Result, anyhow};
use jiff::{Span, Timestamp, ZonedDateTime, civil::DateTime, tz::TimeZone};
use tokio::task::spawn_blocking;
use tonic::Code;

use super::address::{Address, Client};
use crate::{
    config::Config,
    proto::{GetStatusRequest, QueryHistoryRequest, Reading},
    sink::{HistoryFile, Query},
};

pub enum HistorySource {
    Daemon(Client),
    File(PathBuf),
}

impl HistorySource {
    /// Prefers a running daemon, which knows its own file and has the readings not yet stored.
    pub async fn find(address: &Address, config: Option<&Path>) -> Result<Self> {
        if config.is_none() && address.url().is_some() {
            return Ok(Self::Daemon(address.connect().await?));
        }
        if config.is_none()
            && let Ok(mut daemon) = address.connect().await
        {
            let probe = QueryHistoryRequest { limit: 1, ..Default::default() };
            match daemon.query_history(probe).await {
                Ok(_) => return Ok(Self::Daemon(daemon)),
                // The daemon stores nothing now, but its file may hold earlier readings.
                Err(refusal) if refusal.code() == Code::FailedPrecondition => {
                    let status = daemon.get_status(GetStatusRequest {}).await?.into_inner();
                    return Ok(Self::File(status.history.unwrap_or_default().path.into()));
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Self::File(Config::load(config)?.history.path()?))
    }

    pub async fn query(&self, query: Query) -> Result<Vec<Reading>> {
        match self {
            Self::Daemon(daemon) => {
                let time = |time: Option<Timestamp>| {
                    time.map(|time| SystemTime::try_from(time).map(Into::into)).transpose()
                };
                let request = QueryHistoryRequest {
                    watches: query.watches,
                    since: time(query.since)?,
                    until: time(query.until)?,
                    words: query.words,
                    after_id: query.after_id,
                    before_id: query.before_id,
                    limit: query.limit.try_into()?,
                    newest_first: query.newest_first,
                };
                Ok(daemon.clone().query_history(request).await?.into_inner().readings)
            }
            Self::File(path) => {
                let path = path.clone();
                let found = spawn_blocking(move || HistoryFile::search_file(&path, &query)).await??;
                Ok(found.into_iter().map(Into::into).collect())
            }
        }
    }
}

/// A time with an offset, a local date or time, or a span before now.
pub fn time(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    let local = || text.parse::<DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok();
    let ago = || ZonedDateTime::now().checked_sub(text.to_lowercase().parse::<Span>().ok()?.abs()).ok();
    text.parse().ok().or_else(|| Some(local().or_else(ago)?.timestamp())).ok_or_else(|| {
        anyhow!(
            "{text:?} is not a time such as 10m, 2d, 2026-12-25, \"2026-12-25 10:00\" or 2026-12-25T10:00:00Z"
        )
    })
}
